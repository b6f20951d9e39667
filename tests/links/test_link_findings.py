import pytest
from django.utils import timezone

from knugi import api
from knugi.audit.targets import TargetAnswer
from knugi.links.checking import save_answer, save_rendered_assets
from knugi.links.lookup import statuses
from knugi.models.links import LinkBlock, PageLinks
from knugi.products import change_product
from tests.support.crawling import in_turn
from tests.support.linked import CSS, LinkedSite
from tests.support.sites import Answer, html, redirect, text

ITEMS = {f"/item/{n}" for n in range(6)}
LOCAL = "http://localhost:5173/app.js"


@pytest.mark.parametrize(
    ("path", "answer", "expected"),
    [
        ("/a/site.css", text("No", 404), {("asset_broken", "error"): {"/a/site.css"}}),
        ("/a/app.js", html("Home"), {("asset_is_page", "error"): {"/a/app.js"}}),
        ("/robots.txt", text("User-agent: *\nDisallow: /a/s"), {("asset_blocked", "error"): {"/a/site.css"}}),
        ("/robots.txt", text("User-agent: Knugi\nDisallow: /a/"), {}),
        ("/map.pdf", text("No", 410), {("link_broken", "warning"): {"/map.pdf"}}),
        ("/map.pdf", text("No", 403), {}),
        ("/img/1.png", text("No", 500), {("image_broken", "warning"): {"/img/1.png"}}),
        ("/a/site.css", Answer(b"", 403, {"cf-mitigated": "challenge"}), {}),
        ("/about", text("No", 404), {}),
    ],
    ids=range(9),
)
def test_a_target_that_breaks_is_found_and_resolves_when_mended(shop, path, answer, expected):
    shop.site.routes[path] = answer
    assert shop.crawl() == expected
    assert shop.news() == {code for code, severity in expected if severity == "error"}
    opened = list(shop.findings().values_list("pk", flat=True))
    shop.restore()
    assert shop.crawl() == {}
    assert all(each.state == "resolved" for each in shop.product.findings.filter(pk__in=opened))


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (
            ("/", '"/about"', '"/abuot"'),
            {("link_broken", "error"): {"/abuot"}, ("page_unlinked", "warning"): {"/about"}},
        ),
        (("/item/1", "<img", '<a href="/gone">x</a><img'), {("link_broken", "warning"): {"/gone"}}),
        (("/item", "/img/", "/i/"), {("image_broken", "error"): {f"/i/{n}.png" for n in range(6)}}),
        (("/", "/a/app.js", LOCAL), {("asset_local", "error"): {LOCAL}}),
        (("/shelf", 'href="/item', 'id="'), {("page_unlinked", "error"): ITEMS}),
        (("/shelf", r'(/item/\d)"', r'\1/?from=shelf" rel=nofollow'), {}),
        (("/item", "</title>", "</title><link rel=canonical href=/x>"), {}),
        (
            ("/item", "</title>", "</title><link rel=alternate hreflang=ja href=/x>"),
            {("hreflang_broken", "error"): {"/x"}},
        ),
        (
            ("/item/1", "</title>", "</title><link rel=alternate hreflang=ja href=/item/2>"),
            {("hreflang_unreturned", "warning"): {"/item/1"}},
        ),
    ],
    ids=range(9),
)
def test_an_edit_is_an_error_by_its_reach_and_resolves_when_undone(shop, edit, expected):
    shop.edit(*edit)
    assert shop.crawl() == expected
    assert shop.news() == {code for code, severity in expected if severity == "error"}
    shop.restore()
    assert shop.crawl() == {}


@pytest.mark.parametrize("cause", ["upgrade", "setting"])
def test_what_only_a_first_look_shows_is_no_news(shop, cause):
    shop.edit("/", "/a/site.css|/about", "/typo")
    if cause == "upgrade":
        PageLinks.objects.all().delete()
    else:
        change_product(shop.product, check_links="none")
        shop.crawl()
        assert shop.asked() == []
        change_product(shop.product, check_links="own")
    assert {("asset_broken", "error"), ("link_broken", "warning")} <= shop.crawl().keys()
    assert shop.news() == set()


def test_an_asset_that_always_failed_is_no_news_under_its_next_version(site, make_product):
    shop = LinkedSite(site)
    shop.product = make_product("shop", shop.urls)
    shop.edit("/", "app.js", "app.js?v=1")
    shop.crawl()
    first = shop.findings().get()
    shop.edit("/", "v=1", "v=2")
    assert shop.crawl() == {("asset_broken", "error"): {"/a/app.js?v=2"}}
    assert (shop.findings().get(), shop.news()) == (first, set())


def test_a_link_that_always_failed_is_news_once_it_is_in_the_menu(site, make_product):
    shop = LinkedSite(site)
    shop.product = make_product("shop", shop.urls)
    del site.routes["/map.pdf"]
    assert shop.crawl() == {("link_broken", "warning"): {"/map.pdf"}}
    shop.edit("/", "<h1>", '<a href="/map.pdf">Map</a><h1>')
    assert shop.crawl() == {("link_broken", "error"): {"/map.pdf"}}
    assert shop.news() == {"link_broken"}


def test_a_renamed_stylesheet_is_no_break_on_pages_that_have_not_been_read_since(shop):
    shop.edit("/", "site.css", "new.css")
    shop.site.routes |= {"/a/new.css": CSS, "/a/site.css": text("No", 404)}
    api.set_cap(3)
    shop.product.pages.update(checked_at="2020-01-01T00:00:00Z")
    save_answer(shop.product.link_targets.filter(url__endswith="site.css"), TargetAnswer("404", 404), timezone.now())
    api.run_pass()
    assert "/a/new.css" in shop.asked()
    assert shop.found() == {}


