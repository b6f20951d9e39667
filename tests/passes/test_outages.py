"""Hosts that ask for long pauses. A pause runs on the database's clock, so the tests end it by hand."""

import io
from datetime import datetime

import pytest
import time_machine

from knugi import api
from knugi.models import Finding, Host
from knugi.sources.syncing import keep_source
from knugi.workers.cron_pass import make_pass
from tests.support.crawling import in_turn
from tests.support.sites import Answer, html, text


def away(status=503, seconds=600):
    return Answer(status=status, headers={"Retry-After": str(seconds)})


def outages_after_pass(hour, *, pause_is_over=True):
    if pause_is_over:
        Host.objects.update(paused_until=0)
    with time_machine.travel(datetime.fromisoformat(f"2030-05-01T{hour:02}:00+09:00")):
        make_pass(io.StringIO())
    return list(Finding.objects.filter(code="host_down").order_by("id").values_list("state", flat=True))


@pytest.mark.parametrize("status", [503, 429])
def test_a_site_that_turns_each_sync_away_is_down_at_the_second_pass(make_product, site, status):
    urls = site.fill(2)
    keep_source(make_product(urls=urls), site.url("/sitemap.txt"))
    make_product("resting", site.fill(1, "/resting/"), days=[2])
    pages = dict(site.routes)
    site.routes = dict.fromkeys([*pages, "/robots.txt", "/sitemap.txt"], away(status))
    assert [outages_after_pass(hour) for hour in (10, 11, 12)] == [[], ["open"], ["open"]]
    assert len(site.log) == 3
    assert (
        f"{site.origin} keeps Knugi waiting with status {status}" in api.findings("shop").get(code="host_down").detail
    )

    site.routes = pages | {"/sitemap.txt": text("\n".join(urls))}
    assert outages_after_pass(13) == ["resolved"]


def test_a_site_that_serves_only_its_robots_txt_stays_down_without_a_break(make_product, site):
    make_product(urls=site.fill(4))
    site.routes = dict.fromkeys(site.routes, away())
    assert [outages_after_pass(hour) for hour in range(10, 15)] == [[], *[["open"]] * 4]


def test_one_long_pause_counts_while_it_lasts_and_is_kept(make_product, site):
    make_product(urls=site.fill(2))
    site.routes["/p/0"] = away(seconds=86400)
    assert [outages_after_pass(hour, pause_is_over=False) for hour in (10, 11)] == [[], ["open"]]
    assert len(site.hits()) == 1


@pytest.mark.parametrize(("answer", "pause_is_over"), [(away(), True), (away(429, 7200), False)])
def test_a_short_maintenance_and_a_single_429_are_no_outage(make_product, site, answer, pause_is_over):
    make_product(urls=site.fill(2))
    site.routes["/p/0"] = in_turn(answer, html())
    assert [outages_after_pass(hour, pause_is_over=pause_is_over) for hour in (10, 11)] == [[], []]
