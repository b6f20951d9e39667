"""A run of a few pages on a large site has only its own pages looked at, and still finds what they show."""

import pytest

from knugi import api
from knugi.findings import site_checks
from knugi.groups import sorting
from knugi.groups.sizes import group_sizes
from tests.support.sites import html


@pytest.fixture
def shop(make_product, site, monkeypatch):
    monkeypatch.setattr(site_checks, "_SMALL_SITE", 5)
    monkeypatch.setattr(site_checks, "_FEW_PAGES", 3)
    product = make_product(urls=site.fill(8))
    product.watched_fields.create(name="price", selector=".price")
    api.crawl(product)
    return product


def sizes(product):
    return {str(each.group): each.pages for each in group_sizes(product)}


def test_a_title_is_shared_with_a_page_outside_the_run_and_then_no_more(shop, site):
    shared = shop.findings.lasting().filter(code="title_shared").order_by("page")
    for title, sharing in (("/p/0", ["/p/0", "/p/1"]), ("/p/2", ["/p/1", "/p/2"]), ("Its own", [])):
        site.routes["/p/1"] = html(title)
        api.crawl(shop, [site.url("/p/1")])
        assert [finding.page.url for finding in shared.all()] == list(map(site.url, sharing))


def test_a_watch_that_matches_one_page_is_matched_whatever_the_next_pages_show(shop, site):
    unmatched = shop.findings.lasting().filter(code="watch_unmatched")
    assert unmatched.exists()
    site.routes["/p/1"] = html("/p/1", body='<p class="price">100</p>')
    for path in ("/p/1", "/p/2"):
        api.crawl(shop, [site.url(path)])
        assert not unmatched.exists()


def test_a_new_page_joins_its_group_and_a_run_day_forms_new_groups(shop, site):
    api.add_urls(shop, [*site.fill(1, "/p/1"), *site.fill(3, "/news/2030/")])
    api.crawl(shop, [site.url("/p/10"), site.url("/news/2030/0")])
    assert sizes(shop) == {"/p/*": 9, "None": 3}
    api.run_pass()
    assert sizes(shop) == {"/p/*": 9, "/news/*/*": 3}


def test_a_site_that_is_sorted_in_parts_gets_the_same_groups(make_product, monkeypatch):
    monkeypatch.setattr(sorting, "_PAGES_AT_ONCE", 25)
    paths = [f"/{section}/{n}" for section, count in (("item", 60), ("news", 30)) for n in range(count)]
    sorting.sort_into_groups(product := make_product(urls=[f"https://shop.test{path}" for path in paths]))
    assert sizes(product) == {"/item/*": 60, "/news/*": 30}
