"""What is worth an alert, over real crawls. Every worker makes a round of alerts as it ends."""

import io
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.alerts.dispatch import send_alerts
from knugi.findings.accepting import accept, accept_code, reopen_code
from knugi.messages import Message
from knugi.models import Finding, Notice, Task
from knugi.models.alerts import Delivery, ToldCause
from knugi.products import change_settings, delete_product
from knugi.tasks.ending import finish
from knugi.workers.cron_pass import make_pass
from tests.support.sites import text

pytestmark = pytest.mark.usefixtures("clock")

GONE, MENDED = text("Gone", 404), None


def fail_task(product=None, **fields):
    finish(Task.objects.create(kind="export", product=product, **fields), "failed", Message("The disk is full."))


def test_errors_and_their_fixes_are_told_once_and_grouped_by_cause(shop, channel, receiver, deploy, clock):
    deploy(shop, MENDED)
    assert receiver.news() == []
    deploy(shop, GONE, 0, 1, 2, 3)
    assert receiver.news() == [[("new", "http_error", "404", 4)]]
    clock.shift(timedelta(days=1))
    deploy(shop, GONE)
    assert receiver.news() == []
    deploy(shop, MENDED, 0, 1, 2, 3)
    assert receiver.news() == [[("fixed", "http_error", "404", 4)]]
    deploy(shop, MENDED)
    assert receiver.news() == []


def test_errors_that_are_held_take_no_write_lock(shop, channel, deploy):
    deploy(shop, GONE, 0)
    deploy(shop, GONE, 1, 2)
    with CaptureQueriesContext(connection) as queries:
        send_alerts()
    assert {query["sql"].lstrip("(").split()[0] for query in queries} == {"SELECT"}


def test_a_failed_preview_of_an_import_is_no_alert(shop, channel, receiver):
    for dry_run, news in [(True, []), (False, [[("notice", "failed:import", "", 1)]])]:
        task = Task.objects.create(kind="import", product=shop, options={"dry_run": dry_run})
        finish(task, "failed", Message("The source lists no URL."))
        send_alerts()
        assert receiver.news() == news


def test_a_reopened_error_is_not_new_but_its_fix_is_news(shop, channel, receiver, deploy):
    accept_code(shop.pk, "http_error")
    deploy(shop, GONE, 0)
    reopen_code(shop.pk, "http_error")
    deploy(shop, MENDED, 0)
    assert receiver.news() == [[("fixed", "http_error", "404", 1)]]


def test_one_failure_turning_into_another_is_no_fix(shop, channel, receiver, deploy):
    deploy(shop, GONE, 0)
    receiver.take()
    deploy(shop, text("Forbidden", 403), 0)
    assert receiver.news() == [[("new", "http_error", "403", 1), ("closed", "http_error", "404", 1)]]


def test_a_new_channel_replays_nothing_but_hears_of_fixes(shop, receiver, deploy):
    deploy(shop, GONE, 0, 1, 2)
    deploy(shop, MENDED, 1)
    fail_task(shop)
    add_channel(shop, "webhook", receiver.url)
    deploy(shop, MENDED, 0)
    assert receiver.news() == [[("fixed", "http_error", "404", 1)]]


def test_accepted_errors_are_neither_new_nor_fixed(shop, channel, receiver, deploy):
    deploy(shop, GONE, 0)
    receiver.take()
    accept(Finding.objects.open_errors())
    send_alerts()
    deploy(shop, MENDED, 0)
    accept_code(shop.pk, "http_error")
    deploy(shop, text("Forbidden", 403), 1)
    deploy(shop, MENDED, 1)
    assert receiver.news() == []


def test_an_outage_is_told_and_so_is_its_end_unless_the_host_was_dropped(shop, channel, receiver, site, sites, clock):
    for robots, kind in ((text("Down", 503), "new"), (GONE, "fixed"), (text("Down", 503), "new")):
        clock.shift(timedelta(days=1))
        site.routes["/robots.txt"] = robots
        api.crawl(shop)
        assert receiver.news() == [[(kind, "host_down", site.origin, 1)]]
    shop.pages.all().delete()
    api.add_urls(shop, sites(2).fill(1))
    api.crawl(shop)
    assert not Finding.objects.open_errors().exists()
    assert receiver.news() == [[("closed", "host_down", site.origin, 1)]]


