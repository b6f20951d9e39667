"""What a spot check sees of links."""

import pytest

from knugi import api
from knugi.crawl.runs import new_run
from knugi.hosts.polite import PoliteFetcher
from knugi.links.assets import check_assets
from knugi.models import Result
from knugi.net.budget import Budget
from knugi.tasks.heartbeat import Heartbeat
from tests.support.crawling import in_turn
from tests.support.linked import CSS, PNG, LinkedSite
from tests.support.sites import html, text

GONE = text("No", 404)


@pytest.fixture
def large(site, make_product):
    shop = LinkedSite(site, items=12)
    shop.edit("/", "<h1>", '<a href="/terms">Terms</a><h1>')
    site.routes["/terms"] = PNG
    shop.product = make_product("shop", shop.urls)
    assert shop.crawl() == {}
    return shop


def check_files(shop, retries=0):
    """The last part of a spot check whose sample was one item."""
    run = new_run(shop.product.schedule, retries=retries)
    page = shop.product.pages.get(url__endswith="/item/3")
    Result.objects.filter(pk=page.results.latest("pk").pk).update(run=run)
    shop.site.log.clear()
    with PoliteFetcher(Heartbeat(), shop.product, lambda seconds: None, budget=Budget(12)) as fetcher:
        check_assets(run, fetcher)
    type(run).objects.filter(pk=run.pk).update(state="succeeded")
    return shop.found()


def test_a_broken_stylesheet_counts_every_page_that_uses_it(large):
    large.site.routes["/a/site.css"] = GONE
    run = api.crawl(large.product, [large.site.url("/item/3")])
    large.findings().delete()
    with PoliteFetcher(Heartbeat(), large.product) as fetcher:
        check_assets(run, fetcher)
    assert large.findings().get().values["count"] == len(large.urls)


@pytest.mark.parametrize(("retries", "asked"), [(0, 1), (1, 2)])
def test_the_second_look_is_a_retry(large, retries, asked):
    large.site.routes["/a/site.css"] = in_turn(GONE, CSS)
    check_files(large, retries)
    assert large.asked().count("/a/site.css") == asked


@pytest.mark.parametrize("fix", ["restored", "unlinked"])
def test_the_fix_of_a_link_in_the_menu_is_seen(large, fix):
    large.site.routes["/terms"] = GONE
    assert large.crawl() == check_files(large) == {("link_broken", "error"): {"/terms"}}
    if fix == "restored":
        large.site.routes["/terms"] = PNG
    else:
        large.restore()
    assert check_files(large) == {}
    assert large.product.findings.get(code="link_broken").state == "resolved"
    assert len(large.site.log) <= 8
    assert large.crawl("/item/0", "/item/1", "/item/2", "/item/3") == {}


def test_the_fix_of_a_link_in_one_page_is_seen(large):
    large.edit("/about", "<h1>", '<a href="/typo">Sale</a><h1>')
    assert large.crawl("/about") == check_files(large) == {("link_broken", "warning"): {"/typo"}}
    large.edit("/about", "/typo", "/shelf")
    assert check_files(large) == {}


@pytest.mark.parametrize("answer", [html("Maintenance", body='<a href="/">Home</a>'), text("Oops", 500), None])
def test_a_link_is_not_mended_while_pages_keep_it_or_cannot_be_read(large, answer):
    large.site.routes["/terms"] = GONE
    broken = large.crawl()
    if answer:
        large.site.routes |= {url.removeprefix(large.site.origin): answer for url in large.urls}
    else:
        large.edit("/(about|shelf|$)", "/terms", "/")
    assert check_files(large) == broken != {}
