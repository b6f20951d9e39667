"""Splitting a map's text into a table, and finding a table's columns of old and new addresses and its rows."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from knugi.messages import Refusal
from knugi.redirects.cells import NEW, OLD, is_address, is_path, side_of
from knugi.sources.formats.cells import COMMENT, Rank, plain_name, rank
from knugi.sources.formats.columns import SAMPLE_ROWS, Row, Table, letters
from knugi.sources.formats.tables import END_COMMENT, SEVERED, TOTAL
from knugi.sources.formats.text import DELIMITERS, delimited_table

_GAP = re.compile(r"[-=]+>|[→⇒、，]|\s")
_NOUNS = ("url", "urls", "path", "パス")


class Cells(NamedTuple):
    """A row as it was written. `is_cut` says that an address seems to go on in the next cell."""

    line: str
    old: str
    new: str
    is_cut: bool


def map_table(name: str, text: str) -> Table:
    """The text is split in the way that gives the most rows with two addresses."""
    tables = [delimited_table(name, text, delimiter) for delimiter in DELIMITERS if delimiter in text]
    lines = delimited_table(name, text, "")
    return max([*tables, Table(name, lambda: _spaced_rows(lines))], key=_pairs_in)


def _pairs_in(table: Table) -> int:
    return sum(sum(map(is_address, row.cells.values())) > 1 for row in islice(table.rows(), SAMPLE_ROWS))


def _spaced_rows(lines: Table) -> Iterator[Row]:
    """Spaces or an arrow lie between the addresses. Words may come before and after, as in `Redirect 301 /a /b`."""
    for row in lines.rows():
        if COMMENT.match(line := row.cells[0]):
            continue
        words = [word for word in _GAP.split(END_COMMENT.split(line)[0].removesuffix(";")) if word not in ("", ">")]
        places = [place for place, word in enumerate(words) if is_address(word)]
        names = [word for word in words if rank(word) > Rank.PAGE]
        if len(places) == 2 and places[1] == places[0] + 1:
            yield Row(row.number, dict(enumerate(words[places[0] : places[1] + 1])))
        elif places:
            yield Row(row.number, {0: " ".join(words[places[0] :])})
        elif len(names) == 2 and all(map(side_of, names)):
            yield Row(row.number, dict(enumerate(names)))


def map_cells(table: Table) -> Iterator[Cells]:
    """Nothing for a table that neither has nor names two columns of addresses, such as a sheet of notes."""
    sample = list(islice(table.rows(), SAMPLE_ROWS))
    places = [[index for index, cell in row.cells.items() if is_address(cell)] for row in sample]
    counts = Counter(index for indexes in places if len(indexes) > 1 for index in indexes)
    first = next((number for number, indexes in enumerate(places) if len(indexes) > 1), len(sample))
    plain_rows = [row for row, indexes in zip(sample[:first], places, strict=False) if not indexes]
    header = max([Row(0, {}), *reversed(plain_rows)], key=lambda row: _fit(row, counts))
    # A column may have its header and not one address, as when a lookup has failed in every row.
    if len(named := _named_columns(header)) == 2 and any(places):
        found = {side_of(header.cells.get(index, "")) for index in counts}
        counts.update({index: 0 for side, index in named.items() if side not in found})
    if not counts:
        return
    paths = Counter(index for row in sample for index, cell in row.cells.items() if is_path(cell))
    olds, news = _columns(table, header, counts, {index for index in counts if 2 * paths[index] > counts[index]})
    last_index = max(header.cells or sample[first].cells)
    for row in table.rows():
        old_index, new_index = (next((i for i in side if i in row.cells), side[0]) for side in (olds, news))
        old, new = row.cells.get(old_index, ""), row.cells.get(new_index, "")
        if (is_address(old) and is_address(new)) or (row.number > header.number and _is_attempt(row, old, new)):
            overflows = table.delimited and max(row.cells) > last_index
            is_cut = overflows and bool(SEVERED.fullmatch(f"{new[-1:]} {row.cells.get(new_index + 1, '')}"))
            for one in filter(str.strip, old.splitlines()) if old else [old]:  # a cell may list several
                yield Cells(table.line(row), one, new, is_cut)


def _fit(row: Row, counts: Counter[int]) -> tuple[int, int, int]:
    """How well a row heads the columns of addresses. A title has one cell, and names nothing."""
    names = [row.cells[index] for index in counts if index in row.cells and len(row.cells) > 1]
    return len({side_of(name) for name in names} - {None}), len(names), len(_named_columns(row))


def _named_columns(header: Row) -> dict[str, int]:
    """For each side, a column whose header says that it holds that side's addresses."""
    named = ((side_of(name), index) for index, name in header.cells.items() if plain_name(name).endswith(_NOUNS))
    return {side: index for side, index in named if side}


def _columns(table: Table, header: Row, counts: Counter[int], paths: set[int]) -> tuple[list[int], list[int]]:
    """The columns of the old and the new addresses, by their headers. Without headers, the old are on the left.

    A side may have a column of whole URLs and one of `paths`. The URL then counts where a row has both.
    """
    names = {index: header.cells.get(index, "") for index in sorted(counts)}
    columns = [i for i, name in names.items() if side_of(name) or 2 * counts[i] > max(counts.values())]
    if len(main := [index for index in columns if rank(names[index]) != Rank.SIDE]) > 1:
        columns = main
    old, new, unnamed = ([i for i in columns if side_of(names[i]) == side] for side in (OLD, NEW, None))

    def is_clear(side: list[int]) -> bool:
        return len(side or unnamed) == 1 or (len(side) == 2 and len(paths.intersection(side)) == 1)

    if (old or new) and is_clear(old) and is_clear(new):
        return sorted(old or unnamed, key=paths.__contains__), sorted(new or unnamed, key=paths.__contains__)
    plain = [[index for index in columns if plain_name(names[index]) == name] for name in ("oldurl", "newurl")]
    if all(len(side) == 1 for side in plain):
        return plain[0], plain[1]
    if len(columns) == 2:
        return columns[:1], columns[1:]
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
