"""A large installation: an idle pass, planning, the console, importing and exporting."""

import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median

import requests

from benchmarks.harness import Knugi, report
from benchmarks.large import large
from tests.support.installation import eventually, free_port

MILLION = 1_000_000
_PASSWORD = "only-for-benchmarks"

_PLAN = """
import time
from django.db import transaction
from knugi.crawl.planning import Planner
from knugi.tasks.presence import Presence
for _ in range(21):
    with transaction.atomic():
        arguments, planner = (Pass.objects.create(cap=500), Presence()), Planner(AppSettings.load())
        started = time.perf_counter()
        planner.spend(*arguments)
        print(time.perf_counter() - started)
        assert QueuedPage.objects.count() == 500
        transaction.set_rollback(True)
"""

_SCREENS = (
    *("", "inbox/", "inbox/?tray=open", "schedule/?product_id=50"),
    *(f"{name}/?product_id=50" for name in ("import", "source", "alerts")),
    *(f"knugi/{name}/" for name in ("product", "page", "run", "result", "finding", "change", "task", "job")),
    *(f"knugi/{name}/?product_id=50" for name in ("page", "run", "result", "finding")),
    *(f"knugi/product/50/{name}/" for name in ("overview", "coverage", "change", "history", "delete")),
    *(f"knugi/{name}/50/change/" for name in ("page", "run", "result", "task")),
    *("knugi/finding/?tray=new", "knugi/page/?answer=5xx", "knugi/result/?answer=5xx"),
    *("knugi/page/?product_id=50&q=495123", "knugi/page/?q=495123", "knugi/result/?q=495123"),
)

_OWN_HOSTS = """
from django.utils import timezone
for product in Product.objects.all():
    host = Host.objects.create(name=f"site{product.pk}.invalid")
    product.pages.update(host=host, lastmod=timezone.now())
Result.objects.update(elapsed_ms=300)
"""
_DAILY = f"'{list(range(1, 32))}'"
_VARIED = f"""CASE id % 10
    WHEN 0 THEN {_DAILY} WHEN 1 THEN '[1, 15]' WHEN 2 THEN '[1, 11, 21]'
    WHEN 3 THEN json_array(id % 7 + 1, id % 7 + 8, id % 7 + 15, id % 7 + 22)
    WHEN 4 THEN json_array(id % 14 + 1, id % 14 + 15) ELSE json_array(id % 28 + 1)
END"""
_SCHEDULES = {
    "varied days": (_VARIED, 1, "id", False),
    "varied days, incremental": (_VARIED, 1, "id", True),
    "varied days, fair shares": (_VARIED, 1, "fair", False),
    "all daily": (_DAILY, 1, "id", False),
    "all daily, fair shares": (_DAILY, 1, "fair", False),
    "all daily, interval 30 s": (_DAILY, 30, "id", False),
}


def idle(options: Namespace) -> None:
    with large(MILLION, MILLION) as knugi:
        pairs = [(knugi("config", "cron_max_urls_per_run"), knugi("run_cron")) for _ in range(options.rounds)]
        knugi.expect_results(MILLION)
    bare, whole = (median(cost.seconds for cost in costs) for costs in zip(*pairs, strict=True))
    report("idle pass", f"{whole:.2f} s, which is {whole - bare:.2f} s over bare start-up", whole - bare < 1)


def planning(options: Namespace) -> None:
    costs = []
    for pages in (10_000, MILLION):
        with large(pages, 5 * pages) as knugi:
            knugi.output("config", "cron_max_urls_per_run", 500)
            knugi.sql("UPDATE pages SET checked_at = datetime(checked_at, '-1 day')")
            costs.append(median(map(float, knugi.output("shell", "-v0", "-c", _PLAN).split())))
            whole = median(knugi("run_cron").seconds for _ in range(options.rounds))
        report(f"500 of {pages} pages", f"planned in {costs[-1] * 1000:.0f} ms; the whole pass takes {whole:.2f} s")
    report("planning", f"{costs[1] / costs[0]:.2f} times the cost", costs[1] <= 1.5 * costs[0])


