import csv
import threading
import time
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError
from django.db import connection

from knugi import api
from knugi.crawl.runs import start_run
from knugi.jobs.firing import fire_by_hand
from knugi.jobs.history import run_again
from knugi.jobs.kinds.delete import before
from knugi.models import Change, Facts, Finding, Page, Result, Run, Task, exclusive
from knugi.tasks.ending import cancel
from tests.support.remotes import PASSWORD, sftp_server, write_connections
from tests.support.sites import html, text


@pytest.fixture
def shop(knugi, make_product, site):
    return make_product(urls=site.fill(3), days="none", retries=0)


@pytest.fixture
def crawl(shop, clock):
    """Crawl the shop at a time, and return the ids of the results."""

    def run(at):
        clock(at)
        return list(api.crawl("shop").results.order_by("id").values_list("pk", flat=True))

    return run


def test_a_crawl_takes_matching_pages_even_if_crawled_today_and_as_many_as_the_cap(knugi, shop, site, history):
    api.add_urls(shop, site.fill(3, "/key/"))
    api.crawl("shop")
    api.set_cap(2)
    knugi("sched", "create", "key", "", "--type", "crawl", "--product", "shop", "--pattern", "/key/", "-R", 5)
    knugi("sched", "run", "key")
    knugi("sched", "update", "key", "--limit", 1)
    knugi("sched", "run", "key")
    assert sorted(hit.path for hit in site.hits()[6:]) == ["/key/0", "/key/1", "/key/2"]
    assert history("key", "rows") == [2, 1]
    assert set(Run.objects.filter(job_name="key").values_list("trigger", "retries")) == {("job", 0)}


def test_a_crawl_with_nothing_to_crawl_fails_with_the_reason_and_makes_no_run(knugi, shop):
    knugi("sched", "create", "key", "", "--type", "crawl", "--product", "shop", "--pattern", "/nowhere/")
    with pytest.raises(CommandError, match="No page of shop matches"):
        knugi("sched", "run", "key")
    assert Task.objects.get().state == "failed" and not Run.objects.exists()


def test_a_list_comes_from_sftp_by_its_date_and_an_export_goes_back(knugi, shop, site, tmp_path):
    with sftp_server(tmp_path / "server") as server:
        write_connections(tmp_path, partner=server.connection)
        (server.root / "2030-05-31.txt").write_text(site.url("/new"))
        load = ["--type", "load", "--product", "shop", "--source", "sftp://partner/{date}.txt", "-t", "UTC"]
        knugi("sched", "create", "load", "", *load)
        export = ["--type", "export", "--table", "urls", "-r", "sftp://partner/out/{date}.csv"]
        knugi("sched", "create", "ship", "", *export, "--after", "load")
        knugi("sched", "run", "load")
    rows = list(csv.DictReader((server.root / "out/2030-06-01.csv").read_text("utf-8-sig").splitlines()))
    assert (len(rows), rows[-1]["url"]) == (4, site.url("/new"))
    assert PASSWORD not in str(list(Task.objects.values())) + knugi("sched", "list", "--json")


def test_an_export_keeps_to_its_product_and_its_range(knugi, export_job, crawl, make_product, sites):
    crawl("06-01 10:00")
    middle = crawl("06-02 10:00")
    api.crawl(make_product("other", sites(2).fill(1)))
    last = crawl("06-03 10:00")
    fixed = export_job("fixed", "", "--product", "shop", "--since", "2030-06-02", "--until", "2030-06-03")
    moving = export_job("moving", "", "--since", "today")
    for name in ("fixed", "moving"):
        knugi("sched", "run", name)
    knugi("sched", "run", "moving", at="06-04 10:00")
    assert (fixed(), moving()) == ([middle], [last, []])


def test_a_cursor_sends_each_row_once_and_heals_after_a_failure(knugi, export_job, crawl, tmp_path):
    files = export_job("ship", "", "--incremental", "cursor")
    first = crawl("06-01 10:00")
    knugi("sched", "run", "ship")
    second = crawl("06-02 10:00")
    (tmp_path / "ship").rename(tmp_path / "aside")
    (tmp_path / "ship").touch()
    with pytest.raises(CommandError, match="cannot be written"):
        knugi("sched", "run", "ship")
    (tmp_path / "ship").unlink()
    (tmp_path / "aside").rename(tmp_path / "ship")
    dated_earlier = crawl("05-20 10:00")
    knugi("sched", "update", "ship", "-n", "renamed")
    for _ in range(2):
        knugi("sched", "run", "renamed")
    assert files() == [first, second + dated_earlier, []]


def test_a_cursor_does_not_pass_a_row_that_is_still_being_committed(knugi, export_job, shop, site):
    files = export_job("ship", "", "--incremental", "cursor", "--table", "urls")
    fire_by_hand("ship")
    inserted = threading.Event()

    def add_slowly():
        with exclusive():
            api.add_urls(shop, site.url("/late"))
            inserted.set()
            time.sleep(0.5)
        connection.close()

    adding = threading.Thread(target=add_slowly)
    adding.start()
    inserted.wait()
    api.add_urls(shop, site.url("/later"))
    knugi("run_cron", "--jobs-only")
    adding.join()
    knugi("sched", "run", "ship")
    assert [url for file in files("url") for url in file][3:] == [site.url("/late"), site.url("/later")]


