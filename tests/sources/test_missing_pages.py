"""What becomes of pages that a kept source no longer lists."""

import json

import pytest
from django.core.management import CommandError

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.findings.accepting import accept
from knugi.models import Notice
from knugi.products import change_product
from tests.sources.helpers import import_urls, index, missing, pass_in, paths, sitemap, xml
from tests.support.sites import Answer, html, redirect, text

PAGES = ["/p/0", "/p/1"]
ITEMS = [f"/i/{n}" for n in range(8)]
PHP_WARNING = "<br />\n<b>Warning</b>:  Undefined variable $slug in <b>/srv/a.php</b> on line <b>3</b><br />\n"
CHALLENGE = Answer(b"One moment", 403, {"cf-mitigated": "challenge"})


@pytest.fixture
def shop(make_product, site):
    """It keeps the site's address. robots.txt names one sitemap of two pages, and one of eight items."""
    product = make_product(address=site.origin)
    site.fill(2)
    site.fill(8, "/i/")
    site.routes["/robots.txt"] = text("Sitemap: /sitemap.xml\nSitemap: /items.xml")
    site.routes["/sitemap.xml"] = sitemap(site, *PAGES)
    site.routes["/items.xml"] = sitemap(site, *ITEMS, lastmod="2020-01-01")
    import_urls("shop", site.origin, "--keep")
    return product


@pytest.fixture
def other(sites):
    """Another host, with the same pages."""
    other = sites(2)
    other.fill(2)
    other.fill(8, "/i/")
    return other


def urlset(*locs):
    return xml(f"<urlset>{''.join(f'<url><loc>{loc}</loc></url>' for loc in locs)}</urlset>")


def sync():
    return import_urls("shop", "--sync")


def findings(product):
    return list(product.findings.filter(subject_kind="source").order_by("id").values_list("code", "state"))


def staying(product):
    """After a crawl, which retires any page that is free to leave."""
    api.crawl(product)
    return paths(product)


def hosts(product):
    return set(product.pages.current().values_list("host__name", flat=True))


@pytest.mark.parametrize("robots", [text("", 404), text("", 403), html(), text("User-agent: *\nDisallow: /cart")])
def test_the_pages_of_a_sitemap_that_robots_txt_stops_naming_stay(shop, site, robots):
    sound, site.routes["/robots.txt"] = site.routes["/robots.txt"], robots
    for _ in range(2):
        sync()
    assert (staying(shop), findings(shop)) == (PAGES + ITEMS, [("source_lost_pages", "open")])
    site.routes["/robots.txt"] = sound
    sync()
    assert findings(shop) == [("source_lost_pages", "resolved")]


def test_robots_txt_is_not_missed_when_the_usual_sitemap_has_every_page(shop, site):
    del site.routes["/robots.txt"]
    for listed in (PAGES + ITEMS, PAGES + ITEMS[1:]):
        site.routes["/sitemap.xml"] = sitemap(site, *listed)
        sync()
    assert (missing(shop), findings(shop)) == (["/i/0"], [])


@pytest.mark.parametrize("loc", ["{}&nbsp;", "", PHP_WARNING + "{}", "{}" + PHP_WARNING])
def test_a_refused_entry_retires_nothing_and_says_so_until_it_is_mended(shop, site, loc):
    site.routes["/items.xml"] = urlset(loc.format(site.url("/i/0")), *map(site.url, ITEMS[1:]))
    sync()
    assert (staying(shop), findings(shop)) == (PAGES + ITEMS, [("source_partial", "open")])
    assert "was refused" in shop.findings.get(subject_kind="source").detail
    site.routes["/items.xml"] = sitemap(site, *ITEMS)
    sync()
    assert findings(shop) == [("source_partial", "resolved")]


def test_a_source_that_stays_partial_becomes_an_error_once_many_pages_cannot_leave(shop, site):
    for first in (1, 4):
        site.routes["/items.xml"] = urlset("", *map(site.url, ITEMS[first:]))
        sync()
    assert (staying(shop), findings(shop)) == (
        PAGES + ITEMS,
        [("source_partial", "closed"), ("source_unreadable", "open")],
    )


def test_an_accepted_failing_sitemap_does_not_hide_the_next(shop, site):
    site.routes["/robots.txt"] = text("Sitemap: /sitemap.xml\nSitemap: /items.xml\nSitemap: /stale.xml")
    sync()
    accept(shop.findings.all())
    sync()
    assert findings(shop) == [("source_unreadable", "accepted")]
    del site.routes["/items.xml"]
    sync()
    assert findings(shop) == [("source_unreadable", "closed"), ("source_unreadable", "open")]


def test_children_on_another_host_that_cannot_be_read_are_one_error(shop, site, sites):
    site.routes["/sitemap.xml"] = site.routes["/items.xml"] = index(sites(2), "/1.xml", "/2.xml")
    with pytest.raises(CommandError):
        sync()
    assert (staying(shop), findings(shop), Notice.objects.count()) == (
        PAGES + ITEMS,
        [("source_unreadable", "open")],
        0,
    )