def test_what_could_not_be_seen_resolves_nothing(shop):
    del shop.site.routes["/map.pdf"]
    broken = shop.crawl()
    shop.site.routes["/map.pdf"] = Answer(b"", 403, {"cf-mitigated": "challenge"})
    assert shop.crawl() == broken
    shop.site.routes |= {"/about": Answer(b""), "/shelf": text("Oops", 500)}
    assert shop.crawl() == broken != {}


def test_a_stylesheet_that_fails_once_is_asked_for_again(shop):
    api.set_schedule(shop.product, retries=1)
    shop.site.routes["/a/site.css"] = in_turn(text("No", 404), CSS)
    assert shop.crawl() == {}
    assert shop.asked().count("/a/site.css") == 2


def test_a_canonical_or_a_sitemap_that_leads_astray(site, make_product):
    noindex = html("Hidden", '<meta name="robots" content="noindex">')
    entries = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in ("/a", "/b", "/moved", "/hidden"))
    site.routes |= {
        "/a": html("A", "<link rel=canonical href=/moved><link rel=alternate hreflang=en href=/unlisted>"),
        "/b": html("B", "<link rel=canonical href=/hidden><link rel=alternate hreflang=en href=/old>"),
        "/moved": redirect("/c", 301),
        "/old": redirect("/c", 301),
        "/c": html("C"),
        "/hidden": noindex,
        "/unlisted": noindex,
        "/sitemap.xml": Answer(f"<urlset>{entries}</urlset>".encode(), headers={"Content-Type": "application/xml"}),
    }
    product = make_product()
    api.import_urls(product, site.url("/sitemap.xml"), keep=True)
    api.crawl(product)
    assert {
        (each.code, each.url.removeprefix(site.origin)) for each in product.findings.filter(code__contains="_to_")
    } == {
        *(("canonical_to_redirect", "/moved"), ("canonical_to_noindex", "/hidden")),
        *(("hreflang_to_redirect", "/old"), ("hreflang_to_noindex", "/unlisted")),
        *(("sitemap_to_redirect", "/moved"), ("sitemap_to_noindex", "/hidden")),
    }


def test_mixed_content_needs_no_request(shop):
    shop.edit("/item/1", "/img/1.png", "http://images.test/1.png")
    shop.crawl("/item/1")
    shop.product.pages.filter(url__endswith="/item/1").update(url="https://shop.test/item/1")
    assert shop.crawl("/", "/about", "/shelf")["mixed_content", "warning"] >= {"http://images.test/1.png"}


def test_no_page_is_unlinked_until_all_have_been_read(shop):
    shop.site.routes |= {"/lone": html("Lone"), "/next": html("Next")}
    api.add_urls(shop.product, [shop.site.url("/lone"), shop.site.url("/next")])
    assert shop.crawl("/lone") == {}
    assert shop.crawl("/next") == {("page_unlinked", "warning"): {"/lone", "/next"}}


def test_an_unchanged_page_stores_nothing_and_old_links_are_cleared_away(shop):
    rows, blocks = set(PageLinks.objects.all()), set(LinkBlock.objects.values_list("digest"))
    shop.crawl()
    assert set(PageLinks.objects.all()) == rows
    shop.edit("/", "About us", "Who we are")
    shop.crawl()
    shop.restore()
    shop.crawl()
    assert set(LinkBlock.objects.values_list("digest")) == blocks
    assert not shop.product.changes.exists()


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        (("/a/site.css", "/"), "asset_is_page"),
        (("/a/app.js", "/about"), "asset_is_page"),
        ((r"/img/\d.png", "/"), "image_is_page"),
    ],
    ids=["stylesheet", "script", "image"],
)
def test_a_file_whose_address_becomes_that_of_a_linked_page_is_news(shop, edit, code):
    shop.edit("/", *edit)
    assert shop.crawl() == {(code, "error"): {edit[1]}}
    assert shop.news() == {code}


@pytest.mark.parametrize("action", ["accept", "lower"])
def test_accepting_or_lowering_a_page_s_error_brings_none_for_the_links_to_it(shop, action):
    shop.edit("/", "/about", "/contact")
    api.add_urls(shop.product, [shop.site.url("/contact")])
    shop.site.routes["/contact"] = html("Contact")
    shop.crawl()
    shop.site.routes["/contact"] = text("No", 404)
    before = shop.crawl()
    error = shop.product.findings.filter(code="http_error")
    assert error.update(**{"state": "accepted"} if action == "accept" else {"severity": "warning"}) == 1
    assert shop.crawl() == before
    assert not shop.findings().filter(code="link_broken")


def test_a_file_that_failed_in_the_browser_is_a_break_of_the_page_that_it_emptied(shop):
    page, url = shop.product.pages.get(url__endswith="/about"), shop.site.url("/a/main.2.js")
    shop.product.pages.filter(pk=page.pk).update(verdict="wrong_page")
    save_rendered_assets(page, {url: TargetAnswer("404", 404)}, page.checked_at)
    assert shop.crawl("/") == {("asset_broken", "error"): {"/a/main.2.js"}}
    assert (shop.news(), statuses(shop.product.pk, [url])) == ({"asset_broken"}, {url: 404})
    assert shop.crawl("/about") == {}
