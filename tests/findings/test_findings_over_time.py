import pytest
from django.db import connection

from knugi import api
from knugi.crawl import crawler, page_state
from knugi.findings.accepting import accept, accept_code, reopen_code
from knugi.models import Facts, Finding, Page, Result, WatchedField
from knugi.workers import reviews
from tests.support.sites import html, text

NOINDEX = '<meta name="robots" content="noindex">'


@pytest.fixture
def shop(make_product, site):
    product = make_product(urls=site.fill(2))
    api.crawl(product)
    return product


def errors(product):
    return list(product.findings.filter(severity="error").order_by("id").values_list("state", flat=True))


def test_a_finding_opens_once_and_resolves_itself(shop, site):
    site.routes["/p/0"] = html("/p/0", NOINDEX)
    api.crawl(shop)
    api.crawl(shop)
    assert errors(shop) == ["open"]
    assert not shop.findings.get(severity="error").from_first_crawl
    site.fill(2)
    api.crawl(shop)
    assert errors(shop) == ["resolved"]


def test_a_failed_fetch_resolves_nothing_and_hides_no_change(shop, site):
    for answer in (html("/p/0", NOINDEX), text("Oops", 500), html("Renamed", NOINDEX)):
        site.routes["/p/0"] = answer
        api.crawl(shop)
    assert errors(shop) == ["open", "resolved"]
    assert list(shop.changes.filter(field="title").values_list("before", "after")) == [("/p/0", "Renamed")]


def test_an_accepted_finding_stays_accepted(shop, site):
    site.routes["/p/0"] = text("Gone", 404)
    api.crawl(shop)
    assert accept(shop.findings.open_errors()) == 1
    api.crawl(shop)
    assert errors(shop) == ["accepted"]


def test_an_accepted_code_covers_pages_that_get_it_later(shop, site):
    site.routes["/p/0"] = text("Gone", 404)
    api.crawl(shop)
    code = shop.findings.open_errors().get().code
    accept_code(shop.pk, code)
    site.routes["/p/1"] = text("Gone", 404)
    api.crawl(shop)
    assert errors(shop) == ["accepted", "accepted"]
    reopen_code(shop.pk, code)
    assert errors(shop) == ["open", "open"]


def test_a_shared_title_lasts_until_one_page_is_seen_with_another(shop, site):
    shared = Finding.objects.filter(code="title_shared", state="open")
    site.routes["/p/1"] = html("/p/0")
    api.crawl(shop)
    assert [finding.values for finding in shared.all()] == [{"title": "/p/0"}] * 2
    site.routes["/p/1"] = text("Oops", 500)
    api.crawl(shop)
    assert shared.count() == 2
    site.fill(2)
    api.crawl(shop)
    assert not shared.exists()


def test_an_unchanged_page_adds_a_result_and_nothing_else(shop):
    before = Facts.objects.count(), Finding.objects.count()
    api.crawl(shop)
    assert (Facts.objects.count(), Finding.objects.count()) == before
    assert (Result.objects.count(), shop.changes.count()) == (4, 0)


def test_a_watched_field_is_tracked_from_its_second_reading(shop, site):
    WatchedField.objects.create(product=shop, name="price", selector=".price")
    for price in ("1,200", "12"):
        site.routes["/p/0"] = html("/p/0", body=f'<b class="price">{price}</b>')
        api.crawl(shop)
    assert list(shop.changes.exclude(field="text").values_list("before", "after")) == [("1,200", "12")]


def test_a_page_that_cannot_be_checked_costs_only_its_own_result(shop, site):
    Page.objects.filter(url=site.url("/p/0")).update(memory={"was": 5})
    assert api.crawl(shop).done == 2
    assert [result.cause for result in api.results(shop)[:2]][::-1] == ["crashed", ""]


def test_pages_are_judged_and_sites_checked_outside_the_write_lock(shop, monkeypatch):
    in_transaction = {}

    def spy_on(module, name):
        real = getattr(module, name)

        def spy(*arguments):
            in_transaction.setdefault(name, set()).add(connection.in_atomic_block)
            return real(*arguments)

        monkeypatch.setattr(module, name, spy)

    spy_on(page_state, "review")
    spy_on(reviews, "check_site")
    assert api.crawl(shop).done == 2
    assert in_transaction == {"review": {False}, "check_site": {False}}


def test_pages_that_are_slow_to_judge_are_recorded_in_rounds_of_their_own(make_product, site, monkeypatch):
    monkeypatch.setattr(crawler, "_JUDGING_SECONDS", 0)
    run = api.crawl(make_product(urls=site.fill(7)))
    assert (run.done, len(site.hits())) == (7, 7)


def test_a_finding_about_a_host_names_it(make_product, site):
    site.routes["/robots.txt"] = text("Oops", 500)
    api.crawl(make_product(urls=site.fill(2)))
    finding = Finding.objects.get()
    assert (finding.subject_kind, finding.url, finding.page) == ("host", site.url("/"), None)


def test_a_watch_that_matches_on_no_page_says_so_until_it_does(shop, site):
    watch = WatchedField.objects.create(product=shop, name="Price", selector=".prize")
    site.routes["/p/1"] = html("/p/1", body='<b class="price">1,200</b>')
    api.crawl(shop)
    finding = shop.findings.get(code="watch_unmatched")
    assert (finding.state, finding.key, finding.values) == ("open", "Price", {"selector": ".prize"})
    watch.selector = ".price"
    watch.save()
    api.crawl(shop)
    assert shop.findings.get(code="watch_unmatched").state == "resolved"
