"""Which pages are rendered, and what is concluded when the way of seeing them changes."""

import pytest
from django.apps import apps

from knugi import api
from knugi.audit import thresholds
from knugi.migrations import _0005_data
from knugi.models import Change, Finding, Page, PageRendering, Screenshot
from knugi.models.links import LinkTarget
from knugi.operations.doctor import examine
from knugi.products import change_product
from knugi.rendering import limits
from knugi.templatetags.rendering import screenshots
from tests.rendering.conftest import open_codes
from tests.support.apps import DRAW, NOINDEX, adding, asked, drawn, parts, script, served
from tests.support.sites import html, redirect, text

ITEMS = [f"/item/{number}" for number in range(5)]


def regressions():
    return sorted(Finding.objects.exclude(last_good_at=None).values_list("code", flat=True))


def test_an_app_is_read_as_drawn_and_its_crash_is_diagnosed(site, make_product, admin_client):
    product = make_product(urls=drawn(site, ITEMS[:2]), render="auto", check_links="none")
    api.crawl(product)
    assert [page.title for page in Page.objects.order_by("url")] == ["Title of /item/0", "Title of /item/1"]
    assert open_codes() == []
    assert len(asked(site, "/main.js")) == len(asked(site, "/item/0")) == 1

    site.routes["/main.js"] = script("fetch('/config.json'); throw new TypeError('config is undefined')")
    api.crawl(product)
    assert open_codes() == ["page_empty"] * 2
    detail = str(Finding.objects.first().detail)
    assert "TypeError: config is undefined" in detail
    assert "/config.json (It answered with status 404.)" in detail
    before, after = Screenshot.objects.order_by("taken_at")
    assert (before.is_sound, after.is_sound) == (True, False)
    assert bytes(before.image).startswith(b"\xff\xd8")
    assert 20_000 > len(before.image) > len(after.image)

    cause = {"product_id": product.pk, "code": "page_empty", "key": ""}
    assert admin_client.get("/admin/knugi/finding/", cause).text.count("data:image/jpeg;base64,/9j/") == 2
    screen = admin_client.get(f"/admin/knugi/page/{after.page_id}/change/").text
    assert "As sent and as rendered" in screen
    assert "<code>TypeError: config is undefined</code>" in screen


def test_a_second_look_takes_a_screenshot_which_lasts_as_long_as_the_break(site, make_product, monkeypatch):
    monkeypatch.setattr(thresholds, "SECOND_LOOK_SECONDS", 0)
    urls = drawn(site, ITEMS[:3])
    product = make_product(urls=urls, render="auto", check_links="none", retries=1)
    api.crawl(product)
    site.routes["/main.js"] = script(f"if (location.pathname != '/item/1') {DRAW}")
    api.crawl(product, urls=urls[:2])
    api.crawl(product, urls=urls[:1])
    shown = screenshots(Finding.objects.get(code="page_empty"))
    assert (shown["before"].page.url, shown["after"].page.url) == (urls[0], urls[1])

    site.routes["/main.js"] = script(DRAW)
    api.crawl(product, urls=urls[1:2])
    assert list(Screenshot.objects.values_list("page__url", "is_sound")) == [(urls[1], True)]


def test_a_plain_group_costs_its_samples_until_they_begin_to_differ(site, make_product):
    product = make_product(urls=served(site, ITEMS), render="auto")
    api.crawl(product)
    assert PageRendering.objects.count() == 3

    site.routes["/main.js"] = script(f"setTimeout(() => {{ {adding(NOINDEX).body.decode()} }}, 3000)")
    api.crawl(product)
    assert open_codes() == regressions() == ["became_noindex"] * 5


@pytest.mark.parametrize("earlier_samples", [0, 1])
def test_a_page_that_differs_unlike_its_group_may_always_have(site, make_product, monkeypatch, earlier_samples):
    monkeypatch.setattr(limits, "SAMPLES", 2)
    urls = served(site, ITEMS[:3])
    site.routes["/main.js"] = script(f"if (location.pathname == '/item/2') {adding(NOINDEX).body.decode()}")
    product = make_product(urls=urls, render="auto")
    api.crawl(product)
    api.crawl(product, urls=urls[2 - earlier_samples :])
    assert (open_codes(), regressions(), Change.objects.count()) == (["noindex"], [], 0)


