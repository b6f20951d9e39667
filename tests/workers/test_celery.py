"""A real Redis and two real Celery workers."""

import os
import shutil
import signal
import subprocess

import pytest
from celery import Celery

from knugi import api
from knugi.crawl.runs import start_run
from knugi.models import Facts, Host, Product, Result, Run, SystemStatus, Worker
from knugi.models.fields import say
from knugi.products import delete_product
from knugi.rendering.installation import chromium_paths
from knugi.workers.broker import TASK_NAME
from tests.support.apps import drawn
from tests.support.crawling import Gate, gaps, in_turn
from tests.support.installation import eventually, free_port
from tests.support.needs import need
from tests.support.processes import command_of, descendants
from tests.support.redis import Redis
from tests.support.sites import html

CLOCK_AHEAD = "import time, time_machine; time_machine.travel(time.time() + 600).start()"


@pytest.fixture
def broker(installation):
    need(shutil.which("redis-server"), "Redis")
    with Redis() as server:
        installation.env["KNUGI_BROKER_URL"] = server.url
        yield server


@pytest.fixture
def workers(installation, broker, tmp_path):
    """Each crawls one host at a time, and the second one's clock is ten minutes ahead."""
    (tmp_path / "sitecustomize.py").write_text(CLOCK_AHEAD)
    started = [
        installation.start_celery("first", KNUGI_THREADS="1"),
        installation.start_celery("second", KNUGI_THREADS="1", PYTHONPATH=str(tmp_path)),
    ]
    eventually(lambda: broker.listeners() == 2, 90)
    return started


def recorded():
    return sorted(Result.objects.values_list("page__url", flat=True))


def test_workers_keep_the_cap_the_interval_and_one_result_per_page(make_product, sites, installation, workers):
    hosts, gates = [sites(1), sites(2)], [Gate(), Gate()]
    urls = hosts[0].fill(4) + hosts[1].fill(6)
    for host, gate in zip(hosts, gates, strict=True):
        host.routes["/p/0"] = gate
    make_product(urls=urls, interval_seconds=1)
    api.set_cap(8)
    process = installation.start("run_cron")
    for gate in gates:
        gate.wait()
    assert len({host.worker_id for host in Host.objects.filter(worker__is_celery=True)}) == 2
    for gate in gates:
        gate.open()
    done = installation.finish(process)
    assert (done.returncode, done.stderr) == (0, "")
    assert recorded() == urls[:8]
    assert min(gaps(hosts[0].hits()) + gaps(hosts[1].hits())) >= 1


def test_killing_a_worker_and_restarting_redis_lose_nothing(make_product, site, installation, broker, workers):
    urls, gate = site.fill(6), Gate()
    site.routes["/p/2"] = in_turn(gate, html())
    make_product(urls=urls)
    process = installation.start("run_cron")
    gate.wait()
    holder = Host.objects.get().worker
    assert holder.is_celery
    os.kill(int(holder.name.rpartition(":")[2]), signal.SIGKILL)
    broker.kill()
    broker.start()
    Worker.objects.filter(pk=holder.pk).update(alive_until=0)
    gate.open()
    assert installation.finish(process).returncode == 0
    assert recorded() == urls


def test_a_worker_that_is_told_to_stop_lets_go_and_the_other_carries_on(make_product, site, installation, workers):
    urls = site.fill(8)
    make_product(urls=urls, interval_seconds=1)
    process = installation.start("run_cron")
    eventually(recorded)
    workers[0].terminate()
    assert installation.finish(workers[0]).returncode == 0
    assert installation.finish(process).returncode == 0
    assert recorded() == [site.url(hit.path) for hit in site.hits()] == urls


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_a_warm_shutdown_does_not_wait_for_the_crawl(make_product, site, installation, broker, tmp_path, start_method):
    (tmp_path / "celeryconfig.py").write_text(f"worker_pool_start_method = {start_method!r}")
    worker = installation.start_celery("only", CELERY_CONFIG_MODULE="celeryconfig", PYTHONPATH=str(tmp_path))
    eventually(broker.listeners, 90)
    start_run(make_product(urls=site.fill(300), interval_seconds=1))
    Celery(broker=broker.url, set_as_current=False).send_task(TASK_NAME, queue="knugi")
    eventually(recorded, 90)
    child = int(Worker.objects.get().name.rpartition(":")[2])
    assert ("spawn_main" in subprocess.getoutput(f"ps -ww -o args= -p {child}")) == (start_method == "spawn")
    worker.terminate()
    assert installation.finish(worker).returncode == 0
    assert Run.objects.get().is_live and not Worker.objects.exists()
    assert not list(installation.data_dir.glob("*.stop"))


