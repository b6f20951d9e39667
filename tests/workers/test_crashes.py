"""Real processes, killed, frozen and signalled. Leases are made to lapse at once; the soak waits them out."""

import os
import resource
import signal
import sqlite3
import time

import pytest

from knugi import api
from knugi.db.locking import exclusive
from knugi.models import Host, QueuedPage, Result, Run, Worker
from knugi.products import delete_product
from knugi.tasks.ending import cancel
from tests.support.crawling import Gate, in_turn
from tests.support.installation import Installation, eventually
from tests.support.needs import need
from tests.support.postgres import Postgres, postgres_folder
from tests.support.sites import html


def lapse():
    Worker.objects.update(alive_until=0)


def recorded():
    return sorted(Result.objects.values_list("page__url", flat=True))


@pytest.fixture
def held(make_product, site, installation):
    """A pass in the middle of its third page of five."""
    urls, gate = site.fill(5), Gate()
    site.routes["/p/2"] = in_turn(gate, html())
    make_product(urls=urls)
    process = installation.start("run_cron")
    gate.wait()
    eventually(lambda: len(recorded()) == 2)
    yield process, gate, urls
    gate.open()


def test_after_a_kill_the_next_pass_finishes_the_run_even_on_another_day(held, installation):
    process, _, urls = held
    installation.kill(process)
    api.set_days("shop", "none")
    second = installation.start("run_cron")
    eventually(lambda: Worker.objects.count() == 2)
    time.sleep(1)
    assert second.poll() is None, "it must wait out the dead lease"
    Worker.objects.filter(name__endswith=f":{process.pid}").update(alive_until=0)
    done = installation.finish(second)
    assert (done.returncode, recorded()) == (0, urls)
    assert "shop: crawled 3 (0 failed)" in done.stdout and "Total: crawled 3," in done.stdout
    assert (Run.objects.get().state, Worker.objects.count()) == ("succeeded", 0)


def test_an_overlapping_pass_does_not_wait_for_a_live_one(held, installation):
    done = installation.run("run_cron")
    assert (done.returncode, len(recorded()), Run.objects.count()) == (0, 2, 1)
    assert "Total: crawled 0," in done.stdout


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_finishes_the_page_in_flight_and_lets_go(held, installation, number):
    process, gate, urls = held
    process.send_signal(number)
    time.sleep(1)
    gate.open()
    done = installation.finish(process)
    assert done.returncode and "Stopped by a signal" in done.stderr and "Traceback" not in done.stderr
    assert recorded() == urls[:3]
    assert not Worker.objects.exists() and not QueuedPage.objects.exclude(crashes=0).exists()
    assert installation.run("run_cron").returncode == 0
    assert recorded() == urls


def test_a_second_signal_ends_at_once(held):
    process, *_ = held
    process.terminate()
    time.sleep(0.5)
    process.terminate()
    assert process.wait(20) == -signal.SIGTERM


def test_a_worker_that_wakes_after_losing_its_lease_writes_nothing(held, installation, site):
    process, gate, urls = held
    with exclusive():  # so that it does not freeze inside a transaction
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
    lapse()
    assert installation.run("run_cron").returncode == 0
    gate.open()
    process.send_signal(signal.SIGCONT)
    assert "Traceback" not in installation.finish(process).stderr
    assert recorded() == urls
    assert not api.results("shop").filter(facts__data__title="Held").exists()


def test_a_page_that_kills_its_worker_is_given_up_after_three_tries_and_no_other(make_product, sites, installation):
    deadly, bystander = sites(1), sites(2)
    make_product(urls=deadly.fill(4) + bystander.fill(3))
    passes = []
    deadly.routes["/p/1"] = lambda request: passes[-1].kill()
    bystander.routes["/p/0"] = lambda request: time.sleep(1) or html()
    for _ in range(4):
        passes.append(installation.start("run_cron"))
        installation.finish(passes[-1])
        lapse()
    assert [process.returncode for process in passes] == [-9, -9, -9, 0]
    assert len(recorded()) == 7
    assert [(r.page.url, r.cause) for r in Result.objects.exclude(outcome="fetched")] == [
        (deadly.url("/p/1"), "crashed")
    ]


def test_a_long_interval_holds_no_lease_and_looks_like_no_crash(make_product, site, installation):
    make_product(urls=site.fill(2), interval_seconds=3600)
    process = installation.start("crawl", "shop")
    eventually(recorded)
    eventually(lambda: Host.objects.get().worker is None)
    assert installation.run("run_cron").returncode == 0
    assert (len(site.hits()), process.poll(), Run.objects.get().lines.count()) == (1, None, 0)
    cancel(Run.objects.get())
    assert "cancelled" in installation.finish(process).stderr


@pytest.mark.parametrize(
    "interrupt",
    [
        lambda run: cancel(run),
        lambda run: api.set_schedule("shop", enabled=False),
        lambda run: delete_product(run.product),
        lambda run: run.product.delete(),
        lambda run: run.product.pages.all().delete(),
    ],
    ids=["cancel", "disable", "delete product", "delete product in the shell", "delete pages"],
)
def test_a_live_run_can_be_stopped_from_outside(make_product, site, installation, interrupt):
    make_product(urls=site.fill(100), interval_seconds=1)
    process = installation.start("run_cron")
    eventually(recorded)
    interrupt(Run.objects.get())
    done = installation.finish(process)
    assert (done.returncode, done.stderr) == (0, "")
    assert len(site.hits()) < 20
    assert not Run.objects.live().exists() and not QueuedPage.objects.exists()


def own_installation(folder, database, urls):
    installation = Installation(folder / "data", database)
    (folder / "urls.txt").write_text("\n".join(urls))
    adding = ("product", "add", "shop", "--days", "all", "--interval", "0")
    for command in (("setup",), adding, ("import_urls", "shop", folder / "urls.txt")):
        assert installation.run(*command).returncode == 0
    return installation


def assert_fails_plainly(done):
    assert done.returncode and "The database failed" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_a_full_disk_ends_in_one_line_and_the_next_pass_carries_on(site, tmp_path):
    urls, gate = site.fill(5), Gate()
    site.routes["/p/2"] = in_turn(gate, html())
    with own_installation(tmp_path, "", urls) as installation:
        process = installation.start("run_cron")
        gate.wait()
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, 1))
        gate.open()
        assert_fails_plainly(installation.finish(process))
        database = sqlite3.connect(installation.data_dir / "knugi.sqlite3", isolation_level=None)
        database.execute("UPDATE workers SET alive_until = 0")
        assert installation.run("run_cron").returncode == 0
        assert database.execute("SELECT count(*), count(DISTINCT page_id) FROM crawl_results").fetchone() == (5, 5)


def test_a_lost_database_ends_in_one_line_and_the_next_pass_carries_on(site, tmp_path):
    need(postgres_folder(), "PostgreSQL")
    import psycopg

    urls, gate = site.fill(5), Gate()
    site.routes["/p/2"] = in_turn(gate, html())
    with Postgres() as server, own_installation(tmp_path, server.url, urls) as installation:
        process = installation.start("run_cron")
        gate.wait()
        server.stop()
        gate.open()
        assert_fails_plainly(installation.finish(process))
        assert_fails_plainly(installation.run("run_cron"))
        server.start()
        with psycopg.connect(server.url, autocommit=True) as database:
            database.execute("UPDATE workers SET alive_until = 0")
            assert installation.run("run_cron").returncode == 0
            assert database.execute("SELECT count(*), count(DISTINCT page_id) FROM crawl_results").fetchone() == (5, 5)
