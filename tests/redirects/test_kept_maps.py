from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.models import Finding, Host, Notice, Task
from knugi.models.redirects import RedirectRow
from knugi.redirects import scheduling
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


@pytest.mark.parametrize(("retries", "found"), [(1, []), (0, [("redirect_not_found", "open")])])
def test_a_glitch_is_believed_only_without_retries(site, shop, check, retries, found):
    check(keep=True)
    api.set_schedule(shop, retries=retries)
    site.routes["/old/0"] = in_turn(text("", 404), redirect("/p/0", 301))
    pass_in(1)
    assert states() == found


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


@pytest.fixture
def old(site, sites):
    """A former host, with ten addresses that redirect."""
    made = sites(2)
    made.routes |= {f"/a/{n}": redirect(site.url("/p/0"), 301) for n in range(10)}
    made.lines = [f"{made.url(path)},/p/0" for path in made.routes]
    return made


@pytest.mark.parametrize(
    ("failure", "has_robots_txt", "code"),
    [
        (text("", 503), False, "redirect_host_down"),
        (text("", 502), True, "redirect_host_down"),
        (Answer(status=503, headers={"Retry-After": "600"}), False, "redirect_host_down"),
        (Answer(status=403, headers={"cf-mitigated": "challenge"}), True, "redirect_unchecked"),
    ],
)
def test_a_host_that_fails_is_one_finding_and_its_rows_stay_as_they_were(
    shop, old, check, failure, has_robots_txt, code
):
    del old.routes["/a/9"]
    check(*old.lines, keep=True)
    before, sound = list(RedirectRow.objects.order_by("pk").values()), dict(old.routes)
    old.routes |= dict.fromkeys([*sound, *([] if has_robots_txt else ["/robots.txt"])], failure)
    old.log.clear()
    pass_in(1)
    assert states() == [("redirect_not_found", "open"), (code, "open")]
    assert list(RedirectRow.objects.order_by("pk").values()) == before
    assert sum(hit.path != "/robots.txt" for hit in old.log) <= 4
    assert "could not be checked: 10." in str(Task.objects.filter(kind="redirects").latest("pk").notes[0])
    assert not scheduling.has_rows_waiting(shop, timezone.now() + timedelta(days=1))

    old.routes = sound
    Host.objects.update(paused_until=0)
    pass_in(1)
    assert states() == [("redirect_not_found", "open"), (code, "resolved")]


def test_a_host_that_fails_amid_a_check_costs_no_row(old, check):
    check(*old.lines, keep=True)

    def fall(request):
        old.routes |= dict.fromkeys([*old.routes, "/robots.txt"], text("", 502))
        return text("", 502)

    old.routes["/a/4"] = fall
    pass_in(1)
    assert states() == [("redirect_host_down", "open")]
    assert all(row.ok for row in RedirectRow.objects.all())


def test_addresses_that_fail_while_their_host_works_are_their_rows_faults(site, old, check):
    check(*old.lines, *(f"/old/{n},/p/{n}" for n in range(3)), keep=True)
    old.routes["/a/0"] = text("", 503)
    site.routes |= {f"/old/{n}": text("", 500) for n in range(3)}
    pass_in(1)
    assert states() == [("redirect_error", "open")] * 4


def test_a_new_map_of_a_host_that_is_down_has_one_finding_and_no_row_that_is_right(old, check):
    old.routes["/robots.txt"] = text("", 503)
    for _ in range(2):
        assert {row.fault for row in check(*old.lines, keep=True)} == {"redirect_host_down"}
        assert states() == [("redirect_host_down", "open")]
    del old.routes["/robots.txt"]
    api.run_pass()
    assert states() == [("redirect_host_down", "resolved")]
    assert all(row.ok for row in RedirectRow.objects.filter(map__is_kept=True))


def test_a_spot_check_hears_that_a_host_is_back(site, old, make_product, map_file):
    product = make_product(urls=site.fill(2), address=site.origin, days="none", spot_checks=True)
    api.crawl(product)
    old.routes["/robots.txt"] = text("", 503)
    api.redirects(product, map_file(*old.lines), keep=True)
    del old.routes["/robots.txt"]
    pass_in(1)
    assert states() == [("redirect_host_down", "resolved")]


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


def test_one_products_map_stops_no_other(site, shop, make_product, map_file, monkeypatch):
    other = make_product("other", address=site.origin)
    for product in (shop, other):
        api.redirects(product, map_file(), keep=True)
    queue = scheduling.queue_check
    monkeypatch.setattr(
        scheduling, "queue_check", lambda kept, *a, **k: queue(kept, *a, **k) if kept.product == other else 1 / 0
    )
    pass_in(1)
    assert [(task.product, task.done) for task in Task.objects.filter(trigger="cron", kind="redirects")] == [(other, 3)]
    assert [notice.product for notice in Notice.objects.all()] == [shop]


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