def test_deleting_a_product_under_the_workers_leaves_nothing_and_spares_the_others(
    make_product, sites, installation, workers
):
    hosts, gates = [sites(1), sites(2)], [Gate(), Gate()]
    doomed = make_product("doomed", hosts[0].fill(30) + hosts[1].fill(30), interval_seconds=1)
    for host, gate in zip(hosts, gates, strict=True):
        host.routes["/p/1"] = gate
    kept = hosts[0].fill(2, "/kept/")
    make_product("kept", kept)
    process = installation.start("run_cron")
    for gate in gates:
        gate.wait()
    assert Host.objects.filter(worker__is_celery=True).count() == 2
    delete_product(doomed)
    for gate in gates:
        gate.open()
    done = installation.finish(process)
    assert (done.returncode, done.stderr) == (0, "")
    assert installation.run("run_cron").returncode == 0  # which clears the rows away, if the first has not

    assert [product.name for product in Product.objects.all()] == ["kept"]
    assert (recorded(), Facts.objects.count()) == (kept, 2)
    assert len(hosts[1].hits()) < 5
    for worker in workers:
        worker.terminate()
        assert "Traceback" not in installation.finish(worker).stderr


def test_serve_hands_crawl_now_to_the_workers(make_product, site, installation, workers):
    urls, gate = site.fill(2), Gate()
    site.routes["/p/0"] = gate
    product = make_product(urls=urls)
    installation.start("serve", "--bind", f"127.0.0.1:{free_port()}")
    start_run(product)
    gate.wait()
    assert Host.objects.get().worker.is_celery
    gate.open()
    eventually(lambda: Run.objects.get().state == "succeeded")


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda broker: broker.kill(), "The broker is down"),
        (lambda broker: broker.process.send_signal(signal.SIGSTOP), "The broker is down"),
        (lambda broker: None, "No Celery worker answers"),
    ],
    ids=["dead broker", "frozen broker", "no worker"],
)
def test_without_celery_it_says_so_and_gets_the_work_done(make_product, site, installation, broker, harm, words):
    urls = site.fill(3)
    make_product(urls=urls)
    harm(broker)
    done = installation.run("run_cron")
    assert done.returncode == 0 and words in done.stderr
    assert words in say(SystemStatus.load().broker_trouble)
    assert words in str(Run.objects.get().lines.get())
    assert recorded() == urls


def test_the_warning_goes_when_workers_answer_again(make_product, site, installation, workers):
    SystemStatus.note(broker_trouble=["No Celery worker answers", {}])
    make_product(urls=site.fill(1))
    assert installation.run("run_cron").returncode == 0
    assert SystemStatus.load().broker_trouble is None


def test_crawl_says_once_that_the_broker_is_down(make_product, site, installation, broker):
    make_product(urls=site.fill(1))
    broker.kill()
    assert installation.run("crawl", "shop").stderr.count("The broker is down") == 1


def test_a_spot_check_is_followed_up_within_its_budget(make_product, site, installation, broker):
    api.crawl(make_product(urls=site.fill(12), days="none", spot_checks=True))
    installation.start_celery("first")
    eventually(lambda: broker.listeners() == 1, 90)
    site.routes |= dict.fromkeys(site.routes, html(head='<meta name="robots" content="noindex">'))
    site.log.clear()
    assert installation.start("run_cron").wait(90) == 0
    run = Run.objects.get(trigger="spot")
    assert (run.state, run.done, run.requests) == ("succeeded", 8, len(site.log))


def test_a_worker_renders(make_product, site, installation, broker):
    need(chromium_paths(), "Chromium")
    worker = installation.start_celery("first")
    eventually(lambda: broker.listeners() == 1, 90)
    make_product(urls=drawn(site, ["/a"]), render="auto")
    data, gate = site.routes["/api/a"], Gate()
    site.routes["/api/a"] = lambda request: gate(request) and data
    process = installation.start("run_cron")
    gate.wait()
    assert any(b"--type=renderer" in command_of(pid) for pid in descendants(worker.pid))
    gate.open()
    assert installation.finish(process).returncode == 0
    assert Result.objects.get().page.title == "Title of /a"
