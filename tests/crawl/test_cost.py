"""What keeps a crawl quick: few queries for each batch of pages, few batches, and little to load."""

import os
import subprocess
import sys
import threading
import time

import pytest
from django.db import connection
from django.db.models.base import ModelState
from django.test.utils import CaptureQueriesContext

from knugi import api
from knugi.crawl import claiming, crawler
from knugi.crawl.host_turn import HostTurn
from knugi.crawl.runs import start_run
from knugi.db.bulk import new_row
from knugi.models import Finding, Result
from knugi.tasks.heartbeat import Heartbeat
from tests.support.installation import eventually
from tests.support.sites import html


def test_a_batch_of_unchanged_pages_is_recorded_in_few_queries(make_product, site, monkeypatch):
    site.routes = {f"/p/{n}": html(f"Page {n}", body=f'<h1>{n}</h1><a href="/p/0">First</a>') for n in range(8)}
    product = make_product(urls=[site.url(path) for path in site.routes])
    api.crawl(product)
    counts, record = [], crawler.record

    def counted(reports, judgements):
        with CaptureQueriesContext(connection) as queries:
            gone = record(reports, judgements)
        counts.append(sum("SAVEPOINT" not in query["sql"] for query in queries))
        return gone

    monkeypatch.setattr(crawler, "record", counted)
    api.crawl(product)
    assert 0 < max(counts) <= 12


@pytest.mark.parametrize(("interval", "recorded_at_once"), [(30, 0), (0, 1)])
def test_a_page_waits_for_others_only_while_its_host_has_to_wait_anyway(
    make_product, sites, monkeypatch, interval, recorded_at_once
):
    monkeypatch.setattr(crawler, "_GATHERING_SECONDS", 10)
    quick, slow, answer = sites(1), sites(2), threading.Event()
    quick.routes["/"] = html("Quick")
    slow.routes["/"] = lambda request: answer.wait() and html("Slow")
    product = make_product(urls=[quick.url("/"), slow.url("/")])
    start_run(product, interval=interval)
    work = crawler.Crawler(Heartbeat(), 4, threading.Event(), own_only=False)
    try:
        work.step(claim=True)
        eventually(lambda: any(turn.ended for turn in work.turns))
        work._judged_at = time.monotonic()
        work.step(claim=False)
        assert product.results.count() == recorded_at_once
        answer.set()
        eventually(lambda: all(turn.ended for turn in work.turns))
        work.step(claim=False)
        assert product.results.count() == 2
    finally:
        answer.set()
        work.close()


def test_a_turn_fetches_no_further_page_while_its_share_of_html_waits(make_product, site, monkeypatch):
    site.routes = {f"/{n}": html(f"Page {n}", body="<p>Oak</p>" * 100) for n in range(6)}
    monkeypatch.setattr(crawler, "_MOST_HELD_BYTES", len(site.routes["/0"].body) + 1)
    product, batches, record = make_product(urls=[site.url(path) for path in site.routes]), [], crawler.record
    monkeypatch.setattr(crawler, "record", lambda seen, judged: batches.append(len(seen)) or record(seen, judged))
    api.crawl(product)
    assert (sum(batches), max(batches)) == (6, 2)


def test_one_thread_serves_turn_after_turn_and_ends_with_the_crawl(make_product, site, monkeypatch):
    site.routes = {f"/{n}": html(f"Page {n}") for n in range(3)}
    threads, run = [], HostTurn.run
    monkeypatch.setattr(claiming, "PAGES_PER_TURN", 1)
    monkeypatch.setattr(HostTurn, "run", lambda *given: threads.append(threading.current_thread()) or run(*given))
    api.crawl(make_product(urls=[site.url(path) for path in site.routes]))
    assert threads == [threads[0]] * 3
    eventually(lambda: not threads[0].is_alive())


@pytest.mark.parametrize("model", [Finding, Result])
def test_a_quickly_made_row_is_like_any_other_and_shares_nothing(model):
    one, other = new_row(model, page_id=7), new_row(model, page_id=7)
    assert vars(one) | {"_state": None} == vars(model(page_id=7)) | {"_state": None}
    changeable = [name for name, value in vars(one).items() if isinstance(value, list | dict | ModelState)]
    assert len(changeable) == 2
    assert not [name for name in changeable if vars(one)[name] is vars(other)[name]]
    with pytest.raises(TypeError, match="page"):
        new_row(model, page=7)


def test_a_pass_starts_without_the_parser(tmp_path):
    code = (
        "import django, sys; django.setup(); import knugi.management.commands.run_cron;"
        "print({'turbohtml', 'bs4', 'playwright', 'wcwidth'} & set(sys.modules))"
    )
    env = os.environ | {"DJANGO_SETTINGS_MODULE": "knugi.settings", "KNUGI_DATA_DIR": str(tmp_path)}
    assert subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True).stdout == "set()\n"
