"""Hacks and innocent edits of a real site on loopback, from the pass to the alert."""

import json
import re
from datetime import date

import pytest
from django.urls import reverse

from knugi import api
from knugi.audit.spelling import site_of
from knugi.child_process import ProcessDied
from knugi.findings.accepting import accept
from knugi.hosts.reading import reader
from knugi.models import Finding, Run
from knugi.models.spot_checks import shunned_sites
from knugi.monthly_report.document import make_report
from knugi.tampering.titles import check_for_strange_titles
from tests.spot_checks.test_files import sitemap
from tests.support.inn import framed, prose
from tests.support.sites import Answer, html, redirect, text

pytestmark = pytest.mark.usefixtures("no_parser_in_the_worker")

NEW, FIXED = [("new", "tampered")], [("fixed", "tampered")]


def vary(inn, header, word, answer, where="/"):
    """A request that has the word in that header gets `answer(html)`."""
    for path in inn.paths(where):
        inn.site.routes[path] = lambda request, page=inn.html[path]: (
            answer(page) if word in request.headers.get(header, "") else Answer(page.encode())
        )


def hidden(stranger):
    return f'<div style="position:absolute;left:-9000px"><a href="{stranger.url("/pills")}">pills</a></div></body>'


def finding():
    return Finding.objects.lasting().filter(code="tampered")


def test_visitors_from_search_are_sent_away(inn, site, sites, stranger, watch, hour):
    watch(inn.urls, device="desktop")
    vary(inn, "Referer", "google.", lambda page: Answer(page.replace("</h1>", "</h1><p>初めての方へ</p>").encode()))
    assert hour() == []
    asked = [hit for hit in site.log if hit.headers["Referer"]]
    assert [hit.path == "/" for hit in asked] == [True, False]
    assert not any("Googlebot" in hit.headers["User-Agent"] for hit in site.log)

    for_phones = sites(8).url("/")
    vary(inn, "User-Agent", "Mobile", lambda page: redirect(for_phones))
    assert hour() == []

    site.routes["/go"] = redirect(stranger.url("/prize"))
    vary(inn, "Referer", "google.", lambda page: redirect("/go"))
    assert hour() == NEW
    assert (
        f"/ sends visitors from search to “hxxp://127[.]0[.]0[.]7:{stranger.origin[17:]}/prize"
        in finding().get().detail
    )
    assert hour() == []
    assert len(site.log) <= 40

    inn.restore()
    assert hour() == FIXED
    assert not stranger.log


def test_signs_that_come_together_are_one_cause_that_nothing_follows(inn, stranger, watch, hour, admin_client):
    product = watch(inn.urls, check_links="all")
    assert hour() == []
    numbers = iter(range(100))
    inn.edit("/", "<title>.*?</title>", lambda _: f"<title>激安ブランドコピー通販 spam.example {next(numbers)}</title>")
    inn.edit("/", "</body>", hidden(stranger))
    api.crawl(product)
    assert hour() == NEW
    (cause,) = hour.told[0]["sections"][0]["causes"]
    assert cause["title"] == "The site may have been tampered with"
    assert re.search("Many titles .* spam\\[\\.\\]example.* hidden links", cause["pages"][0]["detail"])
    assert "change the passwords" in cause["advice"].lower()

    api.crawl(product)
    assert not stranger.log
    screen = admin_client.get(reverse("admin:link_target"), {"product_id": product.pk, "url": stranger.url("/pills")})
    assert "hxxp://127[.]0[.]0[.]7" in screen.text
    assert f'href="{stranger.origin}' not in screen.text

    inn.restore()
    assert hour() == FIXED


def test_a_digest_and_a_report_defang_an_intruders_site_in_other_lines(inn, stranger, watch, hour):
    product = watch(inn.urls)
    product.channels.update(digest=True)
    inn.edit("/", "</body>", f'<script src="{stranger.url("/x.js")}"></script>{hidden(stranger)}')
    api.crawl(product)
    assert hour() == NEW
    hour(48)
    for told in (json.dumps(hour.told), make_report(product, date(2030, 6, 1), "en").html):
        assert "now load a script from 127[.]0[.]0[.]7" in told
        assert "127.0.0.7" not in told