def test_a_cursor_sends_a_run_once_it_has_ended(knugi, export_job, shop):
    files = export_job("ship", "", "--incremental", "cursor", "--table", "runs")
    live, ended = start_run(shop, interval=3600), start_run(shop)
    cancel(ended)
    knugi("sched", "run", "ship")
    cancel(live)
    for _ in range(2):
        knugi("sched", "run", "ship")
    assert files() == [[ended.pk], [live.pk], []]


def test_a_second_file_of_one_date_keeps_the_rows_of_the_first(knugi, crawl, tmp_path):
    knugi("sched", "create", "ship", "", "--type", "export", "--incremental", "cursor", "-r", tmp_path / "{date}.jsonl")
    for time_of_day in ("06-01 10:00", "06-01 11:00", "06-02 10:00"):
        crawl(time_of_day)
        knugi("sched", "run", "ship")
    assert [len(path.read_text().splitlines()) for path in sorted(tmp_path.glob("*.jsonl"))] == [6, 3]


def test_windows_join_end_to_end_over_downtime_and_replay_with_the_same_rows(knugi, export_job, crawl):
    files = export_job("ship", "0 3 * * *", "--incremental", "window")
    crawl("05-31 02:00")
    one, two, three = crawl("06-01 02:00"), crawl("06-01 03:00"), crawl("06-02 10:00")
    knugi("run_cron", "--jobs-only", at="06-01 03:30")
    knugi("sched", "run", "ship", at="06-01 12:00")
    knugi("run_cron", "--jobs-only", at="06-03 03:30")
    crawl("06-03 10:00")
    for day in ("01", "03", "02"):
        knugi("sched", "run", "ship", "--at", f"2030-06-{day} 03:00")
    assert files() == [one, two, two + three, one, two + three, two]


def test_a_chained_window_has_the_span_of_its_leader_and_waits_until_that_is_over(knugi, export_job, crawl):
    export_job("leader", "0 3 * * *", "-D", -600)
    files = export_job("ship", "", "--incremental", "window", "--after", "leader")
    crawl("05-31 02:00")
    knugi("run_cron", "--jobs-only", at="06-01 02:50")
    late = crawl("06-01 02:55")
    knugi("run_cron", "--jobs-only", at="06-01 03:00")
    knugi("sched", "run", "ship", "--at", "2030-06-02 03:00")
    assert files() == [late, []]


def test_a_deletion_spares_what_pages_stand_on_and_its_dry_run_counts_the_same(knugi, crawl, site, shop, history):
    site.routes["/p/0"] = html("First title")
    first = crawl("01-01 10:00")
    site.routes["/p/0"] = html("Second title")
    good = crawl("01-02 10:00")
    site.routes["/p/1"] = site.routes["/p/2"] = text("Gone", 404)
    answered = crawl("01-03 10:00")
    site.routes["/p/2"] = lambda handler: None
    crawl("01-04 10:00")
    latest = crawl("01-05 10:00")
    state = list(Page.objects.order_by("id").values()), list(Finding.objects.order_by("id").values())
    facts = Facts.objects.count()

    knugi("sched", "create", "tidy", "", "--type", "delete", "--older-than", "30 days", at="06-01 00:00")
    assert "would be deleted: 9. Runs: 2." in knugi("sched", "run", "tidy", "--dry-run")
    assert Result.objects.filter(pk__in=first).count() == 3
    assert "Results deleted: 9. Runs deleted: 2." in knugi("sched", "run", "tidy")
    assert set(Result.objects.values_list("pk", flat=True)) == {*latest, *good[1:], answered[2]}
    assert (list(Page.objects.order_by("id").values()), list(Finding.objects.order_by("id").values())) == state
    assert Facts.objects.count() == facts - 1

    site.routes["/p/0"] = html("Third title")
    crawl("06-02 10:00")
    assert Change.objects.filter(field="title", before="Second title", after="Third title").exists()


def test_a_deletion_keeps_to_its_product_and_range_and_never_reckons_from_the_future(knugi, crawl, make_product, sites):
    other = make_product("other", sites(2).fill(1))
    runs = []
    for day in range(1, 5):
        runs.append(crawl(f"06-0{day} 10:00"))
        api.crawl(other)
    knugi("sched", "create", "aged", "", "--type", "delete", "--older-than", "1 year")
    knugi("sched", "run", "aged", "--at", "2040-01-01")
    days = ["--since", "2030-06-02", "--until", "2030-06-03"]
    knugi("sched", "create", "range", "", "--type", "delete", "--product", "shop", *days, "--dry-run")
    knugi("sched", "run", "range")
    knugi("sched", "update", "range", "--no-dry-run")
    run_again(Task.objects.get(job_name="range"))
    knugi("run_cron", "--jobs-only")
    assert Result.objects.count() == 16
    knugi("sched", "run", "range")
    assert Result.objects.count() == 13 and not Result.objects.filter(pk__in=runs[1]).exists()


@pytest.mark.parametrize(
    ("age", "day"),
    [("365", "2031-04-01"), ("2w", "2032-03-17"), ("1 month", "2032-02-29"), ("１ Year", "2031-03-31")],
)
def test_ages_follow_the_calendar(age, day):
    assert before(datetime(2032, 3, 31, tzinfo=UTC), age).date().isoformat() == day


def test_running_a_crawl_again_takes_the_same_pages(shop, site):
    again = run_again(api.crawl("shop", site.url("/p/1")))
    assert [queued.page.url for queued in again.queue.all()] == [site.url("/p/1")]
