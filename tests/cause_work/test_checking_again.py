"""Check again, for each kind of subject. An outcome is (fixed, still there, unseen, closed)."""

import pytest

from knugi import api
from knugi.cause_work.checking import start_check
from knugi.console_links import admin_url
from knugi.messages import Refusal
from knugi.models import Task
from knugi.search_console.google.connecting import connect
from knugi.search_console.google.reading import read_now
from knugi.sources.syncing import start_sync
from knugi.spot_checks.starting import start_spot_check
from knugi.tasks.ending import cancel
from knugi.workers.foreground import hold, run_now
from tests.browser_checks.conftest import Lodge, chromium  # noqa: F401
from tests.search_console.google_api.conftest import google  # noqa: F401
from tests.sources.helpers import sitemap
from tests.support.linked import CSS, LinkedSite
from tests.support.sites import Answer, html, redirect, text

CHALLENGE = Answer(b"Just a moment", 403, {"cf-mitigated": "challenge", "Content-Type": "text/html"})
NOINDEX = '<meta name="robots" content="noindex">'


def check(product, code):
    return api.check_again(product.findings.filter(code=code))


@pytest.fixture
def hidden(site, make_product):
    """Of its four pages, the first three have become noindex."""
    product = make_product(urls=site.fill(4))
    api.crawl(product)
    site.routes |= {f"/p/{n}": html(f"/p/{n}", NOINDEX) for n in range(3)}
    api.crawl(product)
    site.log.clear()
    return product


def test_pages_are_fixed_only_once_each_was_seen_sound(site, hidden):
    site.routes |= {"/p/0": html("/p/0"), "/p/1": text("Oops", 500)}
    outcome = check(hidden, "became_noindex")
    assert (outcome, str(outcome.headline)) == ((1, 1, 1, 0), "It is partly fixed.")
    assert {hit.path for hit in site.hits()} == {"/p/0", "/p/1", "/p/2"}
    site.routes |= {"/p/1": CHALLENGE, "/p/2": html("/p/2")}
    outcome = check(hidden, "became_noindex")
    assert (outcome, outcome.is_fixed) == ((1, 0, 1, 0), False)
    assert "not known" in str(outcome.headline)
    site.fill(4)
    assert check(hidden, "host_challenged").is_fixed
    with pytest.raises(Refusal, match="no open finding"):
        check(hidden, "became_noindex")
    with pytest.raises(Refusal, match="one cause"):
        start_check(hidden.findings.all())


def test_a_problem_that_another_replaces_is_not_fixed(site, hidden):
    site.routes |= {f"/p/{n}": redirect("/p/3", 301) for n in range(3)}
    outcome = check(hidden, "became_noindex")
    assert (outcome, outcome.is_fixed) == ((0, 0, 0, 3), False)


def test_a_host_that_is_down_shows_nothing_of_its_pages_and_is_itself_checked_by_one(site, hidden):
    site.routes["/robots.txt"] = text("Down", 503)
    assert check(hidden, "became_noindex") == (0, 0, 3, 0)
    assert check(hidden, "host_down") == (0, 1, 0, 0)
    del site.routes["/robots.txt"]
    assert check(hidden, "host_down").is_fixed
    assert len(site.hits()) == 1


def test_the_button_starts_one_check_and_the_page_says_what_came_of_it(site, hidden, member):
    editor, cause = member("Editor", hidden), {"product_id": hidden.pk, "code": "became_noindex", "key": ""}
    page = admin_url("knugi_finding_changelist", **cause, tray="new")
    for _click in range(2):
        assert "Checking again" in editor.post(admin_url("check_again"), cause | {"next": page}, follow=True).text
    cancel(Task.objects.live().get())
    assert all(words in editor.get(page).text for words in ("Could not be seen: 3.", "It was cancelled."))
    site.fill(4)
    check(hidden, "became_noindex")
    assert "It is fixed." in editor.get(page).text
    assert "no open finding" in editor.post(admin_url("check_again"), cause | {"next": page}, follow=True).text


@pytest.fixture
def linked(site, make_product):
    linked = LinkedSite(site, items=2)
    linked.product = make_product(urls=linked.urls, address=site.origin)
    linked.crawl()
    return linked


def test_a_file_is_asked_for_again(site, linked):
    del site.routes["/a/site.css"]
    linked.crawl()
    assert check(linked.product, "asset_broken") == (0, 1, 0, 0)
    site.routes["/a/site.css"] = CHALLENGE
    assert check(linked.product, "asset_broken") == (0, 0, 1, 0)
    site.routes["/a/site.css"] = CSS
    assert check(linked.product, "asset_broken").is_fixed


def test_a_link_that_was_taken_out_is_fixed_once_all_its_pages_were_read(site, linked, monkeypatch):
    monkeypatch.setattr("knugi.cause_work.checking.MOST_RELATED_PAGES", 3)
    linked.edit("/", "<h1>", '<a href="/sale">Sale</a><h1>')
    linked.crawl()
    linked.restore()
    assert check(linked.product, "link_broken") == (0, 0, 1, 0)
    assert check(linked.product, "link_broken").is_fixed


