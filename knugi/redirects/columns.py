"""Finding the columns of old and new addresses in a table, and the rows that belong to the map."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from knugi.messages import Refusal
from knugi.redirects.cells import NEW, OLD, is_address, side_of
from knugi.sources.formats.cells import Rank, plain_name, rank
from knugi.sources.formats.columns import SAMPLE_ROWS, Row, Table, letters
from knugi.sources.formats.tables import SEVERED, TOTAL


class Cells(NamedTuple):
    """A row as it was written. `is_cut` says that an address seems to go on in the next cell."""

    line: str
    old: str
    new: str
    is_cut: bool


def map_cells(table: Table) -> Iterator[Cells]:
    """Nothing for a table in which no row has two addresses, such as a sheet of notes."""
    sample = list(islice(table.rows(), SAMPLE_ROWS))
    places = [[index for index, cell in row.cells.items() if is_address(cell)] for row in sample]
    counts = Counter(index for indexes in places if len(indexes) > 1 for index in indexes)
    if not counts:
        return
    first = next(number for number, indexes in enumerate(places) if len(indexes) > 1)
    plain_rows = [row for row, indexes in zip(sample[:first], places, strict=False) if not indexes]
    header = max([Row(0, {}), *reversed(plain_rows)], key=lambda row: _fit(row, counts))
    old_index, new_index = _columns(table, header, counts)
    last_index = max(header.cells or sample[first].cells)
    for row in table.rows():
        old, new = row.cells.get(old_index, ""), row.cells.get(new_index, "")
        if (is_address(old) and is_address(new)) or (row.number > header.number and _is_attempt(row, old, new)):
            overflows = table.delimited and max(row.cells) > last_index
            is_cut = overflows and bool(SEVERED.fullmatch(f"{new[-1:]} {row.cells.get(new_index + 1, '')}"))
            for one in filter(str.strip, old.splitlines()) if old else [old]:  # a cell may list several
                yield Cells(table.line(row), one, new, is_cut)


def _fit(row: Row, counts: Counter[int]) -> tuple[int, int]:
    """How well a row heads the columns of addresses. A title has one cell, and names nothing."""
    names = [row.cells[index] for index in counts if index in row.cells and len(row.cells) > 1]
    return len({side_of(name) for name in names} - {None}), len(names)


def _columns(table: Table, header: Row, counts: Counter[int]) -> tuple[int, int]:
    """By their headers. Of two columns that have none, the old addresses are on the left."""
    names = {index: header.cells.get(index, "") for index in sorted(counts)}
    columns = [i for i, name in names.items() if side_of(name) or 2 * counts[i] > max(counts.values())]
    if len(main := [index for index in columns if rank(names[index]) != Rank.SIDE]) > 1:
        columns = main
    old, new, unnamed = ([i for i in columns if side_of(names[i]) == side] for side in (OLD, NEW, None))
    if (old or new) and len(old or unnamed) == len(new or unnamed) == 1:
        return (old or unnamed)[0], (new or unnamed)[0]
    if len(columns) == 2:
        return columns[0], columns[1]
    raise Refusal(
        "It is unclear which of these columns hold the old and the new addresses: %(columns)s. "
        "Head just two of them “Old URL” and “New URL”.",
        columns=", ".join(f"{table.name} {letters(i)} {name[:40]}".strip() for i, name in islice(names.items(), 20)),
    )


def _is_attempt(row: Row, old: str, new: str) -> bool:
    """Whether a row that lacks an address was meant as a redirect, unlike a comment, a heading or a total."""
    first = next(iter(row.cells.values()))
    if row.is_comment() or (first.startswith("#") and is_address(first.lstrip("# "))):
        return False
    if any(map(is_address, (old, new))):
        return True
    is_header = "/" not in old + new and any(side_of(cell) or rank(cell) <= Rank.PAGE for cell in (old, new))
    return bool(old and new) and not is_header and not TOTAL.fullmatch(plain_name(first))
