import base64
import io

import pytest

from knugi import api
from knugi.crawl.runs import start_run
from knugi.models import Host, Result, Task
from knugi.workers.cron_pass import make_pass
from tests.support.crawling import gaps, hang_up, in_turn
from tests.support.sites import Answer, html, redirect, text


def outcomes():
    return list(Result.objects.order_by("page").values_list("outcome", "status"))


def slow_down(status, seconds):
    return Answer(status=status, headers={"Retry-After": str(seconds)})


def test_products_on_one_host_name_share_its_interval_whatever_the_port(make_product, sites):
    first, second = sites(1), sites(1)
    make_product("shop", first.fill(2), interval_seconds=1)
    make_product("blog", second.fill(1), interval_seconds=1)
    make_pass(io.StringIO())
    assert min(gaps(first.hits() + second.hits())) >= 1


def test_a_longer_crawl_delay_wins_and_is_remembered(make_product, site):
    site.routes["/robots.txt"] = text("User-agent: *\nCrawl-delay: 0.4")
    api.crawl(make_product(urls=site.fill(3)))
    assert min(gaps(site.hits())) >= 0.4
    assert Host.objects.get().crawl_delay == 0.4


def test_each_run_reads_robots_txt_once(make_product, site):
    product = make_product(urls=site.fill(60))
    api.crawl(product)
    api.crawl(product)
    assert len(site.log) - len(site.hits()) == 2


def test_a_manual_run_overtakes_older_pages(make_product, site):
    start_run(make_product("old", site.fill(2, "/old/")), trigger=Task.Trigger.JOB)
    start_run(make_product("urgent", site.fill(1, "/urgent/")))
    make_pass(io.StringIO())
    assert [hit.path for hit in site.hits()] == ["/urgent/0", "/old/0", "/old/1"]


def test_robots_txt_binds_redirect_targets_on_other_hosts(make_product, sites):
    here, barred, down = sites(1), sites(2), sites(3)
    barred.routes["/robots.txt"] = text("User-agent: *\nDisallow: /")
    down.routes["/robots.txt"] = text("Maintenance", 503)
    here.routes |= {"/a": redirect(barred.url("/")), "/b": redirect(down.url("/"))}
    api.crawl(make_product(urls=[here.url("/a"), here.url("/b")]))
    assert outcomes() == [("robots_blocked", 302), ("error", 302)]
    assert not barred.hits() and not down.hits()


def test_ignoring_robots_txt_still_reports_what_it_blocks(make_product, site):
    site.routes["/robots.txt"] = text("User-agent: *\nDisallow: /")
    product = make_product(urls=site.fill(1), ignore_robots=True)
    api.crawl(product)
    assert outcomes() == [("fetched", 200)]
    assert product.pages.get().verdict != "indexable"
    assert any("robots.txt" in finding.detail for finding in api.findings(product))


def test_the_secret_goes_to_the_products_own_origin_only(make_product, sites):
    own, other = sites(1), sites(1)
    own.routes["/away"] = redirect(other.fill(1)[0])
    secret = {"secret_kind": "basic", "secret_name": "staging", "secret_value": "合言葉"}
    api.crawl(make_product(urls=[own.url("/away"), *other.fill(1)], address=own.origin, user_agent="Ours/1", **secret))
    expected = "Basic " + base64.b64encode("staging:合言葉".encode()).decode()
    assert {hit.headers["Authorization"] for hit in own.log} == {expected}
    assert {hit.headers["Authorization"] for hit in other.log} == {None}
    assert {hit.headers["User-Agent"] for hit in own.log + other.log} == {"Ours/1"}


def test_a_refused_address_is_a_result_and_no_outage(make_product, site, settings):
    settings.KNUGI_ALLOW_NETWORKS = []
    run = api.crawl(make_product(urls=site.fill(2)))
    assert (outcomes(), run.postponed, site.log) == ([("address_blocked", None)] * 2, 0, [])


def test_a_transient_failure_is_retried_with_back_off_and_holds_up_no_other_page(make_product, site):
    urls = site.fill(2)
    site.routes["/p/0"] = in_turn(text("Oops", 502), text("Oops", 500), html())
    api.crawl(make_product(urls=urls, retries=2))
    assert outcomes() == [("fetched", 200)] * 2
    assert [hit.path for hit in site.hits()] == ["/p/0", "/p/1", "/p/0", "/p/0"]
    first, second = gaps([hit for hit in site.hits() if hit.path == "/p/0"])
    assert first >= 1 and second >= 2


def test_retries_end_and_a_404_gets_none(make_product, site):
    site.routes["/bad"] = text("Oops", 500)
    api.crawl(make_product(urls=[site.url("/bad"), site.url("/gone")], retries=1))
    assert outcomes() == [("fetched", 500), ("fetched", 404)]
    assert len(site.hits()) == 3


def test_a_retry_is_never_faster_than_the_interval(make_product, site):
    site.routes["/"] = in_turn(text("Oops", 500), html())
    api.crawl(make_product(urls=[site.url("/")], retries=1, interval_seconds=2))
    assert gaps(site.hits())[0] >= 2


