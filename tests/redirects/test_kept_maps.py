from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.models import Finding, Task
from knugi.models.redirects import RedirectRow
from tests.support.crawling import in_turn
from tests.support.sites import Answer, redirect, text


def pass_in(days):
    with time_machine.travel(timezone.now() + timedelta(days=days)):
        api.run_pass()


def states():
    return list(Finding.objects.filter(subject_kind="redirect").order_by("pk").values_list("code", "state"))


@pytest.fixture
def heard(shop, receiver):
    add_channel(shop, "webhook", receiver.url)
    return lambda: [item for alert in receiver.news() for item in alert]


def test_redirects_that_stop_are_one_new_cause_until_they_are_fixed(site, check, heard):
    check(keep=True)
    sound = dict(site.routes)
    del site.routes["/old/0"], site.routes["/old/1"]
    pass_in(1)
    assert heard() == [("new", "redirect_not_found", "", 2)]

    site.routes["/old/0"] = site.routes["/old/1"] = Answer(status=403, headers={"cf-mitigated": "challenge"})
    pass_in(2)
    assert heard() == []
    assert states() == [("redirect_not_found", "open")] * 2 + [("redirect_unchecked", "open")] * 2

    site.routes |= sound
    pass_in(3)
    assert heard() == [("fixed", "redirect_not_found", "", 2)]
    assert not Finding.objects.lasting().exists()


def test_a_row_that_never_worked_is_no_new_break(site, check, heard):
    site.routes["/old/0"] = redirect("/p/0")
    check(keep=True)
    assert heard() == [("first", "redirect_temporary", "", 1)]


def test_a_glitch_is_not_believed(site, check):
    check(keep=True)
    site.routes["/old/0"] = in_turn(text("", 404), redirect("/p/0", 301))
    pass_in(1)
    assert states() == []


def test_an_old_host_that_goes_down_is_an_error_and_is_tried_by_each_pass(site, sites, check, heard):
    old = sites(2)
    old.routes["/a"] = redirect(site.url("/p/0"), 301)
    check(f"{old.url('/a')},/p/0", keep=True)
    old.routes["/robots.txt"] = text("", 500)
    pass_in(1)
    assert heard() == [("new", "redirect_host_down", old.origin, 1)]
    del old.routes["/robots.txt"]
    pass_in(1)
    assert heard() == [("fixed", "redirect_host_down", old.origin, 1)]


def test_an_outage_of_the_crawled_host_is_one_cause(site, shop, check):
    api.add_urls(shop, site.url("/p/0"))
    check(keep=True)
    site.routes["/robots.txt"] = text("", 500)
    pass_in(1)
    assert [finding.code for finding in api.findings(shop)] == ["host_down"]


def test_a_map_is_checked_once_on_a_run_day_and_only_if_kept(site, shop, check):
    check()
    pass_in(1)
    assert Task.objects.count() == 1
    check(keep=True)
    for days in (0, 1, 1):
        pass_in(days)
    api.set_days(shop, "none")
    pass_in(2)
    assert [task.done for task in Task.objects.filter(trigger="cron")] == [3]


def test_a_pass_leaves_the_rows_that_it_has_no_time_for_to_the_next(check, monkeypatch):
    check(keep=True)
    monkeypatch.setattr("knugi.redirects.scheduling.PASS_SECONDS", 0)
    for _ in range(2):
        pass_in(1)
    tasks = Task.objects.filter(trigger="cron").order_by("pk")
    assert [(task.state, task.done, task.total) for task in tasks] == [("succeeded", 1, 3), ("succeeded", 1, 2)]
    assert str(tasks[1].notes[0]) == "Rows left for a later pass: 1."


def test_maps_take_turns_within_a_pass(site, shop, make_product, map_file, monkeypatch):
    monkeypatch.setattr("knugi.redirects.scheduling.MAPS_AT_ONCE", 1)
    other = make_product("other", address=site.origin)
    for product in (other, shop):
        api.redirects(product, map_file(), keep=True)
    pass_in(1)
    first, second = Task.objects.filter(trigger="cron").order_by("pk")
    assert (first.product, second.product, second.done) == (other, shop, 3)
    assert first.finished_at <= second.created_at


def test_the_crawl_goes_before_the_map(site, shop, check):
    check(keep=True)
    api.add_urls(shop, site.fill(3, "/page/"))
    api.set_schedule(shop, interval_seconds=1)
    RedirectRow.objects.exclude(line="1").delete()
    site.log.clear()
    pass_in(1)
    assert [hit.path.split("/")[1] for hit in site.hits()] == ["page"] * 3 + ["old", "p"]


def test_a_new_map_remembers_what_worked_and_closes_what_it_does_not_list(site, shop, check):
    del site.routes["/old/0"]
    check(keep=True)
    site.routes["/old/1"] = redirect("/p/1")
    check("/old/1,/p/1", keep=True)
    assert states() == [("redirect_not_found", "closed"), ("redirect_temporary", "open")]
    assert not api.findings(shop).get().from_first_crawl
    api.drop_redirects(shop)
    pass_in(1)
    assert not Finding.objects.lasting().exists()


def test_a_spot_check_hears_of_a_break_and_of_its_fix(site, make_product, map_file, receiver):
    product = make_product(urls=site.fill(2), address=site.origin, days="none", spot_checks=True)
    add_channel(product, "webhook", receiver.url)
    sound = {f"/old/{n}": redirect("/p/0", 301) for n in range(20)}
    site.routes |= sound
    api.crawl(product)
    api.redirects(product, map_file(*(f"{old},/p/0" for old in sound)), keep=True)
    site.routes |= dict.fromkeys(sound, text("", 404))
    pass_in(1)
    assert receiver.news() == [[("new", "redirect_not_found", "", 3)]]
    site.routes |= sound
    pass_in(2)
    assert [item[:2] for alert in receiver.news() for item in alert] == [("fixed", "redirect_not_found")]
    assert states() == [("redirect_not_found", "resolved")] * 3