def test_a_hidden_link_outside_the_sample_is_found_and_may_be_accepted(inn, sites, stranger, watch, hour):
    inn.edit("/", "</body>", hidden(sites(6)))
    product = watch(inn.urls)
    assert hour() == []
    inn.edit("/room/6", "</body>", hidden(stranger))
    inn.edit("/news", "</body>", f'<a href="{sites(5).url("/shop")}">提携店</a></body>')
    api.crawl(product)
    assert hour() == NEW
    assert shunned_sites(product) == {site_of(stranger.origin)}

    accept(finding())
    assert (hour(), shunned_sites(product)) == ([], set())
    inn.edit("/$", "</body>", hidden(second := sites(8)))
    assert hour() == NEW
    assert shunned_sites(product) == {site_of(second.origin)}


def test_a_page_that_is_too_complex_to_read_keeps_no_other_from_being_looked_at(
    inn, stranger, watch, hour, monkeypatch
):
    def call(function, *arguments, call=reader.call):
        if "<endless>" in repr(arguments):
            raise ProcessDied
        return call(function, *arguments)

    watch(inn.urls)
    monkeypatch.setattr(reader, "call", call)
    vary(inn, "Referer", "google.", lambda page: redirect(stranger.url("/prize")))
    vary(inn, "Referer", "google.", lambda page: Answer(f"{page}<endless>".encode()), "/$")
    assert hour() == NEW


@pytest.mark.parametrize(
    ("where", "pattern", "replacement", "told"),
    [
        ("/$", "<title>.*?</title>", "<title>Cheap Viagra Without Prescription</title>", NEW),
        ("/(?!$)", r"<title>(\D*)(\d*).*?｜", r"<title>スーパーコピー時計 激安通販 \2\2｜", NEW),
        ("/room", r"<title>\D*(\d*).*?｜", r"<title>Deluxe Garden Suite Retreat \1｜", []),
        ("/", "<title>(.*?)｜くぬぎの宿", r"<title>\1｜Forest Spring Resort Hotel", []),
    ],
    ids=["front page", "name left standing", "one group rewritten", "rebrand"],
)
def test_titles(inn, watch, hour, where, pattern, replacement, told):
    product = watch(inn.urls)
    inn.edit(where, pattern, replacement)
    api.crawl(product)
    assert [each for each in hour() if each[1] == "tampered"] == told


def test_a_rewritten_group_that_was_read_last_is_not_most_of_the_site(inn, site, watch):
    site.routes |= {f"/plan/{n}": Answer(framed(f"プラン{n}", prose(n)).encode()) for n in range(12)}
    product = watch([*(site.url(f"/plan/{n}") for n in range(12)), *inn.urls])
    inn.edit("/room", r"<title>\D*(\d*).*?｜", r"<title>Deluxe Garden Suite Retreat \1｜")
    api.crawl(product)
    check_for_strange_titles(Run.objects.latest("pk"))
    assert not finding().exists()


def test_one_strange_title_on_all_pages_is_not_also_a_shared_title(inn, watch, hour):
    product = watch(inn.urls)
    inn.edit("/", "<title>.*?</title>", "<title>Cheap Viagra Without Prescription</title>")
    api.crawl(product)
    assert hour() == NEW
    inn.restore()
    assert [hour(), hour()] == [FIXED, []]
    assert not Finding.objects.filter(code="title_shared").exists()


@pytest.fixture
def synced(inn, site, watch):
    site.routes["/sitemap.xml"] = sitemap(inn.urls)
    product = watch(inn.urls[:1], days="all")
    api.import_urls(product, site.url("/sitemap.xml"), keep=True)
    api.crawl(product)
    return product


def doorways(site, stranger, path=lambda n: f"/x7/{n}.html"):
    link = f'<a href="/">top</a><a href="{stranger.url("/shop")}">通販</a>'
    site.routes |= {path(n): html(f"激安 財布 {n}", body=link) for n in range(30)}
    return [site.url(path(n)) for n in range(30)]