def test_a_language_that_links_back_is_read_on_the_other_page(site, make_product):
    def naming(*languages):
        return "".join(f'<link rel="alternate" hreflang="{each}" href="{site.url(f"/{each}")}">' for each in languages)

    site.routes |= {"/en": html("English", naming("en", "ja")), "/ja": html("Japanese", naming("ja"))}
    product = make_product(urls=[site.url("/en"), site.url("/ja")])
    api.crawl(product)
    assert check(product, "hreflang_unreturned") == (0, 1, 0, 0)
    site.routes["/ja"] = html("Japanese", naming("en", "ja"))
    assert check(product, "hreflang_unreturned").is_fixed


def test_a_source_and_the_sitemap_that_spot_checks_watch_are_read_again(site, make_product):
    product = make_product(address=site.origin)
    site.fill(2)
    good = site.routes["/sitemap.xml"] = sitemap(site, "/p/0", "/p/1")
    api.import_urls(product, site.url("/sitemap.xml"), keep=True)
    api.crawl(product)
    product.findings.create(
        code="sitemap_broken", subject_kind="product", severity="error", opened_at=product.created_at
    )
    with pytest.raises(Refusal):
        check(product, "sitemap_broken")
    api.set_schedule(product, spot_checks=True)
    del site.routes["/sitemap.xml"]
    assert check(product, "sitemap_broken") == (0, 1, 0, 0)
    site.routes["/sitemap.xml"] = good
    assert check(product, "sitemap_broken").is_fixed

    child = f"<sitemap><loc>{site.url('/pages.xml')}</loc></sitemap>"
    working = f"<sitemap><loc>{site.url('/news.xml')}</loc></sitemap>"
    index = site.routes["/sitemap.xml"] = text(f"<sitemapindex>{working}{child}</sitemapindex>")
    site.routes |= {"/news.xml": sitemap(site, "/p/0"), "/pages.xml": text("Oops", 500)}
    run_now(lambda: start_sync(product))
    assert check(product, "source_unreadable") == (0, 1, 0, 0)
    del site.routes["/sitemap.xml"]
    assert check(product, "source_unreadable") == (0, 0, 1, 0)
    site.routes |= {"/sitemap.xml": index, "/pages.xml": good}
    assert check(product, "source_unreadable").is_fixed


def test_only_the_rows_of_a_redirect_map_that_have_the_cause_are_asked_for(site, make_product, tmp_path):
    product = make_product(urls=site.fill(1), address=site.origin)
    site.routes["/old/a"] = redirect("/p/0", 301)
    (tmp_path / "map.csv").write_text("/old/a,/p/0\n/old/b,/p/0\n")
    api.redirects(product, tmp_path / "map.csv", keep=True)
    assert check(product, "redirect_not_found") == (0, 1, 0, 0)
    site.routes["/robots.txt"] = text("Down", 503)
    assert check(product, "redirect_not_found") == (0, 0, 1, 0)
    del site.routes["/robots.txt"]
    site.routes["/old/b"] = redirect("/p/0", 301)
    site.log.clear()
    assert check(product, "redirect_not_found").is_fixed
    assert "/old/a" not in [hit.path for hit in site.hits()]


def test_a_sign_of_an_intruder_is_looked_for_by_a_spot_check(site, sites, make_product):
    stranger, page = sites(7).url("/prize"), html("Inn", body=f"<p>{'Rooms by the river. ' * 30}</p>")
    site.routes["/"] = page
    product = make_product(urls=[site.url("/")], address=site.origin, spot_checks=True)
    api.crawl(product)
    site.routes["/"] = lambda request: redirect(stranger) if request.headers["Referer"] else page
    api.run_pass()
    assert check(product, "tampered") == (0, 1, 0, 0)
    site.routes["/"] = CHALLENGE
    assert check(product, "tampered") == (0, 0, 1, 0)
    site.routes["/"] = page
    assert check(product, "tampered").is_fixed


def test_what_google_says_is_asked_of_google(site, make_product, google):  # noqa: F811
    product = make_product(urls=site.fill(1), address=site.origin)
    granted = google.properties = {site.url("/"): "SITE_FULL_USER"}
    connect(product, google.key_file())
    google.properties = {}
    run_now(lambda: read_now(product))
    assert check(product, "google_no_access") == (0, 1, 0, 0)
    google.properties = granted
    assert check(product, "google_no_access").is_fixed
    assert not site.log


def test_what_the_browser_saw_is_opened_in_the_browser(site, make_product, chromium):  # noqa: F811
    lodge = Lodge(site, rooms=0)
    product = make_product(urls=lodge.urls, address=site.origin, spot_checks=True, browser_check=True)
    api.crawl(product)
    for addition in ("", "<style>body{opacity:0}</style><script>reveal()</script>"):
        lodge.add(addition)
        run_now(lambda: start_spot_check(product), lambda _run, worker: hold(worker, product.tasks.all()))
    assert [each.code for each in product.findings.open_errors()] == ["browser_blank"]
    assert check(product, "browser_blank") == (0, 1, 0, 0)
    lodge.restore()
    assert check(product, "browser_blank").is_fixed
