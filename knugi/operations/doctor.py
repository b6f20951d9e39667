"""What may be wrong with an installation, each with its remedy."""

import os
import shutil
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from knugi.config import is_open_to_others
from knugi.crontab import table
from knugi.db.clock import Clock
from knugi.db.lock_holder import LOCK_REMEDY, can_lock, why_locked
from knugi.failures import describe
from knugi.hosts.client import configured_proxy
from knugi.messages import Refusal
from knugi.models import Pass, Product, SystemStatus, Task, Worker
from knugi.models.alerts import Delivery
from knugi.net import tunnel
from knugi.net.fetch import Deadline, Failure
from knugi.net.proxy import Proxy
from knugi.rendering.installation import WITH_BROWSER_CHECK
from knugi.rendering.renderer import Started, try_browser

OK, WARN, FAIL = "ok", "warn", "FAIL"

_LONGEST_SILENCE = timedelta(hours=2)
_LEAST_FREE_MB = 500
_BROKER_SECONDS = 2
_LOCK_SECONDS = 10
_PROXY_SECONDS = 5


class Verdict(NamedTuple):
    level: str
    found: str
    remedy: str = ""


def examine() -> Iterator[tuple[str, Verdict]]:
    """Checks that rest on one that failed are left out."""
    yield "data folder", _data_folder()
    yield "database", (database := _database())
    if database.level == OK:
        yield "migrations", (database := _migrations())
    if database.level == OK and connection.vendor == "sqlite":
        yield "write lock", _write_lock()
    if proxy := configured_proxy():
        yield "proxy", _proxy(proxy)
    yield "broker", (broker := _broker())
    if settings.KNUGI_BROKER_URL and broker.level == OK:
        yield "celery", _celery()
    if database.level == OK:
        last = Pass.objects.order_by("started_at").last()
        yield "workers", _workers()
        yield "crontab", _crontab(last)
        yield "last pass", _last_pass(last)
        yield "alerts", _alerts()
        if Product.objects.kept().exclude(render=Product.Render.OFF).exists():
            yield "rendering", _browser(FAIL, "pages are read as sent")
        elif Product.objects.kept().filter(WITH_BROWSER_CHECK).exists():
            yield "browser", _browser(WARN, "blank pages, lost styles and redirects by script go unchecked")


def _data_folder() -> Verdict:
    folder = settings.DATA_DIR
    closed = [path for path in (folder, *folder.iterdir()) if path.exists() and not os.access(path, os.R_OK | os.W_OK)]
    if closed:
        return Verdict(FAIL, f"{closed[0]} cannot be written", "Give it to the user that Knugi runs as (chown).")
    free = shutil.disk_usage(folder).free // 2**20
    if free < _LEAST_FREE_MB:
        return Verdict(FAIL, f"only {free} MB are free for {folder}", "Free some space, or add a delete job.")
    if is_open_to_others(folder):
        return Verdict(WARN, f"other users can open {folder}", "Give Knugi a folder of its own, with chmod 700.")
    return Verdict(OK, f"{folder}, {free:,} MB free")


def _database() -> Verdict:
    try:
        connection.introspection.table_names()
    except DatabaseError as error:
        remedy = "Check KNUGI_DATABASE_URL and that the server runs. Restore a damaged file from a backup."
        return Verdict(FAIL, describe(error), remedy)
    return Verdict(OK, f"{connection.display_name}, {connection.settings_dict['NAME']}")


def _migrations() -> Verdict:
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    if missing := executor.migration_plan(graph.leaf_nodes()):
        return Verdict(FAIL, f"{len(missing)} are not applied", "Run the setup command.")
    if any(key[0] == "knugi" and key not in graph.nodes for key in executor.loader.applied_migrations):
        return Verdict(FAIL, "the database is from a later version of Knugi", "Upgrade Knugi on this machine.")
    return Verdict(OK, "all applied")


def _write_lock() -> Verdict:
    """PostgreSQL takes its lock from a frozen process by itself."""
    try:
        if not can_lock(_LOCK_SECONDS):
            return Verdict(FAIL, why_locked(), LOCK_REMEDY)
    except DatabaseError as error:
        return Verdict(FAIL, describe(error), "Check that the database's file can be written.")
    return Verdict(OK, "it can be had")


def _proxy(proxy: Proxy) -> Verdict:
    try:
        tunnel.check_login(proxy, Deadline(_PROXY_SECONDS))
    except Failure as failure:
        remedy = "Start the proxy, or correct KNUGI_PROXY_URL."
        return Verdict(FAIL, f"{proxy.host}:{proxy.port} cannot be used. {failure.detail}", remedy)
    return Verdict(OK, f"{proxy.host}:{proxy.port} answers")


