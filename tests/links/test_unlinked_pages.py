"""A page is unlinked only when the pages that could link to it have been read."""

import pytest

from knugi.links import choosing
from knugi.models.links import PagePosition
from knugi.products import change_product
from tests.support.crawling import in_turn
from tests.support.sites import html, text

ITEMS = {f"/item/{n}" for n in range(6)}


def paginate(shop, address="/shelf/page/%d/", items=6):
    """The shelf's items move to its further pages, one to each, which the list leaves out."""
    shop.edit("/shelf", r'(<a href="/item/\d">[^<]*</a>)+', f'<a href="{address % 2}">Next</a>')
    for n in range(items):
        following = f'<a href="{address % (n + 3)}">Next</a>' if n + 1 < items else ""
        shop.site.routes[address % (n + 2)] = html("Shelf", body=f'<a href="/item/{n}">Item</a>{following}')


@pytest.mark.parametrize("address", ["/shelf/page/%d/", "/shelf?paged=%d", "/list_%d.html"])
def test_pages_that_unlisted_pagination_reaches_are_linked(shop, address):
    paginate(shop, address)
    assert shop.crawl() == {}
    shop.site.log.clear()
    assert shop.crawl() == {}
    assert address % 3 not in shop.asked()


def test_a_page_that_the_pagination_does_not_reach_is_unlinked(shop):
    paginate(shop, items=5)
    assert shop.crawl("/shelf") == {("page_unlinked", "warning"): {"/item/5"}}


def test_the_search_goes_on_in_the_next_run_and_says_nothing_meanwhile(shop, monkeypatch):
    monkeypatch.setattr(choosing, "BASE_CHECKS", 3)
    paginate(shop, items=5)
    PagePosition.objects.update(was_linked=False)  # as on a first crawl
    assert shop.crawl("/shelf") == {}
    assert shop.crawl("/about") == {("page_unlinked", "warning"): {"/item/5"}}


def test_many_unlisted_pages_do_not_put_off_the_news_of_lost_links(shop, monkeypatch):
    monkeypatch.setattr(choosing, "BASE_CHECKS", 3)
    shop.edit("/shelf", 'href="/item', 'href="/tag')
    shop.site.routes |= {f"/tag/{n}": html("Tag") for n in range(6)}
    assert shop.crawl() == {("page_unlinked", "error"): ITEMS}


def test_a_page_that_cannot_be_read_is_tried_again(shop):
    paginate(shop)
    shop.site.routes["/shelf/page/3/"] = in_turn(text("Oops", 502), shop.site.routes["/shelf/page/3/"])
    assert shop.crawl() == shop.crawl("/about") == {}
    assert "/shelf/page/7/" in shop.asked()


def test_a_calendar_does_not_hide_lost_links(shop):
    shop.edit("/shelf", r'href="/item/\d', 'href="/month/1')
    for n in range(1, 9):
        shop.site.routes[f"/month/{n}"] = html("Month", body=f'<a href="/">Home</a><a href="/month/{n + 1}">Next</a>')
    assert shop.crawl() == {("page_unlinked", "error"): ITEMS}
    assert "/month/2" not in shop.asked()


def test_a_product_that_asks_for_no_links_reads_no_other_page(shop):
    change_product(shop.product, check_links="none")
    paginate(shop)
    assert (shop.crawl(), shop.asked()) == ({}, [])


def test_links_that_only_another_view_showed_are_not_lost(shop):
    """As when rendering is switched off on a site whose scripts draw its links."""
    for page in shop.product.pages.all():
        page.memory |= {"view": "rendered", "scripted": ["links"]}
        page.save(update_fields=["memory"])
    shop.edit("/", "<a [^>]*>", "")
    shop.crawl("/shelf", "/about")
    shop.crawl()
    assert not shop.findings().filter(from_first_crawl=False)
