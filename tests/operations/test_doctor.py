import os
import shutil
import sys
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from knugi.crontab import table
from knugi.messages import Message
from knugi.models import Pass, Task
from knugi.models.alerts import Delivery
from knugi.operations import doctor
from knugi.operations.doctor import examine
from tests.support.installation import eventually, free_port
from tests.support.needs import need
from tests.support.redis import Redis


def complaints():
    found = {name: verdict for name, verdict in examine() if verdict.level != "ok"}
    assert all(verdict.remedy for verdict in found.values())
    return {name: verdict.level for name, verdict in found.items()}


def test_each_fault_is_found_and_a_sound_installation_has_none(db, settings):
    assert complaints() == {"crontab": "FAIL", "last pass": "warn"}
    table.install()
    Pass.objects.create(cap=500)
    assert complaints() == {}
    call_command("doctor")

    Pass.objects.update(started_at=timezone.now() - timedelta(hours=3))
    Task.objects.create(kind="export")
    Delivery.objects.create(content=[], due_at=timezone.now(), error=Message("It is down.").dump())
    settings.CRON_ENVIRONMENT = {"KNUGI_THREADS": "2"}
    assert complaints() == {"last pass": "FAIL", "workers": "warn", "alerts": "FAIL", "crontab": "warn"}


def test_passes_by_serve_need_no_crontab(db):
    Pass.objects.create(cap=500, by_serve=True)
    assert complaints() == {}


def test_missing_migrations_a_dead_database_and_a_dead_broker_fail_without_a_password_shown(standalone):
    assert "FAIL  migrations" in standalone.run("doctor").stdout
    nobody = f"user:s3cret@127.0.0.1:{free_port()}"
    done = standalone.run("doctor", KNUGI_DATABASE_URL=f"postgres://{nobody}/x", KNUGI_BROKER_URL=f"redis://{nobody}/0")
    assert (done.returncode, done.stderr) == (1, "CommandError: These checks failed: database, broker.\n")
    assert "s3cret" not in done.stdout


def test_celery_workers_are_asked(installation):
    need(shutil.which("redis-server"), "Redis")
    with Redis() as broker:
        installation.env["KNUGI_BROKER_URL"] = broker.url
        assert "ok    broker: it answers\nFAIL  celery" in installation.run("doctor").stdout
        installation.spawn(sys.executable, "-m", "celery", "-A", "knugi", "worker", "-c", "1", "--without-mingle")
        eventually(broker.listeners)
        assert "ok    celery: workers that answer: 1" in installation.run("doctor").stdout


_TAKE_THE_LOCK_AND_FREEZE = """
import os, signal, sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.execute("BEGIN IMMEDIATE")
os.kill(os.getpid(), signal.SIGSTOP)
"""


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL frees its lock by itself")
def test_a_process_that_froze_with_the_write_lock_is_named_with_the_remedy(installation, monkeypatch):
    monkeypatch.setattr(doctor, "_LOCK_SECONDS", 0)
    frozen = installation.spawn(sys.executable, "-c", _TAKE_THE_LOCK_AND_FREEZE, connection.settings_dict["NAME"])
    os.waitpid(frozen.pid, os.WUNTRACED)
    holder = f"process {frozen.pid}" if sys.platform == "linux" else "another process"
    verdict = dict(examine())["write lock"]
    assert (verdict.level, verdict.found) == ("FAIL", f"{holder} keeps the database locked, so nothing can be saved")

    connection.cursor().execute("PRAGMA busy_timeout = 0")
    with pytest.raises(CommandError, match=f"{holder} keeps the database locked.*kill -CONT"):
        call_command("product", "add", "shop")
    connection.close()
    installation.kill(frozen)
    assert dict(examine())["write lock"].level == "ok"
