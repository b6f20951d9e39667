from datetime import UTC, datetime

import pytest
from django.core.management import CommandError
from django.utils import timezone

from knugi import api
from knugi.models.sources import Source
from knugi.products import change_product
from knugi.sources.syncing import keep_source, start_due_syncs
from tests.sources.helpers import feed, import_urls, index, links, missing, pass_in, paths, sitemap, xml
from tests.support.sites import html, text


@pytest.fixture
def shop(make_product, site):
    """It keeps a sitemap of /a and /b."""
    product = make_product()
    site.routes = {"/a": html(), "/b": html(), "/c": html(), "/sitemap.xml": sitemap(site, "/a", "/b")}
    import_urls("shop", site.url("/sitemap.xml"), "--keep")
    return product


def readings(site):
    return sum(hit.path == "/sitemap.xml" for hit in site.log)


def test_the_first_pass_of_each_run_day_reads_the_source_before_it_plans(shop, site):
    site.routes["/sitemap.xml"] = sitemap(site, "/a", "/b", "/c")
    pass_in(0)
    assert shop.results.count() == 3
    pass_in(0)
    assert readings(site) == 2
    pass_in(1)
    assert readings(site) == 3
    api.set_days(shop, "none")
    pass_in(2)
    assert readings(site) == 3


def test_overlapping_passes_wait_for_the_same_sync(shop):
    (task,) = start_due_syncs(timezone.now())
    assert start_due_syncs(timezone.now()) == [task]


def test_a_failed_sync_is_tried_again_by_the_next_pass(shop, site):
    site.routes["/sitemap.xml"] = text("Oops", 500)
    pass_in(0)
    assert shop.results.count() == 2
    site.routes["/sitemap.xml"] = sitemap(site, "/a", "/b", "/c")
    pass_in(0)
    assert shop.results.count() == 3


def test_a_page_that_left_is_crawled_once_more_then_retired_and_may_return(shop, site):
    pass_in(0)
    site.routes |= {"/sitemap.xml": sitemap(site, "/a"), "/b": text("Gone", 404)}
    pass_in(1)
    pass_in(2)
    gone = shop.pages.get(url=site.url("/b"))
    assert (gone.retired, gone.results.count(), gone.changes.get(field="source").after) == (True, 2, "404")
    site.routes["/sitemap.xml"] = sitemap(site, "/a", "/b")
    pass_in(3)
    assert (paths(shop), gone.results.count()) == (["/a", "/b"], 3)
    site.routes["/sitemap.xml"] = sitemap(site, "/a")
    pass_in(4)
    assert paths(shop) == ["/a"]


def test_a_page_that_is_back_before_its_last_crawl_stays(shop, site):
    for listed, leaving in ((["/a"], ["/b"]), (["/a", "/b"], [])):
        site.routes["/sitemap.xml"] = sitemap(site, *listed)
        import_urls("shop", "--sync")
        assert missing(shop) == leaving


def test_pages_added_by_hand_stay_even_if_the_source_once_listed_them(shop, site):
    api.add_urls(shop, [site.url("/b"), site.url("/c"), site.url("/d")])
    for listed in (["/a", "/b", "/c"], ["/a"]):
        site.routes["/sitemap.xml"] = sitemap(site, *listed)
        import_urls("shop", "--sync")
    assert paths(shop, unlisted_at=None) == ["/a", "/b", "/c", "/d"]


def test_a_sitemap_that_was_imported_once_takes_its_pages_over_when_it_is_kept(make_product, site):
    shop = make_product()
    site.routes = {"/sitemap.xml": sitemap(site, "/a", "/b"), "/other.xml": sitemap(site, "/c")}
    import_urls("shop", site.url("/sitemap.xml"))
    import_urls("shop", site.url("/other.xml"))
    import_urls("shop", site.origin, "--keep")
    site.routes["/sitemap.xml"] = sitemap(site, "/a")
    import_urls("shop", "--sync")
    assert missing(shop) == ["/b"]


def test_so_does_a_file(make_product, tmp_path):
    shop, file = make_product(), tmp_path / "urls.txt"
    file.write_text("https://a.test/a\nhttps://a.test/b\n")
    import_urls("shop", file)
    import_urls("shop", file, "--keep")
    file.write_text("https://a.test/a\n")
    import_urls("shop", "--sync")
    assert missing(shop) == ["/b"]