def test_an_emptied_sitemap_holds_its_live_pages_however_few(shop, site):
    site.routes["/sitemap.xml"] = sitemap(site)
    pass_in(0)
    pass_in(1)
    assert (staying(shop), findings(shop)) == (PAGES + ITEMS, [("source_lost_pages", "open")])


def test_a_sitemap_that_was_always_empty_keeps_no_page_from_leaving(shop, site):
    site.routes |= {"/robots.txt": text("Sitemap: /sitemap.xml\nSitemap: /items.xml\nSitemap: /e.xml")}
    site.routes |= {"/e.xml": sitemap(site), "/items.xml": sitemap(site, *ITEMS[1:])}
    sync()
    assert (missing(shop), findings(shop)) == (["/i/0"], [])


def test_many_live_pages_stay_watched_under_one_error_until_they_are_listed_again(shop, site):
    change_product(shop, incremental=True)
    site.routes["/i/7"] = text("Oops", 500)
    pass_in(0)
    site.routes["/items.xml"] = sitemap(site, "/i/0")
    pass_in(1)
    pass_in(2)
    assert (paths(shop), findings(shop)) == (PAGES + ITEMS, [("source_lost_pages", "open")])
    assert shop.results.filter(page__url=site.url("/i/1")).count() == 3
    assert shop.findings.get(code="http_error").state == "open"
    site.routes["/items.xml"] = sitemap(site, *ITEMS[:7])
    sync()
    assert (findings(shop), missing(shop)) == ([("source_lost_pages", "resolved")], ["/i/7"])


def test_the_first_pass_alerts_even_if_the_cap_reaches_none_of_the_pages(shop, site, sites):
    webhook = sites(9)
    webhook.routes["/hook"] = text("ok")
    add_channel(shop, "webhook", webhook.url("/hook"))
    api.set_cap(2)
    site.routes["/items.xml"] = sitemap(site, "/i/0")
    pass_in(0)
    assert paths(shop, checked_at__isnull=False) == PAGES
    for _ in range(2):
        pass_in(0)
    site.routes["/items.xml"] = sitemap(site, *ITEMS)
    pass_in(1)
    sections = [section for hit in webhook.log for section in json.loads(hit.body)["sections"]]
    told = [(section["kind"], cause["code"]) for section in sections for cause in section["causes"]]
    assert told == [("new", "source_lost_pages"), ("fixed", "source_lost_pages")]


def test_a_small_site_that_loses_three_pages_is_asked(make_product, site):
    product = make_product()
    site.fill(4)
    for count in (4, 1):
        site.routes["/s.xml"] = sitemap(site, *(f"/p/{n}" for n in range(count)))
        import_urls("shop", site.url("/s.xml"), "--keep")
    assert findings(product) == [("source_lost_pages", "open")]


@pytest.mark.parametrize(
    ("answer", "retired", "errors"),
    [
        (text("Gone", 410), [], {"http_error"}),
        (redirect("/p/0", 301), ITEMS[1:], set()),
        (redirect("/p/0", 302), [], {"source_lost_pages"}),
        (text("Oops", 500), [], {"http_error"}),
    ],
    ids=["gone", "moved", "diverted", "failing"],
)
def test_many_pages_retire_unasked_only_if_they_have_moved(shop, site, answer, retired, errors):
    site.routes |= dict.fromkeys(ITEMS[1:], answer) | {"/items.xml": sitemap(site, "/i/0")}
    pass_in(0)
    assert paths(shop, retired=True) == retired
    assert set(shop.findings.filter(severity="error").values_list("code", flat=True)) == errors


def test_the_few_live_pages_among_many_that_are_gone_leave_as_any_few_do(shop, site):
    site.routes |= dict.fromkeys(ITEMS[2:], redirect("/p/0", 301)) | {"/items.xml": sitemap(site, "/i/0")}
    pass_in(0)
    assert (staying(shop), findings(shop)) == ([*PAGES, "/i/0"], [])


def test_an_error_whose_pages_have_all_gone_is_closed_and_not_fixed(shop, site):
    site.routes["/items.xml"] = sitemap(site, "/i/0")
    sync()
    site.routes |= dict.fromkeys(ITEMS[1:], redirect("/p/0", 301))
    api.crawl(shop)
    sync()
    assert (paths(shop), findings(shop)) == ([*PAGES, "/i/0"], [("source_lost_pages", "closed")])


def test_a_firewalls_challenge_is_no_last_crawl(shop, site):
    site.routes |= {"/i/0": CHALLENGE, "/items.xml": sitemap(site, *ITEMS[1:])}
    pass_in(0)
    assert missing(shop) == ["/i/0"]


