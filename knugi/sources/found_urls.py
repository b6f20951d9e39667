"""The distinct URLs that one import found, in the order of their first mention."""

import gzip
import io
import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from knugi.models.pages import SOME_DOCUMENT

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_ADD = "INSERT OR IGNORE INTO found VALUES (?1, ?2, ?3)"
_MERGE = """
    UPDATE found
    SET lastmod = max(coalesce(lastmod, ?2), coalesce(?2, lastmod)), listed_in = coalesce(nullif(listed_in, 0), ?3)
    WHERE url = ?1
"""


class Found(NamedTuple):
    """`listed_in` is the `document_number` of a sitemap or a list.

    It is 0 for a feed, which drops its older items, and for links, which come and go.
    """

    url: str
    lastmod: datetime | None = None
    listed_in: int = 0


def document_number(url: str | None) -> int:
    """Stands for the address of a sitemap or a list, in each of its pages. A file has no address."""
    return zlib.crc32(url.encode()) >> 1 or SOME_DOCUMENT if url else SOME_DOCUMENT


class FoundUrls:
    """Kept in a temporary database, so that a million URLs take no more memory than a thousand."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(
            """
            PRAGMA journal_mode = OFF;
            PRAGMA cache_size = -32000;
            CREATE TABLE found (url TEXT PRIMARY KEY, lastmod INTEGER, listed_in INTEGER);
            """
        )
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __contains__(self, url: str) -> bool:
        return self.listed_in(url) is not None

    def __iter__(self) -> Iterator[Found]:
        for url, ticks, listed_in in self._rows():
            yield Found(url, None if ticks is None else _EPOCH + ticks * _TICK, listed_in)

    def listed_in(self, url: str) -> int | None:
        """None for a URL that was not found."""
        row = self._database.execute("SELECT listed_in FROM found WHERE url = ?", [url]).fetchone()
        return row[0] if row else None

    def add(self, found: Found) -> None:
        """A URL that comes twice keeps its later date, and the first sitemap or list that named it."""
        row = (found.url, found.lastmod and (found.lastmod - _EPOCH) // _TICK, found.listed_in)
        if self._database.execute(_ADD, row).rowcount:
            self._count += 1
        else:
            self._database.execute(_MERGE, row)

    def discard(self, urls: Iterable[str]) -> None:
        self._count -= self._database.executemany("DELETE FROM found WHERE url = ?", ([url] for url in urls)).rowcount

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
