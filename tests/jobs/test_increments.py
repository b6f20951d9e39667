"""An incremental export sends each row once, however it is run and whatever is deleted."""

import json

import pytest

from knugi import api
from knugi.jobs.history import run_again
from knugi.models import Result, Task


@pytest.fixture
def crawl(shop, clock):
    def run(at):
        clock(at)
        return list(api.crawl(shop).results.order_by("id").values_list("pk", flat=True))

    return run


@pytest.fixture
def by_date(knugi, tmp_path):
    """Create the job `ship`. Returns a function that reads its files, in the order of their names."""

    def create(how, schedule=""):
        address = tmp_path / "out/{date}.jsonl"
        knugi("sched", "create", "ship", schedule, "--type", "export", "--incremental", how, "-r", address)
        return lambda: [ids_in(path) for path in sorted((tmp_path / "out").iterdir(), key=_date_and_task)]

    return create


def _date_and_task(path):
    date, _underscore, task = path.stem.partition("_")
    return date, int(task or 0)


def ids_in(path):
    return [json.loads(line)["id"] for line in path.read_text().splitlines()]


@pytest.mark.parametrize("how", ["cursor", "window"])
@pytest.mark.parametrize("command", [("sched", "run", "ship"), ("run_cron", "--jobs-only")])
def test_each_run_of_a_day_has_a_file_of_its_own(knugi, by_date, crawl, tmp_path, how, command):
    files, rows = by_date(how, "0 10,11 * * *"), []
    for hour, next_hour in (("06-01 09", "06-01 10"), ("06-01 10", "06-01 11"), ("06-02 09", "06-02 10")):
        rows.append(crawl(f"{hour}:30"))
        knugi(*command, at=f"{next_hour}:00:30" if "run_cron" in command else f"{hour}:45")
    assert files() == rows
    assert ids_in(tmp_path / "out/2030-06-01.jsonl") == rows[0]

    crawl("06-02 12:00")
    for task in Task.objects.filter(job_name="ship").order_by("id")[:2]:
        knugi("sched", "run", "ship", "--at", task.scheduled_at.isoformat())
    assert files() == rows


def test_a_window_by_hand_does_not_take_the_rows_of_an_overdue_firing_with_it(knugi, export_job, crawl):
    files = export_job("ship", "0 3 * * *", "--incremental", "window")
    rows = crawl("06-01 02:00") + crawl("06-01 04:00")
    knugi("sched", "run", "ship", at="06-01 05:00")
    knugi("run_cron", "--jobs-only")
    assert files() == [rows, []]


def test_a_window_by_hand_that_is_run_again_after_a_failure_is_sent_once(knugi, export_job, crawl, tmp_path):
    files = export_job("ship", "0 3 * * *", "--incremental", "window")
    first = crawl("06-01 01:00")
    (tmp_path / "ship").touch()
    (failed,) = api.run_job("ship")
    (tmp_path / "ship").unlink()
    run_again(failed)
    knugi("run_cron", "--jobs-only")
    second = crawl("06-01 02:00")
    knugi("run_cron", "--jobs-only", at="06-01 03:30")
    assert (failed.state, files()) == ("failed", [first, second])


def test_a_window_after_a_crawl_holds_that_crawl(knugi, export_job, shop):
    knugi("sched", "create", "crawl", "0 3 * * *", "--type", "crawl", "--product", "shop")
    files = export_job("ship", "", "--incremental", "window", "--after", "crawl")
    knugi("run_cron", "--jobs-only", at="06-01 03:00:30")
    knugi("sched", "run", "crawl", at="06-01 12:00")
    knugi("run_cron", "--jobs-only", at="06-02 03:00:30")
    run_again(Task.objects.filter(job_name="ship").earliest("id"))
    knugi("run_cron", "--jobs-only")
    ids = list(Result.objects.order_by("id").values_list("pk", flat=True))
    assert files() == [ids[:2], ids[2:4], ids[4:], ids[:2]]


@pytest.mark.parametrize("how", ["cursor", "window"])
def test_a_delete_job_leaves_what_the_next_export_goes_on_from(knugi, by_date, crawl, how):
    files, rows = by_date(how), []
    knugi("sched", "create", "tidy", "", "--type", "delete", "--older-than", "1 hour")
    for time in ("06-01 10:00", "06-02 10:00", "06-02 11:00"):
        rows.append(crawl(time))
        knugi("sched", "run", "ship")
    first = Task.objects.filter(job_name="ship").earliest("id")
    knugi("sched", "run", "ship", "--at", first.scheduled_at.isoformat())
    knugi("sched", "run", "tidy", at="06-02 13:00")
    rows.append(crawl("06-02 14:00"))
    knugi("sched", "run", "ship")
    assert files() == rows
