"""A new address is judged by the others of its pattern, without reading the rest of the site."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from knugi.discovery import patterns, thresholds
from knugi.discovery.intake import Intake
from knugi.discovery.scope import Scope
from knugi.sources.pages import add_on_trial, add_pages

SITE = "https://shop.test"


class Allowing:
    def allows(self, url):
        return True


def offered(product, *paths, is_survey=False):
    intake = Intake(Scope(product), Allowing(), is_survey=is_survey)
    intake.offer({SITE + path: "" for path in paths})
    return [url.removeprefix(SITE) for url in intake.chosen]


def test_an_unwatched_link_costs_the_same_on_a_site_of_any_size(make_product, monkeypatch):
    read, costs, kind_of = [], [], patterns.kind_of
    monkeypatch.setattr(patterns, "kind_of", lambda url, is_page: read.append(url) or kind_of(url, is_page))
    for count in (20, 600):
        product = make_product(f"of {count}", [f"{SITE}/item/{n}" for n in range(count)])
        assert offered(product, "/item/first") == ["/item/first"]
        add_on_trial(product, [f"{SITE}/item/{n}?sort=price" for n in range(thresholds.FEW)])
        read.clear()
        with CaptureQueriesContext(connection) as queries:
            assert offered(product, "/item/new", "/item/9?sort=name", "/map.pdf") == ["/item/new"]
        costs.append((len(queries), len(read)))
        assert patterns.members_of(product, f"{SITE}/item/*", count_all=False).watched == thresholds.PROBES
    assert costs[0] == costs[1]


def test_a_survey_counts_as_filters_the_queries_of_a_page_that_came_later(make_product):
    product = make_product("shop", [f"{SITE}/shelf?wood={n}" for n in range(thresholds.FEW)])
    assert offered(product, "/shelf?wood=oak") == ["/shelf?wood=oak"]
    add_pages(product, [f"{SITE}/shelf"])
    assert offered(product, "/shelf?wood=oak", is_survey=True) == []
