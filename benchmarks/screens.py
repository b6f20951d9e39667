"""The console of a large installation, under `serve`."""

import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median
from typing import NamedTuple

import requests

from benchmarks.harness import Knugi, report
from benchmarks.large import MILLION, large
from tests.support.installation import eventually, free_port
from tests.support.postgres import Postgres

_FORECAST = "schedule/forecast/?product_id=50"
_PASSWORD = "only-for-benchmarks"

_SCREENS = (
    *("", "inbox/", "inbox/?tray=open", "schedule/?product_id=50"),
    *(f"{name}/?product_id=50" for name in ("import", "source", "alerts")),
    *(f"knugi/{name}/" for name in ("product", "page", "run", "result", "finding", "change", "task", "job")),
    *(f"knugi/{name}/?product_id=50" for name in ("page", "run", "result", "finding")),
    *(f"knugi/product/50/{name}/" for name in ("overview", "coverage", "change", "history", "delete")),
    *(f"knugi/{name}/50/change/" for name in ("run", "task")),
    *(f"knugi/{name}/500000/change/" for name in ("page", "result")),
    *("knugi/finding/?tray=new", "knugi/page/?answer=5xx", "knugi/result/?answer=5xx"),
    *("knugi/change/?product_id=50", "knugi/page/?p=2000", "knugi/result/?p=2000", "knugi/page/?product_id=50&o=-4"),
    *("knugi/product/add/", "knugi/job/add/", "knugi/run/now/", "knugi/appsettings/1/change/", "auth/user/1/change/"),
)

# They are in 1 page, in 4,000 and 49,000 that are scattered, in 11,000 and 111,000 that lie together, and in all.
_TERMS = ("495123", "123", "45", "/p/99", "/p/1", "page")
_SEARCHES = (
    *(f"knugi/{name}/?q={term}" for name in ("page", "result", "finding", "change") for term in _TERMS),
    *(f"knugi/{name}/?{narrower}&q=123" for name in ("page", "result") for narrower in ("product_id=50", "answer=2xx")),
)
_ADD_MEMBER = f"""
from django.contrib.auth.models import Group, User
member = User.objects.create_user("member", password="{_PASSWORD}", is_staff=True)
member.groups.set(Group.objects.filter(name="Editor"))
member.products.set(Product.objects.filter(pk__gt=10))
"""
_FOR_SUPERUSERS = ("schedule/", "auth/", "knugi/appsettings/", "knugi/product/50/delete/")
# As autovacuum does within minutes of a move.
_VACUUM = "from django.db import connection; connection.cursor().execute('VACUUM ANALYZE')"
_OWN_HOSTS = """
from django.db.models import F
from django.utils import timezone
for product in Product.objects.all():
    hosts = [Host.objects.get_or_create(name=f"{{n}}.site{{product.pk}}.invalid")[0] for n in range({count})]
    for n, host in enumerate(hosts):
        product.pages.alias(n=F("id") % {count}).filter(n=n).update(host=host, lastmod=timezone.now())
Result.objects.update(elapsed_ms=300)
"""
_DAILY = f"'{list(range(1, 32))}'"
_VARIED = f"""CASE id % 10
    WHEN 0 THEN {_DAILY} WHEN 1 THEN '[1, 15]' WHEN 2 THEN '[1, 11, 21]'
    WHEN 3 THEN json_array(id % 7 + 1, id % 7 + 8, id % 7 + 15, id % 7 + 22)
    WHEN 4 THEN json_array(id % 14 + 1, id % 14 + 15) ELSE json_array(id % 28 + 1)
END"""


class _Setup(NamedTuple):
    days: str
    interval: int = 1
    order: str = "id"
    incremental: bool = False
    cap: int = 500
    hosts: int = 1


_SETUPS = {
    "varied days": _Setup(_VARIED),
    "varied days, incremental": _Setup(_VARIED, incremental=True),
    "varied days, fair shares": _Setup(_VARIED, order="fair"),
    "all daily": _Setup(_DAILY),
    "all daily, fair shares": _Setup(_DAILY, order="fair"),
    "all daily, interval 30 s": _Setup(_DAILY, 30),
    "all daily, interval 30 s, cap 50,000": _Setup(_DAILY, 30, cap=50_000),
    "all daily, interval 30 s, fair shares, 8 hosts each": _Setup(_DAILY, 30, "fair", hosts=8),
}