def test_pages_that_differ_alike_at_their_first_rendering_are_a_regression(site, make_product):
    urls = served(site, [f"/item/{number}" for number in range(6)])
    product = make_product(urls=urls, render="auto")
    api.crawl(product)
    site.routes["/main.js"] = adding(NOINDEX)
    api.crawl(product, urls=urls[3:])
    assert (open_codes(), regressions()) == (["became_noindex"] * 2 + ["noindex"], ["became_noindex"] * 2)


def test_an_app_that_robots_txt_starves_is_empty_at_first_sight(site, make_product):
    site.routes["/robots.txt"] = text("User-agent: *\nDisallow: /api/")
    api.crawl(make_product(urls=drawn(site, ["/a"]), render="auto"))
    assert open_codes() == ["page_empty"]
    assert "/api/a (robots.txt bars it.)" in str(Finding.objects.get().detail)


def test_an_app_whose_script_was_always_missing_is_one_cause(site, make_product):
    urls = drawn(site, ["/a", "/b"]) + served(site, ITEMS[:3])
    del site.routes["/main.js"]
    api.crawl(make_product(urls=urls, render="auto"))
    assert open_codes() == ["page_empty"] * 2


def test_a_missing_browser_is_named_by_the_pass_and_the_form(site, make_product, settings, admin_client, capsys):
    settings.KNUGI_CHROMIUM = "/nowhere/chromium"
    product = make_product(urls=served(site, ["/a"]), render="auto")
    api.run_pass()
    assert "Install Chromium" in capsys.readouterr().out
    assert "Install Chromium" in admin_client.get(f"/admin/knugi/product/{product.pk}/change/").text
    assert (Page.objects.get().title, open_codes()) == ("Title of /a", ["render_unavailable"])
    change_product(product, render="off")
    assert Finding.objects.get().state == "closed"


def test_changing_the_mode_invents_nothing_and_hides_no_real_change(site, make_product):
    product = make_product(urls=served(site, ["/a"]))
    site.routes["/main.js"] = adding(NOINDEX + f'<link rel="canonical" href="{site.url("/a")}">')
    api.crawl(product)

    change_product(product, render="always")
    site.routes["/a"].body = site.routes["/a"].body.replace(b"Title of", b"All on")
    api.crawl(product)
    assert open_codes() == ["noindex"]
    change_product(product, render="off")
    api.crawl(product)
    assert list(Finding.objects.values_list("code", "state")) == [("noindex", "closed")]
    assert regressions() == []
    assert list(Change.objects.values_list("field", "after")) == [("title", "All on /a")]


def test_what_an_earlier_release_did_not_draw_is_no_change_and_a_break_is_still_heard(site, make_product):
    product = make_product(urls=served(site, ["/a"]), render="always", check_links="none")
    api.crawl(product)
    _0005_data._mark_renderings(apps)

    reviews = '<script type="application/ld+json">{"@context": "https://schema.org", "@type": "WebPage"}</script>'
    site.routes["/main.js"] = adding(NOINDEX + reviews)
    api.crawl(product)
    assert Page.objects.get().facts.data["schema_types"] == ["WebPage"]
    assert (regressions(), {change.field for change in Change.objects.all()}) == (["became_noindex"], {"robots"})


def test_a_script_that_is_gone_and_the_page_that_it_empties_are_one_cause(
    site, make_product, admin_client, monkeypatch
):
    monkeypatch.setattr(thresholds, "SECOND_LOOK_SECONDS", 0)
    product = make_product(urls=drawn(site, ["/a"]), render="auto", retries=1)
    api.crawl(product)
    site.routes["/a"].body = site.routes["/a"].body.replace(b"/main.js", b"/main.2.js")
    api.crawl(product)
    assert LinkTarget.objects.get(url=site.url("/main.2.js")).answer[1] == 404
    assert open_codes() == ["page_empty"]
    screen = admin_client.get("/admin/knugi/finding/", {"product_id": product.pk, "code": "page_empty", "key": ""})
    cause = screen.text.partition('class="example"')[2].partition('class="screenshots"')[0]
    assert "/main.2.js (It answered with status 404.)" in cause

    site.routes["/a"].body += b'<script src="/main.js"></script>'
    api.crawl(product)
    assert open_codes() == ["asset_broken"]


