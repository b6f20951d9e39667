"""Records what a release stores, as a fixture for the tests here. With the release checked out in CHECKOUT:

    PYTHONPATH=CHECKOUT python tests/upgrades/record.py VERSION

That writes `releases/VERSION/`, which the tests find by themselves:

- `rows.jsonl`: every row of its SQLite database, after `fill.py` has used it;
- `shown.jsonl`: the same as the release showed it to users, in exports and lists;
- `sites.jsonl`: what the sites answered at the end;
- `release.json`: the day of the recording, the tokens, and the hash in the installed cron line.
"""

import io
import json
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import django
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

SITES = ("shop", "staging", "down", "blog", "receiver", "store", "preview", "news")


def stored_rows():
    """Each table's name and columns, and then its rows. JSON columns are unquoted, so that they can be read."""
    models = {model._meta.db_table: model for model in apps.get_models()}
    with connection.cursor() as cursor:
        tables = set(connection.introspection.table_names()) - {"django_session"}
        for table in [*sorted(tables), "sqlite_sequence"]:
            fields = models[table]._meta.local_fields if table in models else []
            holds_json = {field.column for field in fields if field.get_internal_type() == "JSONField"}
            rows = cursor.execute(f'SELECT * FROM "{table}"').fetchall()
            columns = [column[0] for column in cursor.description]
            yield {"table": table, "columns": columns}
            for row in rows:
                cells = zip(columns, row, strict=True)
                yield [json.loads(value) if name in holds_json and value else value for name, value in cells]


def answers(sites):
    for name, site in sites.items():
        yield {"table": name, "origin": site.origin, "columns": ["path", "status", "headers", "body"]}
        for path, answer in site.routes.items():
            yield [path, answer.status, answer.headers, answer.body.decode()]


def write_lines(path, lines):
    text = "".join(json.dumps(line, ensure_ascii=False, default=_as_json) + "\n" for line in lines)
    path.write_text(text.replace(str(settings.DATA_DIR), "$KNUGI_DATA_DIR"), "utf-8")


def _as_json(value):
    return {"$bytes": value.hex()} if isinstance(value, bytes) else str(value)


def record(version):
    from fill import fill
    from listings import listings

    from knugi.crontab.table import Table
    from tests.support.sites import Site

    folder = Path(__file__).parent / "releases" / version
    folder.mkdir(parents=True, exist_ok=True)
    day = timezone.localdate()
    call_command("setup", stdout=io.StringIO())
    with ExitStack() as stack:
        sites = {name: stack.enter_context(Site(number)) for number, name in enumerate(SITES, 1)}
        kept = fill(**sites)
    assert timezone.localdate() == day, "Midnight has passed. Record again."

    write_lines(folder / "rows.jsonl", stored_rows())
    write_lines(folder / "sites.jsonl", answers(sites))
    shown = listings().items()
    write_lines(folder / "shown.jsonl", (line for name, rows in shown for line in _as_table(name, rows)))
    table = Table()
    table.add_jobs()  # to its own list only
    cron_hash = table.crontab_lines[0].split(" crontab run ")[1].split()[0]
    write_lines(folder / "release.json", [{"day": day, "cron_hash": cron_hash, **kept}])


def _as_table(name, rows):
    columns = list({column: None for row in rows for column in row})
    return [{"table": name, "columns": columns}, *([row.get(column) for column in columns] for row in rows)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data_dir:
        os.environ |= {
            "DJANGO_SETTINGS_MODULE": "knugi.settings",
            "KNUGI_DATA_DIR": data_dir,
            "KNUGI_DATABASE_URL": "",
            "KNUGI_BROKER_URL": "",
            "KNUGI_TIME_ZONE": "Asia/Tokyo",
            "KNUGI_ALLOW_NETWORKS": "127.0.0.0/8",
        }
        django.setup()
        record(sys.argv[1])