class _Answer(NamedTuple):
    ms: float
    text: str


_Visit = Callable[..., _Answer]


@contextmanager
def _logged_in(knugi: Knugi, username: str = "admin") -> Iterator[_Visit]:
    """Starts the server. The function visits a screen, or posts a form to it."""
    bind, browser = f"127.0.0.1:{free_port()}", requests.Session()
    browser.trust_env = False

    def visit(path: str, **form: str) -> _Answer:
        data = form and form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        method = "POST" if form else "GET"
        answer = browser.request(method, f"http://{bind}/admin/{path}", data=data, allow_redirects=False)
        if answer.status_code != (302 if form else 200):
            raise SystemExit(f"{path} answered {answer.status_code}")
        return _Answer(answer.elapsed.total_seconds() * 1000, answer.text)

    command = [sys.executable, "manage.py", "serve", "--bind", bind]
    with browser, subprocess.Popen(command, env=knugi.env, stderr=subprocess.PIPE, text=True) as server:
        try:
            eventually(lambda: server.stderr and bind in server.stderr.readline())
            visit("login/")
            visit("login/", username=username, password=_PASSWORD)
            yield visit
        finally:
            server.terminate()


def console(options: Namespace) -> None:
    with (
        large(MILLION, MILLION, KNUGI_ADMIN_PASSWORD=_PASSWORD) as knugi,
        Postgres() as database,
        Knugi(KNUGI_TIME_ZONE=knugi.env["KNUGI_TIME_ZONE"]) as moved,
    ):
        knugi.output("shell", "-v0", "-c", _ADD_MEMBER)
        knugi.sql("UPDATE pages SET url = 'https://shop.invalid/p/' || (id - 1)")  # or a term might be in the port
        moved.env["KNUGI_DATABASE_URL"] = database.url
        moved.output("move_from_sqlite", knugi.database)
        moved.output("shell", "-v0", "-c", _VACUUM)
        _time_screens("SQLite", knugi, options.rounds)
        _time_screens("PostgreSQL", moved, options.rounds)


def _time_screens(name: str, knugi: Knugi, rounds: int) -> None:
    def tell(who: str, path: str, ms: float) -> None:
        report(f"{name}, {who}, /admin/{path}", f"{ms:.0f} ms", ms < _goal_ms(path))

    with _logged_in(knugi, "member") as visit:
        for path in (*_SCREENS, *_SEARCHES):
            if not path.startswith(_FOR_SUPERUSERS):
                tell("member of 90", path, median(visit(path).ms for _ in range(rounds)))
    with _logged_in(knugi) as visit:
        for path in (*_SCREENS, *_SEARCHES, _FORECAST):
            tell("superuser", path, median(visit(path).ms for _ in range(rounds)))
        tell("superuser", "knugi/product/50/delete/ (POST)", visit("knugi/product/50/delete/", post="yes").ms)


def forecast(options: Namespace) -> None:
    """Its cost follows the passes in which each product takes pages, so the schedules matter more than the size."""
    with large(MILLION, MILLION, KNUGI_ADMIN_PASSWORD=_PASSWORD) as knugi, _logged_in(knugi) as visit:
        hosts = 0
        for name, setup in _SETUPS.items():
            if hosts != setup.hosts:
                knugi.output("shell", "-v0", "-c", _OWN_HOSTS.format(count=(hosts := setup.hosts)))
            knugi.sql(f"UPDATE cron_schedule SET days = {setup.days}, interval_seconds = {setup.interval}")
            knugi.sql(f"UPDATE app_settings SET cron_max_urls_per_run = {setup.cap}, share_order = '{setup.order}'")
            knugi.sql(f"UPDATE products SET incremental = {setup.incremental}")
            ms = median(visit(_FORECAST).ms for _ in range(options.rounds))
            report(f"forecast, {name}", f"{ms:.0f} ms", ms < _goal_ms(_FORECAST))


def _goal_ms(path: str) -> int:
    if path == _FORECAST or ("q=" in path and "product_id=" not in path):
        return 2000
    return 300 if path else 1000  # the dashboard has no path