@pytest.mark.parametrize("trouble", ["missing", "empty", "page", "cut", "child", "feed"])
def test_a_failed_partial_or_empty_reading_retires_nothing(shop, site, trouble):
    site.routes["/part.xml"] = sitemap(site, "/a")
    site.routes["/sitemap.xml"] = {
        "missing": text("Not found", 404),
        "empty": sitemap(site),
        "page": links("/a"),
        "cut": xml(f"<urlset><url><loc>{site.url('/a')}</loc></url><url><lo"),
        "child": index(site, "/part.xml", "/missing.xml"),
        "feed": feed(site, "/a"),
    }[trouble]
    pass_in(0)
    assert paths(shop, unlisted_at=None) == ["/a", "/b"]


def test_an_item_that_drops_out_of_a_feed_stays(shop, site):
    site.routes |= {"/sitemap.xml": index(site, "/part.xml", "/feed"), "/part.xml": sitemap(site, "/a", "/b")}
    for item in ("/old", "/new"):
        site.routes["/feed"] = feed(site, item)
        import_urls("shop", "--sync")
    assert paths(shop, unlisted_at=None) == ["/a", "/b", "/old", "/new"]


def test_a_site_whose_sitemap_has_vanished_is_not_walked_instead(shop, site):
    import_urls("shop", site.origin, "--keep")
    site.routes = {"/": links("/junk")}
    with pytest.raises(CommandError, match="No sitemap"):
        import_urls("shop", "--sync")
    assert paths(shop, unlisted_at=None) == ["/a", "/b"]


def test_a_new_pattern_retires_pages_without_fetching_them_again(shop, site):
    pass_in(0)
    import_urls("shop", "--exclude", "/b$")
    pass_in(1)
    page = shop.pages.get(url=site.url("/b"))
    assert (page.retired, page.results.count(), page.findings.lasting().count()) == (True, 1, 0)
    import_urls("shop", "--exclude", "", "--sync")
    assert paths(shop) == ["/a", "/b"]


def test_another_source_retires_nothing_and_a_mistyped_one_replaces_nothing(shop, site):
    with pytest.raises(CommandError):
        import_urls("shop", site.url("/typo.xml"), "--keep")
    assert Source.of(shop).address == site.url("/sitemap.xml")
    site.routes["/other.xml"] = sitemap(site, "/c")
    import_urls("shop", site.url("/other.xml"), "--keep")
    assert paths(shop, unlisted_at=None) == ["/a", "/b", "/c"]


def test_dropping_the_source_ends_the_syncing(shop):
    (waiting,) = start_due_syncs(timezone.now())
    import_urls("shop", "--drop-source")
    waiting.refresh_from_db()
    assert (waiting.state, start_due_syncs(timezone.now()), paths(shop)) == ("cancelled", [], ["/a", "/b"])


def test_lastmod_follows_the_sitemap_and_a_feed_cannot_turn_it_back(shop, site):
    site.routes["/sitemap.xml"] = sitemap(site, "/a", "/b", lastmod="2026-03-01T09:00:00+09:00")
    site.routes["/feed"] = feed(site, "/a", date="Thu, 01 Jan 2026 00:00:00 GMT")
    import_urls("shop", "--sync")
    import_urls("shop", site.url("/feed"))
    assert paths(shop, lastmod=datetime(2026, 3, 1, tzinfo=UTC)) == ["/a", "/b"]
    site.routes["/sitemap.xml"] = sitemap(site, "/a", "/b")
    import_urls("shop", "--sync")
    assert paths(shop, lastmod=None) == ["/a", "/b"]


def test_a_run_day_follows_the_links_of_a_site_without_a_sitemap_until_the_source_is_dropped(make_product, site):
    product = make_product()
    site.routes = {"/": links("/a"), "/a": links("/b"), "/b": html(), "/far": links("/farther"), "/farther": html()}
    import_urls("shop", site.url("/"), "--keep")
    site.routes["/b"] = links("/far")
    pass_in(1)
    assert paths(product, status=200) == ["/", "/a", "/b", "/far", "/farther"]
    import_urls("shop", "--drop-source")
    site.routes |= {"/a": links("/new"), "/new": html()}
    pass_in(2)
    assert paths(product) == ["/", "/a", "/b", "/far", "/farther"]


