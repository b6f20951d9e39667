"""What the console and the commands say of a run is true."""

import json
from datetime import datetime

import pytest
import time_machine
from django.core.management import call_command
from playwright.sync_api import expect

from knugi import api
from knugi.console_links import admin_url
from knugi.crawl.runs import start_run
from knugi.models import Run, Task, Worker
from knugi.onboarding import add_site
from knugi.products import delete_product
from knugi.tasks.heartbeat import Heartbeat
from knugi.workers.foreground import run_now
from tests.support.sites import text


@pytest.mark.parametrize(("pages_up", "words"), [(0, "Nothing crawled"), (1, "Partly crawled")])
def test_a_run_that_met_a_down_host_is_never_called_a_success(boss, make_product, sites, capsys, pages_up, words):
    down = sites(2)
    down.routes["/robots.txt"] = text("Maintenance", 503)
    product = make_product(urls=down.fill(2) + sites(1).fill(pages_up))
    job = api.create_job("nightly", "", "crawl", product=product)
    call_command("sched", "run", "nightly")
    call_command("sched", "history", "nightly")
    call_command("sched", "list")
    printed, run = capsys.readouterr().out, Run.objects.get()
    assert printed.replace("_", " ").count(words.lower()) == 3 and "succeeded" not in printed

    with_reason = [
        admin_url("knugi_run_change", run.pk),
        admin_url("knugi_run_changelist", outcome=run.outcome),
        admin_url("knugi_task_change", run.pk),
        admin_url("knugi_task_changelist", outcome=run.outcome),
        admin_url("knugi_job_change", job.pk),
        admin_url("product", product.pk),
    ]
    for url in [*with_reason, admin_url("knugi_job_changelist")]:
        page = boss.get(url).text
        assert f">{words}</span>" in page and ">Succeeded</span>" not in page, url
        assert url not in with_reason or "It shows “503: Maintenance”." in page, url
    assert "Nothing matches" in boss.get(admin_url("knugi_run_changelist", outcome="succeeded")).text

    call_command("sched", "history", "nightly", "--json")
    (record,) = json.loads(capsys.readouterr().out)
    assert (record["state"], record["outcome"]) == ("succeeded", words.lower().replace(" ", "_"))


@pytest.mark.parametrize(
    ("days", "enabled", "rest"),
    [
        ("all", True, "Automatic runs take the others from 2030-03-10 13:00 JST."),
        ("15", True, "Automatic runs take the others from 2030-03-10 13:00 JST."),
        ("15", False, "The others wait for another run"),
    ],
)
@time_machine.travel(datetime.fromisoformat("2030-03-10T12:20+09:00"))
@pytest.mark.django_db(transaction=True)
def test_a_first_crawl_says_that_the_cap_cut_it_and_when_the_rest_comes(client, admin_user, site, days, enabled, rest):
    client.force_login(admin_user)
    site.routes["/sitemap.txt"] = text("\n".join(site.fill(12)))
    api.set_cap(4)
    product, task = add_site("shop", site.url("/sitemap.txt"), days, enabled=enabled)
    run_now(lambda: task)
    assert f"The cap limits this run to 4 of 12 pages. {rest}" in client.get(admin_url("product", product.pk)).text


def test_a_run_that_the_limit_does_not_cut_has_no_note(make_product, site):
    assert start_run(make_product(urls=site.fill(4)), limit=4).notes == []


def test_a_run_that_waits_says_why(boss, make_product, site):
    def progress(run):
        return boss.get(admin_url("task_progress", run.pk)).json()["html"]

    product = make_product(urls=site.fill(3))
    long, short = start_run(product), start_run(product, limit=1)
    Heartbeat()
    assert "Another run goes first on 127.0.0.1" in progress(long)
    assert "It starts as soon as" in progress(short)
    Task.objects.update(state="running")
    Worker.objects.update(alive_until=0)
    assert "No Knugi process is at work." in progress(short)


def test_an_open_page_follows_its_run_from_waiting_to_being_deleted(console, admin_user, make_product, site):
    run = start_run(make_product(urls=site.fill(3)))
    Heartbeat()
    console.log_in(admin_user)
    content = console.open(admin_url("knugi_run_change", run.pk)).locator("#content")
    expect(content).to_contain_text("It starts as soon as")
    Task.objects.update(state="running")
    expect(content).to_contain_text("Running", timeout=20_000)
    expect(content).not_to_contain_text("It starts as soon as")
    delete_product(run.product)
    expect(content).to_contain_text("Its product was deleted", timeout=20_000)
    expect(content).not_to_contain_text("Running")
    expect(content.get_by_role("button", name="Cancel")).to_have_count(0)
