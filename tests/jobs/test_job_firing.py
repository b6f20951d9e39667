import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.db import connection
from django.utils import timezone

from knugi.jobs.editing import create_job
from knugi.jobs.firing import fire_by_hand, fire_due
from knugi.jobs.ticks import coarse_ticks, tick_gap
from knugi.models import Notice, Pass, Result, Task
from knugi.models.jobs import Job
from knugi.products import change_settings, delete_product
from knugi.tasks.ending import finish
from tests.support.installation import eventually, free_port
from tests.support.sites import html, text


@pytest.fixture
def tick(knugi):
    return lambda *times: "".join(knugi("run_cron", "--jobs-only", at=time) for time in times)


def test_a_time_fires_once_and_a_jobs_only_tick_is_no_pass(export_job, tick, history, make_product, site):
    make_product("due_today", site.fill(2))
    export_job("nightly", "0 3 * * *")
    log = tick("06-01 02:59", "06-01 03:00", "06-01 03:01", "06-01 02:00", "06-01 03:00")
    assert history("nightly", "scheduled_at", "state") == [("06-01T03:00", "succeeded")]
    assert log.startswith("2030-06-01T03:00") and "Job nightly" in log and "succeeded" in log
    assert not Pass.objects.exists() and not site.hits()


def test_ticks_at_the_same_moment_fire_each_job_once(export_job, clock):
    for number in range(5):
        export_job(f"job_{number}", "@hourly")
    clock("06-01 01:00")
    gate = threading.Barrier(6)

    def race(_):
        gate.wait()
        try:
            return len(fire_due(timezone.now()))
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(race, range(6))) == Task.objects.count() == 5


def test_after_downtime_a_job_fires_once_and_notes_what_it_missed(export_job, tick, history):
    export_job("hourly", "@hourly")
    export_job("restless", "* * * * * ?")
    tick("06-01 04:30")
    ((time, log),) = history("hourly", "scheduled_at", "log")
    assert time == "06-01T04:00"
    assert log[0] == "Scheduled times missed: 3, from 2030-06-01T01:00:00+09:00 to 2030-06-01T03:00:00+09:00."
    assert "10000 or more" in history("restless", "log")[0][0]


@pytest.mark.parametrize(("delay", "early", "due"), [(600, "03:09", "03:10"), (-600, "02:49", "02:50")])
def test_a_delay_shifts_the_start_and_not_the_scheduled_time(export_job, tick, history, delay, early, due):
    export_job("shifted", "0 3 * * *", "-D", delay)
    tick(f"06-01 {early}")
    assert not history("shifted", "state")
    tick(f"06-01 {due}", "06-01 03:00", "06-01 04:00")
    assert history("shifted", "scheduled_at", "started_at") == [("06-01T03:00", f"06-01T{due}")]


def test_a_job_fires_only_from_its_start_to_its_end_in_its_own_zone(export_job, tick, history):
    export_job("brief", "@daily", "-t", "UTC", "--starts", "2030-06-02", "--ends", "2030-06-03")
    tick("06-01 09:00", "06-02 08:59", "06-02 09:00", "06-05 09:00", "06-06 09:00")
    assert history("brief", "scheduled_at") == ["06-02T00:00", "06-03T00:00"]


def test_a_paused_job_keeps_everything_and_makes_up_for_nothing(knugi, export_job, tick, history):
    export_job("resting", "35 minutes", "-P", "2")
    knugi("sched", "update", "resting", "--pause")
    tick("06-01 01:15")
    knugi("sched", "update", "resting", "--resume")
    tick("06-01 01:16", "06-01 01:45")
    assert history("resting", "scheduled_at") == ["06-01T01:45"]
    assert Job.objects.get().priority == 2


def test_an_update_keeps_a_time_that_is_due_and_a_new_schedule_counts_from_now(knugi, export_job, tick, history):
    export_job("old", "30 3 * * *")
    knugi("sched", "update", "old", "--comment", "late", "--ends", "2031-01-01", "-D", "5", at="06-01 03:45")
    tick("06-01 04:00")
    knugi("sched", "update", "old", "-n", "new", "-s", "15 * * * *")
    tick("06-01 04:01", "06-01 04:16")
    assert history("new", "scheduled_at") == ["06-01T03:30", "06-01T04:15"]


