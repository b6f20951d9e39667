"""One odd answer is no error, wherever it is and whatever else is wrong."""

import pytest
from django.utils import timezone

from knugi import api
from knugi.audit import Problem, thresholds
from knugi.findings.confirm import SecondLook
from tests.support.crawling import in_turn
from tests.support.inn import Inn
from tests.support.sites import Answer, text


@pytest.fixture
def inn(site, make_product, monkeypatch):
    monkeypatch.setattr(thresholds, "SECOND_LOOK_SECONDS", 0.01)
    inn = Inn(site)
    inn.product = make_product("inn", inn.urls, retries=1)
    api.crawl(inn.product)
    site.log.clear()
    return inn


def once(inn, path, answer):
    inn.site.routes[path] = in_turn(answer, inn.site.routes[path])


def without_h1(inn, path):
    return Answer(inn.html[path].replace("h1>", "p>").encode())


def found_by_a_crawl(inn):
    api.crawl(inn.product)
    return sorted(inn.product.findings.values_list("code", "key", "severity"))


def test_a_warning_that_a_key_page_would_make_an_error_gets_a_second_look(inn):
    once(inn, "/", without_h1(inn, "/"))
    assert found_by_a_crawl(inn) == []


def test_so_does_a_code_that_the_product_has_raised(inn):
    api.set_code_severity(inn.product, "h1_missing", "error")
    once(inn, "/room/3", without_h1(inn, "/room/3"))
    assert found_by_a_crawl(inn) == []


def test_what_stays_a_warning_costs_no_request(inn):
    api.set_code_severity(inn.product, "http_error", "warning")
    once(inn, "/room/3", without_h1(inn, "/room/3"))
    once(inn, "/room/4", text("Forbidden", 403))
    assert found_by_a_crawl(inn) == [("h1_missing", "", "warning"), ("http_error", "403", "warning")]


def test_dead_pages_confirm_only_their_own_cause_and_only_if_they_broke(inn):
    gone, forbidden = (Problem("http_error", status, {}) for status in ("404", "403"))
    look = SecondLook(inn.product, retries=1, since=timezone.now())
    api.add_urls(inn.product, [inn.site.url(f"/never/{n}") for n in range(2)])
    assert found_by_a_crawl(inn).count(("http_error", "404", "error")) == 2
    assert look.is_due([gone])

    inn.answer("/room/[01]", text("Not found", 404))
    api.crawl(inn.product)
    assert not look.is_due([gone])
    assert look.is_due([forbidden]) and look.is_due([gone], on_key_page=True)


def test_a_cause_is_confirmed_on_two_subjects_and_never_without_retries(make_product):
    product, waits = make_product(), []
    gone, forbidden = (Problem("http_error", status, {}) for status in ("404", "403"))

    def settle(look, first, second):
        return look.settle(first, lambda: second, list, waits.append)

    look = SecondLook(product, retries=1)
    assert [settle(look, [gone], []), settle(look, [gone], [gone]), settle(look, [gone], [gone])] == [
        [],
        [gone],
        [gone],
    ]
    assert (settle(look, [gone], []), settle(look, [forbidden], [])) == ([gone], [])
    assert settle(SecondLook(product, retries=0), [gone], []) == [gone]
    assert len(waits) == 4
