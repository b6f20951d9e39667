"""The distinct URLs that one import found, in the order of their first mention."""

import gzip
import io
import json
import sqlite3
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_ADD = "INSERT OR IGNORE INTO found VALUES (?1, ?2, ?3)"
_MERGE = """
    UPDATE found SET lastmod = max(coalesce(lastmod, ?2), coalesce(?2, lastmod)), exhaustive = exhaustive OR ?3
    WHERE url = ?1
"""


class Found(NamedTuple):
    """A sitemap or a list is `exhaustive`. A feed drops its older items, and links come and go."""

    url: str
    lastmod: datetime | None = None
    exhaustive: bool = False


class FoundUrls:
    """Kept in a temporary database, so that a million URLs take no more memory than a thousand."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(
            """
            PRAGMA journal_mode = OFF;
            PRAGMA cache_size = -32000;
            CREATE TABLE found (url TEXT PRIMARY KEY, lastmod INTEGER, exhaustive INTEGER);
            """
        )
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __contains__(self, url: str) -> bool:
        return bool(self._database.execute("SELECT 1 FROM found WHERE url = ?", [url]).fetchone())

    def __iter__(self) -> Iterator[Found]:
        for url, ticks, exhaustive in self._rows():
            yield Found(url, None if ticks is None else _EPOCH + ticks * _TICK, bool(exhaustive))

    def add(self, found: Found) -> None:
        """A URL that comes twice keeps its later date."""
        row = (found.url, found.lastmod and (found.lastmod - _EPOCH) // _TICK, found.exhaustive)
        if self._database.execute(_ADD, row).rowcount:
            self._count += 1
        else:
            self._database.execute(_MERGE, row)

    def discard_origin(self, origin: str) -> int:
        """Returns how many URLs it had. "0" is the character after the slash."""
        bounds = [f"{origin}/", f"{origin}0"]
        count = self._database.execute("DELETE FROM found WHERE url >= ? AND url < ?", bounds).rowcount
        self._count -= count
        return count

    def dump(self) -> bytes:
        packed, rows = io.BytesIO(), self._rows()
        with gzip.open(packed, "wt", compresslevel=1) as file:
            while batch := rows.fetchmany(1000):
                print(json.dumps(batch), file=file)
        return packed.getvalue()

    def load(self, dumped: bytes) -> None:
        with gzip.open(io.BytesIO(dumped), "rt") as file:
            for line in file:
                self._count += self._database.executemany(_ADD, json.loads(line)).rowcount

    def close(self) -> None:
        self._database.close()

    def _rows(self) -> sqlite3.Cursor:
        return self._database.execute("SELECT * FROM found ORDER BY rowid")