def test_a_first_crawl_over_many_passes_gives_one_summary(site, make_product, receiver):
    product = make_product("large", [site.url(f"/missing/{number}") for number in range(9)])
    add_channel(product, "webhook", receiver.url)
    change_settings(cron_max_urls_per_run=3)
    make_pass(io.StringIO())
    api.add_urls(product, [site.url("/new")])
    site.routes["/new"] = text("Forbidden", 403)
    api.crawl(product, [site.url("/new")])
    assert receiver.news() == [[("first", "http_error", "403", 1)]]
    make_pass(io.StringIO())
    assert receiver.news() == []
    make_pass(io.StringIO())
    assert receiver.news() == [[("first", "http_error", "404", 9)]]


def test_the_summary_does_not_wait_for_a_host_that_is_down(site, sites, make_product, receiver):
    down = sites(2)
    down.routes["/robots.txt"] = text("Down", 503)
    product = make_product("two hosts", [site.url("/missing"), down.url("/")])
    add_channel(product, "webhook", receiver.url)
    api.crawl(product)
    assert receiver.news() == [[("new", "host_down", down.origin, 1), ("first", "http_error", "404", 1)]]


def test_a_broken_new_page_of_an_old_site_is_told(shop, channel, receiver, site):
    api.add_urls(shop, [site.url("/new")])
    make_pass(io.StringIO())
    assert receiver.news() == [[("first", "http_error", "404", 1)]]


def test_a_product_hears_only_its_own_news(shop, channel, receiver, site, make_product):
    api.crawl(make_product("other", [site.url("/missing")]))
    fail_task()
    send_alerts()
    assert receiver.news() == []


def test_a_deleted_product_falls_silent(shop, channel, receiver):
    fail_task(shop)
    delete_product(shop)
    send_alerts()
    assert receiver.news() == []


def test_each_failing_job_is_told_once_a_day(shop, channel, receiver, clock):
    for job in ("nightly", "nightly", "nightly", "weekly"):
        fail_task(shop, job_name=job)
        send_alerts()
    assert receiver.news() == [[("notice", f"failed:job:{job}", "", 1)] for job in ("nightly", "weekly")]
    clock.shift(timedelta(days=1))
    send_alerts()
    assert receiver.news() == [[("notice", "failed:job:nightly", "", 2)]]


def test_an_installation_wide_channel_hears_everything_once(shop, channel, receiver, make_product):
    add_channel(None, "webhook", receiver.url)
    for product in (shop, make_product("other"), None):
        fail_task(product)
    send_alerts()
    assert sorted(str(alert["product"]) for alert in receiver.take()) == ["None", "other", "shop"]


def test_without_such_a_channel_superusers_get_mail_about_work_of_no_product(
    transactional_db, mail_server, django_user_model
):
    django_user_model.objects.create_superuser("root", "root@example.com")
    django_user_model.objects.create_user("staff", "staff@example.com", is_staff=True)
    fail_task()
    send_alerts()
    assert mail_server.recipients == [["root@example.com"]]
    assert "The disk is full." in mail_server.letters[0].get_body("plain").get_content()


def test_nothing_piles_up(shop, channel, make_product, clock):
    for product in (shop, make_product("unheard"), None):
        fail_task(product)
    send_alerts()
    tables = (Notice, Delivery, ToldCause)
    assert [table.objects.count() for table in tables] == [3, 1, 1]
    clock.shift(timedelta(days=63))
    send_alerts()
    assert [table.objects.count() for table in tables] == [0, 0, 0]


def test_a_message_stays_short_however_many_causes_there_are(shop, channel, receiver):
    page, now = shop.pages.first(), timezone.now()
    Finding.objects.bulk_create(
        Finding(
            product=shop,
            page=page,
            code="http_error",
            key=str(status),
            values={"url": page.url, "status": status},
            severity="error",
            opened_at=now,
        )
        for status in range(400, 600)
    )
    send_alerts()
    send_alerts()
    ((section,),) = (alert["sections"] for alert in receiver.take())
    assert (section["count"], len(section["causes"]), section["more_causes"]) == (200, 10, 190)
