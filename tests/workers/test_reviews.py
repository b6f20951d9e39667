"""A site's review that raises, hangs or kills its process, beside a healthy product."""

import os
import signal
import threading

import pytest
from django.db import connection

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.crawl.runs import start_run
from knugi.db.locking import exclusive
from knugi.models import Host, Notice, Product, QueuedPage, Run, Task, Worker
from knugi.sources.syncing import keep_source, start_sync
from knugi.tasks.ending import cancel
from knugi.tasks.heartbeat import Heartbeat
from knugi.workers import loop, reviews, task_runner
from tests.support.crawling import Gate, in_turn
from tests.support.sites import html, text

# Python imports this as it starts, in the pass and in each of its children.
_KILLING = """
import os, signal, django
set_up = django.setup

def setup(**how):
    set_up(**how)
    from knugi.workers import reviews
    check = reviews.check_site
    reviews.check_site = lambda run: os.kill(os.getpid(), signal.SIGKILL) if run.product.name == "bad" else check(run)

django.setup = setup
"""


@pytest.fixture
def good(make_product, sites):
    """A healthy site, of which one page has just broken. Its `told` is what its webhook has been sent."""
    site, hook = sites(2), sites(3)
    hook.routes["/"] = text("ok")
    api.crawl(make_product("good", site.fill(3)))
    add_channel(None, "webhook", hook.url("/"))
    site.routes["/p/1"] = text("Oops", 500)
    site.told = lambda: "".join(hit.body.decode() for hit in hook.log)
    return site


def states():
    return dict(Run.objects.order_by("id").values_list("product__name", "state"))


def in_review_of(name, act, monkeypatch):
    check_site = reviews.check_site
    monkeypatch.setattr(reviews, "check_site", lambda run: act(run) if run.product.name == name else check_site(run))


def test_a_review_that_goes_well_leaves_no_task_and_is_off_the_loops_thread(make_product, site, monkeypatch):
    threads = []
    in_review_of("shop", lambda run: threads.append(threading.current_thread()), monkeypatch)
    assert api.crawl(make_product(urls=site.fill(2))).state == "succeeded"
    assert threads and threading.current_thread() not in threads
    assert not Task.objects.filter(kind="review").exists()


@pytest.mark.parametrize("statement", ["SELECT " + ", ".join(["1"] * 3000), None], ids=["too big", "out of memory"])
def test_a_review_that_raises_three_times_is_told_once_and_ends_its_run(
    make_product, site, good, monkeypatch, statement
):
    def fail(run):
        if statement:
            connection.cursor().execute(statement)
        raise MemoryError

    in_review_of("bad", fail, monkeypatch)
    make_product("bad", site.fill(2))
    start_run(Product.objects.get(name="good"))
    api.run_pass()
    assert states() == {"good": "succeeded", "bad": "failed"}
    assert Task.objects.values_list("attempts", "quiet").get(kind="review") == (3, False)
    assert "The site of bad could not be reviewed" in str(Notice.objects.get())
    assert good.url("/p/1") in good.told() and "could not be reviewed" in good.told()


@pytest.mark.parametrize("step", ["match_new_pages", "review_discovery", "record_site_changes", "add_the_rest"])
def test_a_fault_in_one_features_step_is_told_and_the_review_goes_on(make_product, site, monkeypatch, step):
    monkeypatch.setattr(reviews, step, lambda *args, **how: 1 / 0)
    assert api.crawl(make_product(urls=site.fill(1))).state == "succeeded"
    assert "ZeroDivisionError" in str(Notice.objects.get())


def test_a_review_that_kills_takes_one_pass_with_it_and_nothing_else(make_product, site, good, installation, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(_KILLING)
    bad = make_product("bad", site.fill(1))
    gate = Gate()
    good.routes["/p/0"] = in_turn(gate, html("/p/0"))
    site.routes["/p/0"] = lambda request: gate.wait() or html()
    start_run(Product.objects.get(name="good"))

    assert installation.run("run_cron", PYTHONPATH=str(tmp_path)).returncode == -9
    gate.open()
    Worker.objects.update(alive_until=0)
    (bystander := Heartbeat()).beat()
    bystander.leave()
    assert set(QueuedPage.objects.values_list("crashes", flat=True)) == {0}
    assert list(Task.objects.exclude(crashes=0).values_list("kind", "product")) == [("review", bad.pk)]

    assert installation.run("run_cron", PYTHONPATH=str(tmp_path)).returncode == 0
    assert states() == {"good": "succeeded", "bad": "failed"}
    assert Task.objects.get(kind="review").crashes == 3
    assert Notice.objects.get().product == bad and good.url("/p/1") in good.told()

    told = good.told()
    start_run(bad)
    assert installation.run("run_cron", PYTHONPATH=str(tmp_path)).returncode == 0
    assert "could not be reviewed" in told and good.told() == told

    assert installation.run("crawl", "bad").returncode == 0
    assert states()["bad"] == "succeeded"


def test_a_sync_that_has_killed_a_worker_kills_only_a_process_of_its_own(make_product, site, good, installation):
    keep_source(bad := make_product("bad"), site.url("/list.txt"))
    Task.objects.filter(pk=start_sync(bad).pk).update(crashes=2)
    start_run(Product.objects.get(name="good"))

    def kill_the_asker(request):
        os.kill(int(Host.objects.get(name="127.0.0.1").worker.name.rpartition(":")[2]), signal.SIGKILL)
        Worker.objects.filter(hosts__name="127.0.0.1").update(alive_until=0)
        connection.close()

    site.routes["/list.txt"] = kill_the_asker
    assert installation.run("run_cron").returncode == 0
    assert "3 workers died" in str(Notice.objects.get(product=bad)) and good.url("/p/1") in good.told()


def test_a_review_that_hangs_holds_up_no_other_and_writes_nothing_once_cancelled(make_product, sites, monkeypatch):
    began, go_on = threading.Event(), threading.Event()

    def hang(run):
        began.set()
        go_on.wait(60)
        with exclusive():
            Product.objects.filter(name="bad").update(name="written")

    monkeypatch.setattr(task_runner, "_SLOW_REVIEW_SECONDS", 0.1)
    in_review_of("bad", hang, monkeypatch)
    stuck = start_run(make_product("bad", sites(1).fill(1)))
    with loop.WorkLoop(adopts=True) as worker:
        worker.run_until(began.is_set)
        start_run(make_product("good", sites(2).fill(2)))
        worker.run_until(lambda: states()["good"] == "succeeded")
        cancel(stuck)
        go_on.set()
    assert states() == {"bad": "cancelled", "good": "succeeded"}
    assert not Task.objects.filter(kind="review").exists()