@pytest.mark.parametrize(
    "confirm", [lambda: import_urls("shop", "--retire-missing"), lambda: api.retire_missing("shop")]
)
def test_confirming_retires_the_pages_but_not_those_added_by_hand(shop, site, confirm):
    api.add_urls(shop, [site.url("/i/7")])
    site.routes["/items.xml"] = sitemap(site, "/i/0")
    sync()
    assert import_urls("shop", "--show").count("missing: ") == 6
    confirm()
    assert (staying(shop), findings(shop)) == ([*PAGES, "/i/0", "/i/7"], [("source_lost_pages", "closed")])
    with pytest.raises(CommandError, match="No page of shop is waiting"):
        import_urls("shop", "--retire-missing")


def test_accepting_keeps_the_pages_watched_and_covers_no_later_loss(shop, site):
    site.routes["/items.xml"] = sitemap(site, *ITEMS[4:])
    sync()
    accept(shop.findings.all())
    sync()
    assert (staying(shop), findings(shop)) == (PAGES + ITEMS, [("source_lost_pages", "accepted")])
    site.routes["/items.xml"] = sitemap(site, "/p/0")
    sync()
    assert findings(shop) == [("source_lost_pages", "closed"), ("source_lost_pages", "open")]


def test_dropping_the_source_closes_its_error_and_keeps_the_pages(shop, site):
    site.routes["/items.xml"] = sitemap(site, "/i/0")
    sync()
    import_urls("shop", "--drop-source")
    assert (paths(shop, unlisted_at=None), findings(shop)) == (PAGES + ITEMS, [("source_lost_pages", "closed")])


@pytest.mark.parametrize("trouble", ["all", "child", "one", "folder", "scheme", "partial"])
def test_another_hosts_addresses_in_place_of_the_sites_are_not_imported(shop, site, other, trouble):
    sound = dict(site.routes)
    other.routes["/items.xml"] = sitemap(other, *ITEMS)
    site.routes |= {
        "all": {"/sitemap.xml": sitemap(other, *PAGES), "/items.xml": sitemap(other, *ITEMS, "/new")},
        "child": {"/items.xml": index(other, "/items.xml")},
        "one": {"/items.xml": urlset(other.url("/i/0"), *map(site.url, ITEMS[1:]))},
        "folder": {"/items.xml": sitemap(other, *(f"/staging{path}" for path in ITEMS))},
        "scheme": {"/items.xml": urlset(*(site.url(path).replace("http:", "https:") for path in ITEMS))},
        "partial": {"/sitemap.xml": text("Oops", 500), "/items.xml": sitemap(other, *ITEMS)},
    }[trouble]
    for _ in range(2):
        assert "were not imported" in sync()
    assert (staying(shop), hosts(shop)) == (PAGES + ITEMS, {"127.0.0.1"})
    assert shop.findings.get(severity="error").code == "source_other_host"
    site.routes = sound
    sync()
    assert (shop.findings.get(severity="error").state, missing(shop)) == ("resolved", [])


def test_confirming_a_move_without_redirects_imports_the_new_addresses(shop, site, other):
    site.routes |= {"/sitemap.xml": sitemap(other, *PAGES), "/items.xml": sitemap(other, *ITEMS)}
    sync()
    assert api.retire_missing(shop) == 10
    assert (paths(shop), hosts(shop)) == (PAGES + ITEMS, {"127.0.0.2"})
    assert findings(shop) == [("source_other_host", "closed")]


@pytest.mark.parametrize("status", [301, 302])
def test_a_site_that_has_really_moved_is_followed_without_a_word(shop, site, other, status):
    site.routes |= {path: redirect(other.url(path), status) for path in PAGES + ITEMS}
    site.routes |= {"/sitemap.xml": sitemap(other, *PAGES), "/items.xml": sitemap(other, *ITEMS)}
    pass_in(0)
    assert (paths(shop), hosts(shop)) == (PAGES + ITEMS, {"127.0.0.2"})
    assert not shop.findings.filter(severity="error").exists()


def test_a_source_may_add_a_host_and_lose_a_page_on_any_of_them(shop, site, other):
    for own in (ITEMS, ITEMS[1:]):
        site.routes["/items.xml"] = urlset(*map(site.url, own), *map(other.url, ITEMS))
        sync()
    assert (len(paths(shop)), missing(shop), findings(shop)) == (18, ["/i/0"], [])


def test_a_source_that_was_wrong_from_the_start_may_be_mended(make_product, site, sites):
    product, staging = make_product(address=site.origin), sites(2)
    staging.routes = dict.fromkeys(ITEMS, text("Who are you?", 401))
    for host in (staging, site):
        site.routes["/s.xml"] = sitemap(host, *ITEMS)
        import_urls("shop", site.url("/s.xml"), "--keep")
    assert (paths(product, host__name="127.0.0.1"), findings(product)) == (ITEMS, [])
