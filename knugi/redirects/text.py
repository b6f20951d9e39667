"""A redirect map in text as a table: values between delimiters, or two addresses on a line."""

import re
from collections.abc import Iterator
from itertools import islice

from knugi.redirects.cells import is_address, side_of
from knugi.sources.formats.cells import COMMENT, Rank, rank
from knugi.sources.formats.columns import SAMPLE_ROWS, Row, Table
from knugi.sources.formats.tables import END_COMMENT
from knugi.sources.formats.text import DELIMITERS, delimited_table

_GAP = re.compile(r"[-=]+>|[→⇒、，]|\s")


def map_table(name: str, text: str) -> Table:
    """It is split in the way that gives the most rows with two addresses."""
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