@contextmanager
def _logged_in() -> Iterator[tuple[Knugi, Callable[..., float]]]:
    """A large installation under `serve`, and a function that visits a screen and returns the milliseconds."""
    with large(MILLION, MILLION, KNUGI_ADMIN_PASSWORD=_PASSWORD) as knugi, requests.Session() as browser:
        browser.trust_env = False
        bind = f"127.0.0.1:{free_port()}"

        def visit(path: str, **form: str) -> float:
            data = form and form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}
            method = "POST" if form else "GET"
            answer = browser.request(method, f"http://{bind}/admin/{path}", data=data, allow_redirects=False)
            if answer.status_code != (302 if form else 200):
                raise SystemExit(f"{path} answered {answer.status_code}")
            return answer.elapsed.total_seconds() * 1000

        command = [sys.executable, "manage.py", "serve", "--bind", bind]
        with subprocess.Popen(command, env=knugi.env, stderr=subprocess.PIPE, text=True) as server:
            try:
                eventually(lambda: server.stderr and bind in server.stderr.readline())
                visit("login/")
                visit("login/", username="admin", password=_PASSWORD)
                yield knugi, visit
            finally:
                server.terminate()


def console(options: Namespace) -> None:
    with _logged_in() as (knugi, visit):
        times = {path: median(visit(path) for _ in range(options.rounds)) for path in _SCREENS}
        times["schedule/forecast/"] = _fresh_forecast(knugi, visit, options.rounds)
        times["knugi/product/50/delete/ (POST)"] = visit("knugi/product/50/delete/", post="yes")
    for path, milliseconds in times.items():
        report(f"/admin/{path}", f"{milliseconds:.0f} ms", milliseconds < 300)


def forecast(options: Namespace) -> None:
    """Its cost follows the passes in which each product takes pages, so the schedules matter more than the size."""
    with _logged_in() as (knugi, visit):
        knugi.output("shell", "-v0", "-c", _OWN_HOSTS)
        for name, (days, interval, order, incremental) in _SCHEDULES.items():
            knugi.sql(f"UPDATE cron_schedule SET days = {days}, interval_seconds = {interval}")
            knugi.sql(f"UPDATE app_settings SET cron_max_urls_per_run = 500, share_order = '{order}'")
            knugi.sql(f"UPDATE products SET incremental = {incremental}")
            fresh = _fresh_forecast(knugi, visit, options.rounds)
            again = median(visit("schedule/forecast/?product_id=51") for _ in range(options.rounds))
            report(f"forecast, {name}", f"{fresh:.0f} ms after a change, then {again:.0f} ms", fresh < 300)


def _fresh_forecast(knugi: Knugi, visit: Callable[..., float], rounds: int) -> float:
    """A page is retired before each visit, so that the server has no part of the answer ready."""
    times = []
    for _ in range(rounds):
        knugi.sql("UPDATE pages SET retired = 1 WHERE id = (SELECT MIN(id) FROM pages WHERE NOT retired)")
        times.append(visit("schedule/forecast/?product_id=50"))
    return median(times)


def transfer(options: Namespace) -> None:
    costs = []
    for count in (100_000, MILLION):
        with Knugi() as knugi:
            with (knugi.folder / "urls.txt").open("w") as file:
                file.writelines(f"https://shop.example/items/{number}\n" for number in range(count))
            knugi.output("product", "add", "site")
            costs.append(cost := knugi("import_urls", "site", file.name))
        met = cost.seconds < 10 and cost.megabytes < 200 if count < MILLION else None
        report(f"importing {count} URLs", f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB", met)
    report("importing", f"{costs[1].seconds / costs[0].seconds:.1f} times as long for ten times the URLs")
    for count in (100_000, MILLION):
        with large(count, count) as knugi:
            cost = knugi("export", "results", "--output", knugi.folder / "results.csv")
        report(f"exporting {count} results", f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB")
