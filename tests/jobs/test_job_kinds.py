import csv
import json
import threading
import time

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.management import CommandError
from django.db import connection

from knugi import api
from knugi.crawl.runs import start_run
from knugi.db.locking import exclusive
from knugi.jobs.firing import fire_by_hand
from knugi.jobs.history import run_again
from knugi.jobs.kinds import kind_of
from knugi.models import Change, Facts, Finding, Page, Pass, Result, Run, Task
from knugi.models.jobs import Job, Report
from knugi.tasks.ending import cancel
from tests.support.crawling import in_turn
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
    knugi("sched", "create", "key", "", "--type", "crawl", "--product", "shop", "--pattern", "/key/")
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


def test_the_retries_of_a_crawl_job_are_those_of_each_page(knugi, shop, site):
    site.routes["/p/0"] = in_turn(text("Busy", 503), html("Back"))
    knugi("sched", "create", "key", "", "--type", "crawl", "--product", "shop", "--pattern", "/p/0", "-R", 1)
    knugi("sched", "run", "key")
    assert Result.objects.get().status == 200


def test_a_dead_host_is_a_finding_that_the_chain_goes_on_to_export(knugi, export_job, shop, site):
    site.routes["/robots.txt"] = text("Down", 500)
    knugi("sched", "create", "crawl", "", "--type", "crawl", "--product", "shop")
    files = export_job("ship", "", "--table", "findings", "--after", "crawl")
    assert "Pages left for later: 3." in knugi("sched", "run", "crawl")
    assert files("code") == [["host_down"]]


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


def test_a_cursor_sends_the_rows_that_it_held_back_once_they_are_old_enough(knugi, export_job, crawl):
    files = export_job("ship", "", "--incremental", "cursor", "--until", "1 hour ago")
    old, recent = crawl("06-01 08:00"), crawl("06-01 09:30")
    from_the_future, late = crawl("06-03 10:00"), crawl("06-01 07:00")
    for time_of_day in ("06-01 10:00", "06-01 10:10", "06-01 11:00", "06-04 10:00", "06-05 10:00"):
        knugi("sched", "run", "ship", at=time_of_day)
    assert files() == [old + late, [], recent, from_the_future, []]


def test_a_cursor_holds_back_recent_runs_and_sends_none_twice_when_its_limit_changes(knugi, export_job, crawl):
    files = export_job("ship", "", "--incremental", "cursor", "--table", "runs")
    for time_of_day, until in (("06-01 08:00", ""), ("06-01 09:00", "1 day ago"), ("06-01 10:00", "")):
        crawl(time_of_day)
        knugi("sched", "update", "ship", "--until", until)
        knugi("sched", "run", "ship")
    first, *rest = Run.objects.order_by("id").values_list("pk", flat=True)
    assert files() == [[first], [], rest]


@pytest.mark.parametrize("repeated", ["ship", "leader"])
def test_running_a_cursor_again_takes_no_row_out_of_a_file_with_a_fixed_name(
    knugi, export_job, crawl, tmp_path, repeated
):
    def ids():
        return [json.loads(line)["id"] for line in (tmp_path / "latest.jsonl").read_text().splitlines()]

    def again(task):
        run_again(task)
        knugi("run_cron", "--jobs-only")
        return ids()

    export_job("leader")
    export = ["--type", "export", "--incremental", "cursor", "-r", tmp_path / "latest.jsonl", "--after", "leader"]
    knugi("sched", "create", "ship", "", *export)
    rows = []
    for day in ("06-01", "06-02"):
        rows.append(crawl(f"{day} 10:00"))
        knugi("sched", "run", "leader")
        assert ids() == rows[-1]
    first, second = Task.objects.filter(job_name=repeated).order_by("id")
    assert again(second) == rows[1]
    rows.append(crawl("06-03 10:00"))
    assert again(second) == rows[1] + rows[2]
    assert again(first) == again(second) == rows[0] + rows[1] + rows[2]
    newest = crawl("06-04 10:00")
    knugi("sched", "run", "leader")
    assert ids() == newest


def test_running_an_earlier_date_again_restores_its_file_and_leaves_the_cursor(knugi, crawl, tmp_path):
    knugi("sched", "create", "ship", "", "--type", "export", "--incremental", "cursor", "-r", tmp_path / "{date}.jsonl")
    for day in ("06-01", "06-02"):
        crawl(f"{day} 10:00")
        knugi("sched", "run", "ship")
    first = (tmp_path / "2030-06-01.jsonl").read_text()
    crawl("06-03 10:00")
    knugi("sched", "run", "ship", "--at", "2030-06-01 10:00")
    knugi("sched", "run", "ship")
    assert (tmp_path / "2030-06-01.jsonl").read_text() == first
    assert [len(path.read_text().splitlines()) for path in sorted(tmp_path.glob("*.jsonl"))] == [3, 3, 3]