def test_a_page_that_a_failing_file_leaves_empty_is_no_second_cause(site, make_product):
    app, plain = drawn(site, ["/a"]), served(site, ITEMS[:3])
    site.routes["/main.js"] = script(f"if (location.pathname == '/a') {DRAW}")
    product = make_product(urls=app + plain, render="auto")
    api.crawl(product)
    site.routes["/main.js"] = text("Gone", 404)
    api.crawl(product, urls=plain)
    assert open_codes() == ["asset_broken"]
    api.crawl(product, urls=app)
    assert open_codes() == ["asset_broken"]
    assert Screenshot.objects.get(page__url=app[0]).taken_at == Page.objects.get(url=app[0]).good_at


def test_a_failing_file_that_a_page_has_done_without_hides_no_break(site, make_product):
    urls = drawn(site, ["/a", "/b"])
    site.routes["/chat.js"] = script("")
    for path in ("/a", "/b"):
        site.routes[path].body += b'<script src="/chat.js"></script>'
    product = make_product(urls=urls, render="auto")
    api.crawl(product)
    del site.routes["/chat.js"]
    api.crawl(product)
    site.routes["/main.js"] = script("throw new Error('broken')")
    api.crawl(product, urls=urls[:1])
    assert open_codes() == ["asset_broken", "page_empty"]


def test_a_script_that_fails_once_is_no_break(site, make_product):
    product = make_product(urls=served(site, ["/a"]), render="always")
    answers = [text("Busy", 500)]
    site.routes["/main.js"] = lambda request: answers.pop() if answers else script("")
    api.crawl(product)
    assert not Finding.objects.exists()


def test_a_noindex_that_was_sent_counts_though_a_script_removes_it(site, make_product):
    urls = served(site, ["/a"], NOINDEX)
    site.routes["/main.js"] = script("document.querySelector('[name=robots]').remove()")
    api.crawl(make_product(urls=urls, render="always"))
    assert Page.objects.get().verdict == "noindex"


def test_without_chromium_only_what_is_sent_is_judged(site, make_product, settings):
    product = make_product(urls=drawn(site, ["/a"]) + drawn(site, ["/b"], NOINDEX), render="auto")
    api.crawl(product)

    settings.KNUGI_CHROMIUM = "/nowhere/chromium"
    site.routes["/a"].body = site.routes["/a"].body.replace(b"</head>", NOINDEX.encode() + b"</head>")
    run = api.crawl(product)
    assert open_codes() == ["became_noindex", "noindex", "render_unavailable"]
    assert not Change.objects.exists()
    assert not Finding.objects.exclude(state="open").exists()
    assert Page.objects.get(url=site.url("/a")).title == "Title of /a"
    assert ["KNUGI_CHROMIUM" in line.message[0] for line in run.lines.all()] == [True]
    assert "Install Chromium" in dict(examine())["rendering"].remedy

    settings.KNUGI_CHROMIUM = ""
    drawn(site, ["/a"])
    api.crawl(product)
    assert open_codes() == ["noindex"]
    assert dict(examine())["rendering"].level == "ok"


def test_changing_the_device_invents_nothing(site, make_product):
    def by_device(phone, desktop):
        return lambda request: phone if "Mobile" in request.headers["User-Agent"] else desktop

    page = parts("/a", '<link rel="canonical" href="/a">')
    whole = html(page["title"], page["head"], page["body"])
    served(site, ["/b", "/sp/b", "/c"])
    site.routes["/a"] = by_device(html("Small", NOINDEX), whole)
    site.routes["/b"] = by_device(redirect("/sp/b"), site.routes["/b"])
    site.routes["/c"] = by_device(text("Not here", 404), site.routes["/c"])
    product = make_product(urls=[site.url(path) for path in ("/a", "/b", "/c")], device="desktop")
    api.crawl(product)

    change_product(product, device="mobile")
    api.crawl(product)
    api.crawl(product)
    assert "Android" in site.log[-1].headers["User-Agent"]
    assert "Knugi/" in site.log[-1].headers["User-Agent"]
    assert open_codes() == ["description_missing", "h1_missing", "http_error", "noindex"]
    assert (regressions(), Change.objects.count()) == ([], 0)

    site.routes["/sp/b"] = text("Broken", 500)
    api.crawl(product)
    assert regressions() == ["http_error"]