def test_a_firing_that_meets_a_live_task_is_skipped_and_starts_no_chain(knugi, export_job, clock, history):
    export_job("slow", "@hourly")
    export_job("next", "", "--after", "slow")
    for hour in (1, 2):
        clock(f"06-01 0{hour}:00")
        fire_due(timezone.now())
    with pytest.raises(CommandError, match=r"skipped.*had not ended"):
        knugi("sched", "run", "slow")
    assert history("slow", "state") == ["queued", "skipped", "skipped"]
    assert not fire_due(None) and not Notice.objects.exists()


def test_the_limit_on_live_tasks_defers_by_priority(export_job, clock, tick):
    for name, priority in {"low": -2, "high": 2, "normal": 0}.items():
        export_job(name, "@hourly", "-P", priority)
    change_settings(max_live_tasks=1)
    clock("06-01 01:00")
    assert [task.job_name for task in fire_due(timezone.now()) + fire_due(timezone.now())] == ["high"]
    tick("06-01 01:01")
    tasks = list(Task.objects.order_by("id"))
    assert [(task.job_name, task.state) for task in tasks] == [(n, "succeeded") for n in ("high", "normal", "low")]
    assert tasks[0].finished_at <= tasks[1].created_at


def test_a_chain_keeps_the_scheduled_time_and_passes_over_paused_and_failed_links(
    knugi, export_job, tick, history, make_product, site
):
    make_product(days="none")
    export_job("first", "0 3 * * *")
    export_job("second", "", "--after", "first")
    export_job("patient", "", "--after", "second", "-D", 3600)
    export_job("resting", "", "--after", "first", "--pause")
    broken = ["--type", "load", "--product", "shop", "--source", site.url("/gone.xml")]
    knugi("sched", "create", "broken", "", *broken, "--after", "first")
    export_job("never", "", "--after", "broken")
    knugi("run_cron", at="06-01 03:20")
    assert history("second", "scheduled_at", "state") == [("06-01T03:00", "succeeded")]
    assert history("broken", "state") == ["failed"]
    assert not any(history(name, "state") for name in ("resting", "never", "patient"))
    tick("06-01 04:00")
    assert history("patient", "scheduled_at") == ["06-01T03:00"]


def test_running_by_hand_waits_for_the_chain_and_leaves_the_schedule_alone(knugi, export_job, tick, history):
    export_job("first", "0 3 * * *")
    export_job("second", "", "--after", "first", "-D", 3600)
    knugi("sched", "run", "first", "--at", "2030-06-01 03:00")
    assert history("second", "scheduled_at", "state") == [("06-01T03:00", "succeeded")]
    tick("06-01 03:00")
    assert history("first", "by_hand") == [True, False]


def test_a_job_that_is_scheduled_and_chained_for_one_time_fires_once(export_job, tick, history):
    export_job("first", "@hourly")
    export_job("both", "@hourly", "--after", "first")
    tick("06-01 01:00")
    assert history("both", "state") == ["succeeded"]


def test_a_failure_is_retried_as_often_as_asked_and_then_alerts(knugi, history, make_product, site):
    product = make_product(days="none")
    site.routes["/list.txt"] = text("no address here")
    knugi(
        "sched", "create", "sync", "", "--type", "load", "--product", "shop", "--source", site.url("/list.txt"), "-R", 1
    )
    with pytest.raises(CommandError, match="failed"):
        knugi("sched", "run", "sync")
    assert history("sync", "state", "attempts") == [("failed", 2)]
    notice = Notice.objects.get()
    assert (notice.product, notice.cause) == (product, "failed:job:sync")
    assert str(notice).startswith("The job sync failed")


def test_a_deleted_job_lets_its_task_finish_and_keeps_its_history(knugi, export_job, tick, history):
    files = export_job("gone", "@hourly")
    export_job("orphan", "", "--after", "gone")
    fire_by_hand("gone")
    knugi("sched", "delete", "gone")
    tick("06-01 01:00")
    assert history("gone", "state") == ["succeeded"] and files() == [[]]
    assert [(job["name"], job["after"]) for job in json.loads(knugi("sched", "list", "--json"))] == [("orphan", None)]