@pytest.mark.parametrize(
    ("schedule", "how", "name", "is_lossy"),
    [
        ("@hourly", "window", "latest", True),
        ("@hourly", "window", "{date}", False),
        ("@daily", "cursor", "latest", True),
        ("@daily", "window", "{date}", False),
        ("@hourly", "window", "{date}-{task}", False),
        ("@hourly", "cursor", "{date}", False),
    ],
)
def test_increments_that_would_replace_each_other_are_pointed_out(knugi, tmp_path, schedule, how, name, is_lossy):
    knugi("sched", "create", "ship", schedule, "--type", "export", "--incremental", how, "-r", tmp_path / f"{name}.csv")
    assert bool(kind_of("export").caution(Job.objects.get())) == is_lossy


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
    assert files() == [one, two, three, one, three, two]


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


def test_an_age_also_prunes_other_activity_but_not_what_a_cursor_goes_on_from(knugi, export_job, crawl, history):
    files = export_job("ship", "", "--incremental", "cursor")
    knugi("sched", "create", "report", "", "--type", "query", "SELECT 1")
    for day in ("01-01", "01-02", "05-01"):
        crawl(f"{day} 10:00")
        knugi("run_cron")
        for name in ("ship", "report"):
            knugi("sched", "run", name)
    knugi("sched", "create", "range", "", "--type", "delete", "--until", "now", at="06-01 10:00")
    knugi("sched", "run", "range")
    knugi("sched", "create", "tidy", "", "--type", "delete", "--older-than", "1 day")
    assert "of that age: 6." in knugi("sched", "run", "tidy", "--dry-run")
    assert (len(history("ship", "id")), Report.objects.count(), Pass.objects.count()) == (3, 3, 3)
    assert "of that age: 6." in knugi("sched", "run", "tidy")
    assert (len(history("ship", "id")), Report.objects.count(), Pass.objects.count()) == (1, 1, 1)
    knugi("sched", "run", "ship")
    assert files()[-1] == []


def test_a_members_deletion_leaves_the_tasks_that_are_not_theirs_to_see(knugi, export_job, shop, history):
    shop.members.add(User.objects.create_user("editor", is_staff=True))
    export_job("own", "", "--product", "shop", "--owner", "editor")
    export_job("other", "", "--product", "shop")
    for name in ("own", "other") * 2:
        knugi("sched", "run", name)
    tidy = ["--type", "delete", "--older-than", "1 day", "--product", "shop", "--owner", "editor"]
    knugi("sched", "create", "tidy", "", *tidy)
    knugi("sched", "run", "tidy", at="07-01 00:00")
    assert (len(history("own", "id")), len(history("other", "id"))) == (1, 2)


def test_running_a_crawl_again_takes_the_same_pages(shop, site):
    again = run_again(api.crawl("shop", site.url("/p/1")))
    assert [queued.page.url for queued in again.queue.all()] == [site.url("/p/1")]


def test_a_members_job_reaches_only_its_products_part_of_exports(knugi, shop, make_product, tmp_path):
    other, editor = make_product("other"), User.objects.create_user("editor", is_staff=True)
    editor_of = {"product": shop, "owner": editor, "confined": True}
    shop.members.add(editor)
    theirs = api.create_job("theirs", "", "export", table="urls", result_url="all.csv", confined=True)
    api.create_job("ship", "", "export", table="urls", result_url="all.csv", **editor_of)
    api.create_job("load", "", "load", source="exports/all.csv", **editor_of)
    api.run_job("theirs")
    assert [api.run_job(name)[0].state for name in ("load", "ship", "load")] == ["failed", "succeeded", "succeeded"]
    assert (tmp_path / f"exports/product-{shop.pk}/all.csv").exists()

    other.members.add(editor)
    for name, change in [
        ("ship", {"result_url": theirs.options["result_url"]}),
        ("load", {"source": theirs.options["result_url"]}),
        ("load", {"source": "exports/../all.csv"}),
        ("ship", {"product": other}),
        ("theirs", {"product": shop, "owner": editor}),
    ]:
        with pytest.raises(ValidationError, match="must lie inside the data folder's exports/product-"):
            api.update_job(name, confined=True, **change)


@pytest.mark.parametrize("name", ["urls.csv", "URLS.XLSX", "lists/urls.csv", "{date}.txt", "exports/urls.csv", "urls"])
def test_a_file_name_from_the_console_is_a_file_in_exports(shop, tmp_path, name):
    job = api.create_job("load", "", "load", product=shop, source=name, confined=True)
    assert job.options["source"] == str(tmp_path / "exports" / name.removeprefix("exports/"))


@pytest.mark.parametrize("address", ["shop.example/urls.csv", "shop.example:8443/", "csv.example/"])
def test_a_host_name_from_the_console_is_a_web_address(shop, address):
    job = api.create_job("load", "", "load", product=shop, source=address, confined=True)
    assert job.options["source"] == f"https://{address}"
