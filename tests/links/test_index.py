import random

import pytest

from knugi import api
from knugi.crawl import results
from knugi.links import index
from knugi.links.lookup import links_to
from knugi.models.links import LinkIndex
from knugi.workers import reviews
from tests.links.test_small_runs import SITE, StoredSite, to


@pytest.mark.parametrize("few", [0, 10])
def test_the_index_finds_every_page_that_points_at_an_address_and_does_not_pile_up(make_product, monkeypatch, few):
    monkeypatch.setattr(index, "SEGMENT_PAGES", 4)
    monkeypatch.setattr(index, "_FEW_ADDRESSES", few)
    chance, sites = random.Random(few), [StoredSite(make_product, name, 22) for name in ("one", "other")]
    targets, links = [f"/t/{n}" for n in range(40)], {}
    site = sites[0]
    ids = dict(site.product.pages.values_list("url", "pk"))
    for count in (22, 3, 9, 22, 1, 15, 22, 22):
        crawled = {path: chance.sample(targets, 3) for path in chance.sample(site.paths, count)}
        links |= crawled
        for each in sites:
            each.record({path: to("/menu", *of_page) for path, of_page in crawled.items()})
            index.index_links(each.product.pk, lambda: None)
            index.renew_index(each.product.pk, lambda: None)
        for wanted in (chance.sample(targets, number) for number in (1, 1, 5)):
            found = index.pages_that_may_point_at(site.product.pk, [SITE + path for path in wanted], lambda: None)
            assert sorted(found) == sorted(ids[SITE + path] for path in links if set(wanted) & set(links[path]))
        assert links_to(site.product.pk, f"{SITE}/menu", 5).pages == 22
        assert 5 <= LinkIndex.objects.filter(product=site.product, bucket=0).count() <= 16


def test_a_crawl_indexes_links_as_it_records_them(make_product, site, monkeypatch):
    for module in (index, results):
        monkeypatch.setattr(module, "SEGMENT_PAGES", 4)
    monkeypatch.setattr(reviews, "index_links", lambda product_id, keep_alive: None)
    api.crawl(make_product(urls=site.fill(5)))
    assert LinkIndex.objects.filter(bucket=0).count() == 1