def test_a_flood_is_held_until_it_is_accepted_and_a_catalogue_is_not(inn, site, stranger, synced, hour):
    site.routes |= {f"/plan/{n}": Answer(framed(f"プラン{n}", prose(n)).encode()) for n in range(20)}
    catalogue = [site.url(f"/plan/{n}") for n in range(20)]
    flood = doorways(site, stranger, lambda n: f"/d{n}/index.html")
    site.routes["/sitemap.xml"] = sitemap(inn.urls + catalogue + flood)
    assert hour(24) == NEW
    assert "30 pages" in finding().get().detail
    assert set(synced.pages.values_list("url", flat=True)) == {*inn.urls, *catalogue}
    assert len([hit for hit in site.log if hit.path.startswith("/d")]) <= 3
    assert not stranger.log

    accept(finding())
    assert hour(24) == []
    assert synced.pages.filter(url__in=flood).count() == 30


def test_a_flood_at_an_outside_host_is_not_asked_for_and_its_end_is_heard(inn, site, stranger, synced, hour):
    site.routes["/sitemap.xml"] = sitemap(inn.urls + stranger.fill(30))
    assert hour(24) == NEW
    site.routes["/sitemap.xml"] = sitemap(inn.urls)
    assert hour(7) == FIXED
    assert not stranger.log


def test_a_sitemap_that_robots_txt_newly_names(inn, site, stranger, watch, hour):
    product = watch(inn.urls)
    site.routes["/map.xml"], site.routes["/x.xml"] = sitemap(inn.urls), sitemap(doorways(site, stranger))
    site.routes["/robots.txt"] = sound = text(f"Sitemap: {site.url('/map.xml')}")
    assert hour() == []
    site.routes["/robots.txt"] = text(f"Sitemap: {site.url('/map.xml')}\nSitemap: {site.url('/x.xml')}")
    assert [hour(), hour()] == [NEW, []]
    assert product.pages.count() == len(inn.urls)
    site.routes["/robots.txt"] = sound
    assert hour() == FIXED


def as_googlebot(site):
    return [hit for hit in site.log if "Googlebot" in hit.headers["User-Agent"]]


def test_googlebot_used_to_get_the_page(inn, site, stranger, watch, hour):
    watch(inn.urls, ask_as_googlebot=True)
    assert hour() == []
    assert ["Knugi/" in hit.headers["User-Agent"] for hit in as_googlebot(site)] == [True, True]

    vary(inn, "User-Agent", "Googlebot", lambda page: Answer(status=503, headers={"Retry-After": "86400"}))
    assert [hour(), hour()] == [[("new", "googlebot_refused")], []]
    inn.restore()
    assert hour() == [("fixed", "googlebot_refused")]

    vary(inn, "User-Agent", "Googlebot", lambda page: Answer(page.replace("</body>", hidden(stranger)).encode()))
    assert hour() == NEW
    assert len(site.log) <= 40
    inn.restore()
    assert hour() == FIXED


@pytest.mark.parametrize("wall", ["refusal", "challenge", "outside host"])
def test_a_site_that_keeps_googlebots_name_out_is_asked_rarely(inn, site, stranger, watch, hour, wall):
    product = watch(inn.urls[:2], ask_as_googlebot=True)
    walls = {"refusal": text("No", 403), "challenge": Answer(status=403, headers={"cf-mitigated": "challenge"})}
    answer = walls.get(wall) or redirect(stranger.url("/captcha"))
    vary(inn, "User-Agent", "Googlebot", lambda page: answer)
    assert [(hour(hours), len(as_googlebot(site))) for hours in (1, 1, 7 * 24)] == [([], 1), ([], 0), ([], 1)]
    notice = Finding.objects.get(code__startswith="googlebot")
    assert (notice.code, notice.severity, notice.state) == ("googlebot_unchecked", "notice", "open")

    api.set_schedule(product, ask_as_googlebot=False)
    hour()
    assert not Finding.objects.lasting().filter(code__startswith="googlebot").exists()