def test_a_csv_file_without_a_header_gives_its_first_column_also_when_kept(make_product, tmp_path):
    product = make_product()
    (file := tmp_path / "pages.CSV").write_text("https://a.test/top,home\nhttps://a.test/faq,help\n")
    import_urls("shop", file)
    import_urls("shop", file, "--keep")
    assert paths(product) == ["/top", "/faq"]


@pytest.mark.parametrize("links_on_front_page", [["/a"], ["/a", "/gone"]])
def test_a_page_that_an_earlier_release_found_by_links_leaves_once_it_is_gone_and_unlinked(
    make_product, site, links_on_front_page
):
    product = make_product()
    site.routes = {"/": links("/a", "/gone", "/orphan"), "/a": html(), "/gone": html(), "/orphan": html()}
    import_urls("shop", site.url("/"), "--keep")
    product.pages.update(discovered=False)
    site.routes = {"/": links(*links_on_front_page), "/a": html(), "/orphan": html()}
    pass_in(1)
    pass_in(2)
    errors = product.findings.open_errors().values_list("code", flat=True)
    if "/gone" in links_on_front_page:
        assert (paths(product, retired=True), list(errors)) == ([], ["http_error"])
    else:
        assert (paths(product, retired=True), list(errors)) == (["/gone"], [])


def test_a_page_that_links_found_leaves_with_its_link_and_returns_with_it(make_product, site):
    product = make_product()
    site.routes = {"/": links("/a"), "/a": links("/deleted", "/back"), "/deleted": html(), "/back": html()}
    import_urls("shop", site.url("/"), "--keep")
    pass_in(0)
    site.routes = {"/": links("/a"), "/a": html(), "/back": html()}
    pass_in(1)
    assert paths(product, retired=True) == ["/deleted", "/back"]
    site.routes["/a"] = links("/back")
    pass_in(3)
    pass_in(4)
    assert (paths(product), missing(product)) == (["/", "/a", "/back"], [])


def test_incremental_crawling_takes_a_page_for_as_long_as_it_has_an_open_error(shop, site):
    change_product(shop, incremental=True)
    site.routes["/sitemap.xml"] = sitemap(site, "/a", "/b", lastmod="2020-01-01")
    pass_in(0)
    site.routes["/b"] = text("Oops", 500)
    pass_in(30)
    site.routes["/b"] = html()
    pass_in(31)
    pass_in(32)
    assert [page.results.count() for page in shop.pages.order_by("url")] == [2, 3]
    assert shop.findings.get(code="http_error").state == "resolved"


def test_an_include_pattern_that_matches_nothing_is_named(shop):
    assert "No URL matches the include pattern “/c”." in import_urls("shop", "--include=/a", "--include=/c", "--sync")
    before = paths(shop)
    with pytest.raises(CommandError, match=r"matches an include pattern \(/prodcuts/\)"):
        import_urls("shop", "--include", "/prodcuts/", "--sync")
    assert paths(shop) == before == ["/a"]


@pytest.mark.parametrize(
    ("kept", "address", "expected"),
    [
        ("https://exmaple.test/", "https://example.test/", "https://example.test/"),
        ("https://exmaple.test/", "https://exmaple.test/ja/", "https://exmaple.test/ja/"),
        ("https://exmaple.test/s.xml?p=1", "https://example.test/", "https://example.test/s.xml?p=1"),
        ("https://exmaple.test/s.xml", "https://exmaple.test/ja/", "https://exmaple.test/s.xml"),
        ("https://cdn.test/s.xml", "https://example.test/", "https://cdn.test/s.xml"),
        ("/srv/urls.csv", "https://example.test/", "/srv/urls.csv"),
        ("https://exmaple.test/", "", "https://exmaple.test/"),
    ],
)
def test_a_source_on_the_site_follows_the_sites_address(make_product, kept, address, expected):
    product = make_product(address="https://exmaple.test/")
    keep_source(product, kept)
    note = change_product(product, address=address)
    assert Source.of(product).address == expected
    assert (expected in str(note)) == (expected != kept)