def test_a_short_retry_after_pauses_every_request_to_the_host(make_product, site):
    urls = site.fill(2)
    site.routes["/p/0"] = slow_down(503, 1)
    api.crawl(make_product(urls=urls))
    assert [hit.path for hit in site.log] == ["/robots.txt", "/p/0", "/robots.txt", "/p/1"]
    assert gaps(site.log)[1] >= 1
    assert outcomes() == [("fetched", 503), ("fetched", 200)]


def test_a_long_retry_after_leaves_the_pages_due_and_the_cap_to_others(make_product, sites):
    busy, other = sites(1), sites(2)
    make_product("busy", busy.fill(3))
    make_product("other", other.fill(3))
    busy.routes["/p/1"] = in_turn(slow_down(429, 3600), html())
    api.set_cap(3)
    make_pass(io.StringIO())
    assert (api.results("busy").count(), api.results("other").count()) == (1, 2)
    make_pass(io.StringIO())
    assert (len(busy.hits()), api.results("other").count()) == (2, 3)
    Host.objects.update(paused_until=0)
    make_pass(io.StringIO())
    assert outcomes() == [("fetched", 200)] * 6


def test_a_page_that_always_asks_for_a_long_pause_does_not_bar_the_others_for_good(make_product, site):
    make_product(urls=site.fill(2))
    site.routes["/p/0"] = slow_down(503, 3600)
    for _ in range(3):
        make_pass(io.StringIO())
        Host.objects.update(paused_until=0)
    assert outcomes() == [("fetched", 503), ("fetched", 200)]


def test_a_page_that_gives_no_answer_on_a_live_host_is_at_fault(make_product, site):
    urls = site.fill(2)
    site.routes["/p/0"] = hang_up
    api.crawl(make_product(urls=urls))
    assert outcomes() == [("error", None), ("fetched", 200)]


@pytest.mark.parametrize(("retries", "attempts"), [(0, 2), (2, 3)])
def test_a_dropped_connection_is_tried_again_only_after_the_interval(make_product, site, retries, attempts):
    site.routes["/"] = hang_up
    api.crawl(make_product(urls=[site.url("/")], retries=retries, interval_seconds=1))
    assert len(site.hits()) == attempts
    assert min(gaps(site.hits())) >= 1


def test_a_kept_connection_that_went_stale_costs_no_page_even_without_retries(make_product, site):
    site.routes["/"] = in_turn(hang_up, html())
    api.crawl(make_product(urls=[site.url("/")]))
    assert outcomes() == [("fetched", 200)]


def test_a_redirects_target_is_left_alone_when_down_or_busy_and_stops_no_other_page(make_product, sites):
    here, down, busy = sites(1), sites(2), sites(3)
    down.routes["/robots.txt"] = slow_down(503, 60)
    busy.routes["/"] = slow_down(429, 3600)
    here.routes |= {f"/{n}": redirect(target.url("/")) for n, target in enumerate([down, busy] * 3)}
    run = api.crawl(make_product(urls=[here.url(f"/{n}") for n in range(6)] + here.fill(1)))
    assert (run.done, run.broken, len(down.log), len(busy.hits())) == (7, 6, 1, 1)


def test_a_command_leaves_other_hosts_pages_to_the_next_pass(make_product, sites):
    other = sites(2)
    start_run(make_product("other", other.fill(1)))
    api.crawl(make_product(urls=sites(1).fill(1)))
    assert not other.log


def test_a_host_that_goes_down_midway_costs_no_page(make_product, site):
    urls = site.fill(5)
    site.routes |= {"/robots.txt": in_turn(text(""), text("Down", 503)), "/p/2": text("Down", 503)}
    run = api.crawl(make_product(urls=urls))
    assert (run.done, run.postponed, len(site.hits())) == (2, 3, 3)
    assert [finding.code for finding in api.findings("shop").open_errors()] == ["host_down"]


def test_a_hiccup_of_robots_txt_is_retried(make_product, site):
    site.routes["/robots.txt"] = in_turn(text("Down", 500), text(""))
    assert api.crawl(make_product(urls=site.fill(2), retries=1)).done == 2


def test_a_dead_port_does_not_take_down_the_live_one_beside_it(make_product, sites):
    dead, live = sites(1), sites(1)
    dead.close()
    run = api.crawl(make_product(urls=dead.fill(2) + live.fill(2)))
    assert (run.done, run.postponed) == (2, 2)
    assert api.findings("shop").open_errors().get().values["cause"] == "refused"


def test_among_manual_runs_the_shorter_goes_first_and_then_the_older(make_product, site):
    for name, pages in (("long", 3), ("short", 1), ("later", 1)):
        start_run(make_product(name, site.fill(pages, f"/{name}/"), days="none"))
    make_pass(io.StringIO())
    assert [hit.path for hit in site.hits()] == ["/short/0", "/later/0", "/long/0", "/long/1", "/long/2"]