def test_the_jobs_of_a_deleted_product_stop_and_free_their_names(export_job, make_product, clock):
    product = make_product()
    export_job("ship", "@hourly", "--product", "shop")
    delete_product(product)
    clock("06-01 01:00")
    assert not fire_due(timezone.now())
    export_job("ship")


def test_a_job_whose_owner_has_lost_access_fails_and_can_still_be_paused(
    knugi, export_job, tick, history, make_product, django_user_model
):
    product, user = make_product(), django_user_model.objects.create_user("editor", is_staff=True)
    product.members.add(user)
    files = export_job("ship", "@hourly", "--product", "shop", "--owner", "editor")
    product.members.clear()
    tick("06-01 01:00")
    assert "member" in history("ship", "error")[0] and not files()
    knugi("sched", "update", "ship", "--pause")


def test_a_pass_fires_jobs_while_it_crawls_and_ends_although_they_recur(
    knugi, export_job, clock, history, make_product, site
):
    def slow_page(_):
        clock("06-01 01:01")
        eventually(lambda: Task.objects.filter(job_name="minutely").count() == 2)
        connection.close()
        return html()

    def slow_list(_):
        clock(f"06-01 01:{len(site.log) + 10}")  # so this job is always due again by the time that it ends
        return text(site.url("/slow"))

    site.routes |= {"/slow": slow_page, "/list.txt": slow_list}
    make_product(urls=[site.url("/slow")])
    export_job("minutely", "0,1 1 * * *")
    knugi("run_cron", at="06-01 01:00")
    assert history("minutely", "scheduled_at") == ["06-01T01:00", "06-01T01:01"] and Result.objects.count() == 1
    knugi(
        "sched",
        "create",
        "eager",
        "* * * * *",
        "--type",
        "load",
        "--product",
        "shop",
        "--source",
        site.url("/list.txt"),
    )
    knugi("run_cron", at="06-01 01:05")
    assert history("eager", "state") == ["succeeded"]


def test_a_dry_run_names_the_due_jobs_and_fires_none(knugi, export_job):
    export_job("hourly", "@hourly")
    assert "Job hourly: would fire" in knugi("run_cron", "--dry-run", at="06-01 01:00")
    assert not Task.objects.exists()


@pytest.mark.parametrize(
    ("schedule", "ticks", "notice"),
    [
        ("@hourly", [], "Cron has not run"),
        ("@hourly", ["01:00", "02:00"], None),
        ("*/15 * * * *", ["01:00", "02:00", "02:00:03"], "about every 60 minutes"),
        ("30 3 * * *", ["01:00", "02:00"], "about every 60 minutes"),
        ("*/15 * * * *", ["01:59", "02:00"], None),
        ("*/10 * * * * ?", ["01:59", "02:00"], "once a minute"),
        ("", [], None),
    ],
)
def test_ticks_that_are_coarser_than_a_schedule_are_pointed_out(export_job, tick, schedule, ticks, notice):
    tick(*(f"06-01 {time}" for time in ticks))
    export_job("job", schedule)
    now = timezone.localtime()
    said = coarse_ticks(Job.objects.get(), tick_gap(now), now)
    assert notice in str(said) if notice else said is None


@pytest.mark.parametrize("cron", [[], ["--cron"]])
def test_serve_always_fires_chains_and_fires_schedules_only_with_cron(installation, tmp_path, cron):
    for name, schedule, after in [("first", "", None), ("second", "", "first"), ("timed", "@yearly", None)]:
        create_job(name, schedule, "export", result_url=f"{tmp_path}/{name}.csv", after=after)
    Job.objects.filter(name="timed").update(next_at=(due := timezone.now() - timedelta(seconds=5)), due_at=due)
    Pass.objects.create(cap=1)  # so that no pass is owed
    finish(fire_by_hand("first"), Task.State.SUCCEEDED)
    installation.start("serve", "--bind", f"127.0.0.1:{free_port()}", *cron)
    eventually(Task.objects.filter(job_name="second", state="succeeded").exists)
    assert Task.objects.filter(job_name="timed").exists() == bool(cron)


def test_a_task_that_was_taken_over_is_logged_like_one_that_fired(tick, make_product, site):
    create_job("left", "", "crawl", product=make_product(urls=site.fill(1)))
    fire_by_hand("left")
    assert "Job left, scheduled for 2030-06-01T00:00" in tick("06-01 00:01")
