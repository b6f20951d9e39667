"""A consistent copy of the SQLite database, taken while Knugi works."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from knugi.messages import Refusal
from knugi.models import Product

_SQLITE_HEADER = b"SQLite format 3\x00"


def back_up(destination: str | None = None) -> Path:
    """`destination` is a file or a folder. The copy is owner-only, and appears whole or not at all."""
    if connection.vendor != "sqlite":
        raise Refusal("backup copies an SQLite database. Back up PostgreSQL with pg_dump --format=custom.")
    Product.objects.exists()  # an empty database must not pass for a backup, let alone replace one
    target = _target(destination)
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=target.parent) as folder:
        draft = Path(folder) / "draft"
        draft.touch(mode=0o600)
        _copy_to(draft)
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    return target


def _target(destination: str | None) -> Path:
    path = Path(destination).expanduser().resolve() if destination else settings.DATA_DIR / "backups"
    if not destination or destination.endswith("/") or path.is_dir():
        path /= f"knugi-{timezone.localtime():%Y%m%d-%H%M%S}.sqlite3"
    live = Path(connection.settings_dict["NAME"]).resolve()
    if path in (live, *(live.with_name(live.name + ending) for ending in ("-wal", "-shm", "-journal"))):
        raise Refusal("%(path)s is the live database. Name another file.", path=str(path))
    if path.exists() and not _is_replaceable(path):
        raise Refusal("%(path)s exists and is no backup, so it was left alone.", path=str(path))
    return path


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) in (_SQLITE_HEADER, b"")


def _copy_to(draft: Path) -> None:
    try:
        with closing(sqlite3.connect(draft)) as copy:
            # In one step, which reads one snapshot and blocks no writer. In several, each write would restart it.
            connection.connection.backup(copy)
            copy.execute("PRAGMA journal_mode=DELETE")  # one file, which read-only media can hold
            (verdict,) = copy.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict != "ok":
        raise Refusal("No backup was written: %(error)s", error=verdict)
