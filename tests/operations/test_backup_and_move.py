import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from tests.support.installation import Installation, eventually
from tests.support.needs import need
from tests.support.postgres import Postgres, postgres_folder

FILL = """
from datetime import UTC, datetime
from knugi.alerts.channels import add_channel
from knugi.crawl.deploy_hook import issue_token
shop = add_product("店 'a'\\\\b", days="1,15", interval_seconds=0, retries=0)
add_urls(shop, {urls!r})
add_channel(shop, "webhook", {urls!r}[0]), issue_token(shop), shop.members.add(User.objects.get())
crawl(shop)
Page.objects.update(lastmod=datetime(2030, 1, 2, 3, 4, 5, 678901, UTC), title="tab\\t line\\n \\\\N 😀")
add_product("deleted").delete()
"""
EVERY_ROW = """
import json
from django.apps import apps
models = [model for model in apps.get_models(include_auto_created=True) if model._meta.managed]
rows = {model._meta.db_table: list(model._base_manager.order_by("pk").values()) for model in models}
print(json.dumps(rows, default=repr))
"""
WRITER = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1])
for number in range(1_000_000):
    with database:
        for half in "ab":
            database.execute("INSERT INTO workers (name, is_celery, alive_until) VALUES (?, 0, 0)", [half * 200])
"""


def shell(knugi, code, **env):
    done = knugi.run("shell", "-v0", "-c", code, **env)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def new_folder(tmp_path_factory):
    """A data folder as `setup` leaves it."""
    with Installation(tmp_path_factory.mktemp("new"), database="") as installation:
        assert installation.run("setup").returncode == 0
    return installation.data_dir


@pytest.fixture
def used(standalone, new_folder, site):
    shutil.copytree(new_folder, standalone.data_dir)
    shell(standalone, FILL.format(urls=[*site.fill(3), site.url("/日本語")]))
    return standalone


def count_workers(path):
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return database.execute("SELECT count(*) FROM workers").fetchone()[0]


def test_a_backup_of_a_busy_database_is_whole_and_restores_as_documented(used, as_documented, tmp_path):
    live = used.data_dir / "knugi.sqlite3"
    before = json.loads(shell(used, EVERY_ROW))
    writer = used.spawn(sys.executable, "-c", WRITER, live)
    eventually(lambda: count_workers(live))
    backup = Path(used.run("backup", f"{tmp_path}/my backups/").stdout.strip())
    assert writer.poll() is None
    used.kill(writer)  # which leaves a -wal file behind

    assert list(backup.parent.iterdir()) == [backup]
    assert backup.stat().st_mode & 0o777 == 0o600
    assert count_workers(backup) % 2 == 0
    assert as_documented("Restore", BACKUP=str(backup)).returncode == 0
    assert count_workers(live) == count_workers(backup) > 0
    assert json.loads(shell(used, EVERY_ROW)) | {"workers": []} == before


def test_a_backup_that_fails_replaces_nothing(standalone, new_folder, tmp_path):
    earlier, notes = tmp_path / "out" / "earlier.sqlite3", tmp_path / "notes.txt"
    notes.write_text("mine")
    assert "Run the setup command" in standalone.run("backup", earlier).stderr
    shutil.copytree(new_folder, standalone.data_dir, dirs_exist_ok=True)
    assert "is the live database" in standalone.run("backup", standalone.data_dir / "knugi.sqlite3").stderr
    assert "is no backup" in standalone.run("backup", notes).stderr
    assert notes.read_text() == "mine"

    assert standalone.run("backup", earlier).returncode == 0
    whole = earlier.read_bytes()
    script = 'ulimit -f 200 && exec "$@"'  # as good as a full disk
    cramped = standalone.finish(
        standalone.spawn("sh", "-c", script, "sh", sys.executable, "manage.py", "backup", earlier)
    )
    assert (cramped.returncode, "No backup was written" in cramped.stderr) == (1, True)
    assert list(earlier.parent.iterdir()) == [earlier]
    assert earlier.read_bytes() == whole


def test_the_command_for_the_other_database_says_what_to_do(db):
    command, advice = {
        "sqlite": (("move_from_sqlite", "file"), "Set KNUGI_DATABASE_URL"),
        "postgresql": (("backup",), "pg_dump"),
    }[connection.vendor]
    with pytest.raises(CommandError, match=advice):
        call_command(*command)


def test_moving_to_postgresql_as_documented_keeps_every_row(used, as_documented, tmp_path):
    need(postgres_folder(), "PostgreSQL")
    before = json.loads(shell(used, EVERY_ROW))
    assert all(before[table] for table in ("crawl_results", "facts", "findings", "alert_deliveries", "auth_user"))
    with Postgres() as server:
        there = {"KNUGI_DATABASE_URL": server.url}
        assert "cannot be read" in used.run("move_from_sqlite", tmp_path / "typo", **there).stderr
        moved = as_documented("Moving to PostgreSQL", URL=server.url)
        assert moved.returncode == 0, moved.stderr
        assert json.loads(shell(used, EVERY_ROW, **there)) == before

        del used.env["KNUGI_DATABASE_URL"]
        assert shell(used, "print(add_product('new').pk, crawl(1).done)") == "3 4\n"
        assert "database: PostgreSQL" in used.run("doctor").stdout
        assert "already in use" in used.run("move_from_sqlite", used.data_dir / "knugi.sqlite3").stderr
