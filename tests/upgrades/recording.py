"""A release's recorded database, brought to life: as of yesterday, and with its sites on this test's ports."""

import hashlib
import json
import re
from datetime import date, timedelta
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from tests.support.sites import Answer, Site
from tests.upgrades.packed_links import repack_links

RELEASES = sorted((Path(__file__).parent / "releases").iterdir())

_DATE = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)")
# Leases and waits are stored as seconds since 1970.
_SECONDS = re.compile(r"(?<![\w.])\d{10}(?=\.\d)")


class Recording:
    """`stack` closes the sites. `shown` holds the release's own `listings()`."""

    def __init__(self, folder, stack):
        self._folder, self.version = folder, folder.name
        about = json.loads((folder / "release.json").read_text())
        self.token, self.api_token, self.cron_hash = about["token"], about.get("api_token"), about["cron_hash"]
        self._shift = timezone.localdate() - timedelta(days=1) - date.fromisoformat(about["day"])

        self.sites, self._new_words = {}, {"$KNUGI_DATA_DIR": str(settings.DATA_DIR)}
        for heading in map(json.loads, re.findall(r"^\{.*", self._text("sites.jsonl"), re.MULTILINE)):
            number = int(re.search(r"(\d+):\d+$", heading["origin"])[1])
            site = self.sites[heading["table"]] = stack.enter_context(Site(number))
            self._new_words[heading["origin"]] = site.origin
        for name, answers in self._read("sites.jsonl").items():
            for row in answers:
                self.sites[name].routes[row["path"]] = Answer(row["body"].encode(), row["status"], row["headers"])

        # Facts hold addresses, and are stored under their own hash.
        old, new = _tables(self._text("rows.jsonl"))["facts"], self._read("rows.jsonl")["facts"]
        assert all(row["id"] == _hash(row["data"]) for row in old)
        self._new_words |= {row["id"]: _hash(row["data"]) for row in new}
        self.shown = self._read("shown.jsonl")

    def load(self):
        """Give an empty database the release's schema and rows."""
        tables = self._read("rows.jsonl")
        applied = [(row["app"], row["name"]) for row in tables.pop("django_migrations")]
        MigrationExecutor(connection).migrate(list(dict(applied).items()))
        last_ids = {row["name"]: row["seq"] for row in tables.pop("sqlite_sequence")}
        if "page_links" in tables:
            repack_links(tables, self._reworded, int(self._shift.total_seconds()))
            last_ids["link_blocks"] = len(tables["link_blocks"])
        with transaction.atomic(), connection.cursor() as cursor:
            for table, rows in tables.items():
                for row in rows:
                    columns, places = ", ".join(map(connection.ops.quote_name, row)), ", ".join(["%s"] * len(row))
                    cursor.execute(f"INSERT INTO {table} ({columns}) VALUES ({places})", [*map(_cell, row.values())])
                if last_ids.get(table):
                    _set_last_id(cursor, table, last_ids[table])

    def _text(self, name):
        return (self._folder / name).read_text("utf-8")

    def _read(self, name):
        text = _DATE.sub(lambda found: str(date.fromisoformat(found[0]) + self._shift), self._text(name))
        text = _SECONDS.sub(lambda found: str(int(found[0]) + int(self._shift.total_seconds())), text)
        return _tables(self._reworded(text))

    def _reworded(self, text):
        return re.sub("|".join(map(re.escape, self._new_words)), lambda found: self._new_words[found[0]], text)


def _tables(text):
    tables = {}
    for line in map(json.JSONDecoder(object_hook=_with_bytes).decode, text.splitlines()):
        if isinstance(line, dict):
            columns, rows = line["columns"], tables.setdefault(line["table"], [])
        else:
            rows.append(dict(zip(columns, line, strict=True)))
    return tables


def _with_bytes(value):
    return bytes.fromhex(value["$bytes"]) if "$bytes" in value else value


def _hash(facts):
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:32]


def _cell(value):
    return json.dumps(value) if isinstance(value, dict | list) else value


def _set_last_id(cursor, table, last_id):
    if connection.vendor == "sqlite":
        cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
        cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last_id])
    else:
        cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last_id])