def _broker() -> Verdict:
    if not settings.KNUGI_BROKER_URL:
        return Verdict(OK, "none is set, so threads do the crawling")
    from kombu.exceptions import OperationalError

    try:
        with _broker_connection() as broker:
            broker.ensure_connection(max_retries=0)
    except OperationalError as error:
        return Verdict(FAIL, f"it does not answer: {error}", "Start Redis, or correct KNUGI_BROKER_URL.")
    return Verdict(OK, "it answers")


def _celery() -> Verdict:
    from knugi.workers.broker import app

    with _broker_connection() as broker:
        answers = app.control.ping(timeout=_BROKER_SECONDS, connection=broker)
    if not answers:
        return Verdict(FAIL, "no worker answers", "Start one: celery -A knugi worker")
    return Verdict(OK, f"workers that answer: {len(answers)}")


def _broker_connection() -> Any:
    from knugi.workers.broker import app

    impatient = {"socket_timeout": _BROKER_SECONDS, "socket_connect_timeout": _BROKER_SECONDS, "max_retries": 0}
    return app.connection_for_write(transport_options=impatient)


def _workers() -> Verdict:
    alive, live = Worker.objects.filter(alive_until__gt=Clock().now()).count(), Task.objects.live().count()
    if live and not alive:
        return Verdict(WARN, f"none is running, and tasks wait: {live}", "Start serve, or wait for the next pass.")
    return Verdict(OK, f"processes at work: {alive}, live tasks: {live}")


def _crontab(last: Pass | None) -> Verdict:
    remedy = "Run cron install, or start serve with --cron."
    try:
        entries = [entry for entry in table.installed() if not entry.jobs_only]
        problem = "this user's crontab has no line for this installation"
    except Refusal as refusal:
        entries, problem = [], str(refusal)
    if not entries:
        if not (last and _is_recent(last)):
            return Verdict(FAIL, problem, remedy)
        if last.by_serve:
            return Verdict(OK, "not needed, since serve makes the passes")
        return Verdict(WARN, problem, f"Ignore this if another user or machine makes the passes. Otherwise: {remedy}")
    if len(entries) > 1:
        return Verdict(WARN, f"{len(entries)} lines make passes, and each spends the cap", "Run cron install.")
    if not table.is_current(entries[0]):
        remedy = "If the settings here are the right ones, run cron install."
        return Verdict(WARN, "the line has other paths or settings than this command", remedy)
    return Verdict(OK, "the hourly line is installed")


def _is_recent(last: Pass) -> bool:
    return timezone.now() - last.started_at < _LONGEST_SILENCE


def _last_pass(last: Pass | None) -> Verdict:
    remedy = f"Check that cron is running, and read {settings.DATA_DIR / 'cron.log'}."
    if last is None:
        return Verdict(WARN, "there has been none yet", f"Wait for the full hour. If none comes: {remedy}")
    found = f"{timezone.localtime(last.started_at):%Y-%m-%d %H:%M %Z}"
    return Verdict(OK, found) if _is_recent(last) else Verdict(FAIL, f"none since {found}", remedy)


def _browser(level: str, loss: str) -> Verdict:
    """Without one, the verdict has this `level`."""
    found = try_browser()
    if not isinstance(found, Started):
        return Verdict(level, loss, str(found))
    if not found.has_sandbox:
        remedy = "Allow user namespaces on this machine, or in its container."
        return Verdict(WARN, f"{found.path} starts as the user nobody, but without its sandbox", remedy)
    return Verdict(OK, f"{found.path} starts")


def _alerts() -> Verdict:
    if failures := SystemStatus.load().alert_failures:
        return Verdict(FAIL, f"the last round failed for {'; '.join(failures)}", "The server's log has the details.")
    remedy = "Mend or remove the channel: see alerts list, alerts test and alerts resend."
    troubled = Delivery.objects.kept().troubled().defer("content").order_by("id")
    if stuck := troubled.exclude(due_at=None).first():
        since = timezone.localtime(stuck.created_at)
        return Verdict(FAIL, f"messages have waited since {since:%Y-%m-%d %H:%M %Z}. {stuck.error_text}", remedy)
    if worst := min(troubled, key=lambda each: each.has_reached_some or each.is_unconfirmed, default=None):
        level = WARN if worst.has_reached_some or worst.is_unconfirmed else FAIL
        return Verdict(level, f"a message of {worst.channel or 'the superusers'} failed. {worst.error_text}", remedy)
    return Verdict(OK, "no message is stuck")
