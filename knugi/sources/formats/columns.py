"""Find a table's header, and the column that holds its pages."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile, islice
from typing import NamedTuple

from knugi.messages import Message, Refusal
from knugi.sources.formats.cells import COMMENT, Rank, is_attempt, is_url, plain_name, rank, unwrap

SAMPLE_ROWS = 1000
# A report may name its site above the header. More rows of URLs than this are the list itself.
TITLE_URLS = 3
MAX_CELLS = 1000


class Row(NamedTuple):
    number: int
    cells: dict[int, str]  # Only those that are filled, by their position from 0.

    def has_url(self) -> bool:
        return any(map(is_url, self.cells.values()))

    def is_comment(self) -> bool:
        """Not every leading "#" is one: it may head a column, number a row or start a failed formula's "#N/A"."""
        first = self.cells.get(0, "")
        if not COMMENT.match(first) or first.startswith(("#N/A", "#REF!", "#VALUE!", "#NAME?")):
            return False
        return len(self.cells) == 1 or is_url(first.lstrip("#/;")) or (first != "#" and not self.has_url())


@dataclass(frozen=True)
class Table:
    """A sheet or a text file. `rows` starts afresh at each call, and leaves out blank rows."""

    name: str
    rows: Callable[[], Iterator[Row]]
    delimited: bool = False
    is_plain_list: bool = False  # lines of text, and not the cells of a spreadsheet

    def line(self, row: Row) -> str:
        return f"{self.name}:{row.number}" if self.name else str(row.number)


def letters(index: int) -> str:
    return (letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


@lru_cache(maxsize=1024)
def column_index(name: str) -> int:
    """The reverse of `letters`."""
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(name[:3]))) - 1


class Survey:
    """What the first rows of a table show."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.sample = _sample(table)
        self.header = _header(self.sample)
        self.start = self._start()
        self.body = [row for row in self.sample if row.number >= self.start]
        self.urls = Counter(index for row in self.body for index, cell in row.cells.items() if is_url(cell))
        self.width = max(self.header.cells, default=0) + 1
        self.regular = self.width > 1 and 2 * sum(max(row.cells) < self.width for row in self.body) >= len(self.body)

    def overflows(self, row: Row) -> bool:
        """Whether a line has more cells than its header and most other lines."""
        return self.table.delimited and self.regular and max(row.cells) >= self.width

    def _start(self) -> int:
        """The number of the first row that belongs to the list."""
        above = [row for row in self.sample if row.number < self.header.number and row.has_url()]
        for row in above:
            under_name = any(is_url(cell) and rank(self.name(i)) <= Rank.PAGE for i, cell in row.cells.items())
            labelled = any(cell.endswith((":", "：")) for cell in row.cells.values())
            adjoins = above[-1].number + 1 == self.header.number
            if under_name and not labelled and (adjoins or len(row.cells) == 1 == len(self.header.cells)):
                return row.number  # The header was sorted or pasted into the list.
        return self.header.number + 1

    def name(self, index: int) -> str:
        return self.header.cells.get(index, "")

    def named(self, name: str) -> int | None:
        return next((i for i, cell in self.header.cells.items() if plain_name(cell) == plain_name(name)), None)

    def at(self, position: str) -> int | None:
        return next((i for i in self.urls if position.strip().upper() in (letters(i), str(i + 1))), None)

    def describe(self, columns: list[int]) -> str:
        return ", ".join(f"{letters(i)} ({self.name(i)[:40]})" if self.name(i) else letters(i) for i in columns[:20])

    def choose(self) -> int | None:
        """The column of pages; without any URL, the one that was meant to hold them."""
        attempts = Counter(i for row in self.body for i, cell in row.cells.items() if is_attempt(cell))
        columns = sorted({*self.urls, *(i for i in attempts if rank(self.name(i)) == Rank.URL)})
        if not columns:
            return max(attempts, key=attempts.__getitem__, default=None)
        best = min(rank(self.name(index)) for index in columns)
        rivals = [index for index in columns if rank(self.name(index)) == best]
        fullest = max(rivals, key=self.urls.__getitem__)
        if all(self._repeats(index, fullest) for index in rivals):
            return fullest
        values = {"columns": self.describe(rivals), "option": Message("--column")}
        if self.table.name:
            raise Refusal(
                "Several columns of the sheet %(sheet)s hold URLs: %(columns)s. Choose one with %(option)s.",
                sheet=self.table.name,
                **values,
            )
        raise Refusal("Several columns hold URLs: %(columns)s. Choose one with %(option)s.", **values)

    def _repeats(self, index: int, other: int) -> bool:
        """Whether a column adds nothing to another, as with titles that link to the URL beside them."""
        pairs = ((row.cells.get(index, ""), row.cells.get(other, "")) for row in self.body)
        return all(unwrap(mine) == unwrap(theirs) for mine, theirs in pairs if is_url(mine))

    def is_list(self, index: int) -> bool:
        """False for a sheet of notes, filters or search queries, where a URL turns up only by the way."""
        if rank(self.name(index)) <= Rank.PAGE:
            return True
        title_and_header = 2
        return 2 * self.urls[index] > max(0, sum(index in row.cells for row in self.sample) - title_and_header)


def _sample(table: Table) -> list[Row]:
    rows = (_bounded(row) for row in table.rows() if not row.is_comment())
    sample = list(islice(rows, SAMPLE_ROWS))
    if not any(row.has_url() for row in sample):
        sample += islice(dropwhile(lambda row: not row.has_url(), rows), SAMPLE_ROWS)
    return sample


def _bounded(row: Row) -> Row:
    if len(row.cells) > MAX_CELLS:
        raise Refusal("Row %(row)s has more than %(limit)s filled cells.", row=row.number, limit=MAX_CELLS)
    return row


def _header(sample: list[Row]) -> Row:
    """The row that names the columns, or an empty one above the first."""
    header, url_rows = Row(0, {}), 0
    url_columns = {index for row in sample for index, cell in row.cells.items() if is_url(cell) or is_attempt(cell)}

    def fit(row: Row) -> tuple[bool, bool, int, int]:
        """Whether it heads several columns of URLs, whether by a known name, how many, and how wide it is."""
        names = [row.cells[index] for index in row.cells.keys() & url_columns]
        return len(names) > 1, any(rank(name) <= Rank.PAGE for name in names), len(names), len(row.cells)

    for row in sample:
        if any(is_url(cell) or is_attempt(cell) for cell in row.cells.values()):
            url_rows += 1
            if url_rows > TITLE_URLS or (fit(header)[1] and len(header.cells) > 1):
                break
        elif url_rows:
            if row is not sample[-1] and fit(row)[1]:
                return row
        elif fit(row) > fit(header) or (fit(row) == fit(header) and len(header.cells) == 1):
            header = row  # Of several titles, the last heads the column.
    return header
