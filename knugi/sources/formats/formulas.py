"""Where a HYPERLINK formula leads. A file stores only the label that it shows, so its address is worked out here."""

import re
from collections.abc import Iterable, Iterator, Mapping

from knugi.sources.formats.cells import is_url
from knugi.sources.formats.columns import Row, column_index, letters

HYPERLINK = re.compile(r"=\s*HYPERLINK\(", re.I)
# A formula may use the cells of its own row, and those of this many rows at the top, where a site's address is kept.
TOP_ROWS = 50
_MAX_LENGTH = 8192  # as in Excel
_TEXT = r'"(?P<text>(?:[^"]|"")*+)"'
_CELL = r"(?<![\w!])(?P<fixed_column>\$?)(?P<column>[A-Z]{1,3})(?P<fixed_row>\$?)(?P<row>\d{1,7})(?![\w(!])"
_TEXT_OR_CELL = re.compile(f"{_TEXT}|{_CELL}")
_TOKEN = re.compile(rf"\s*(?:{_TEXT}|{_CELL}|(?P<sign>[&,;)]|(?:_xlfn\.)?CONCAT(?:ENATE)?\())", re.I)


def with_links(rows: Iterable[Row]) -> Iterator[Row]:
    """Each formula gives way to its URL. One that is not just text and cells joined together stays as it is."""
    top: dict[int, Mapping[int, str]] = {}
    for row in rows:
        if row.number <= TOP_ROWS:
            top[row.number] = row.cells
        for index, cell in row.cells.items():
            if cell[0] == "=" and (link := _address(cell, {**top, row.number: row.cells})) and is_url(link):
                row.cells[index] = link
        yield row


def _address(formula: str, rows: Mapping[int, Mapping[int, str]]) -> str | None:
    if len(formula) > _MAX_LENGTH or not (token := HYPERLINK.match(formula)):
        return None
    address, depth = "", 0
    while len(address) <= _MAX_LENGTH and (token := _TOKEN.match(formula, token.end())):
        if token["text"] is not None:
            address += token["text"].replace('""', '"')
        elif token["column"]:
            value = rows.get(int(token["row"]), {}).get(column_index(token["column"].upper()))
            if not value or value[0] == "=":
                return None
            address += value
        elif token["sign"].endswith("("):
            depth += 1
        elif token["sign"] != "&" and not depth:
            return address
        elif token["sign"] == ")":
            depth -= 1
    return None


def moved(formula: str, down: int, right: int) -> str:
    """The formula as it reads when it is filled into another cell."""

    def move(token: re.Match[str]) -> str:
        if not token["column"]:
            return token[0]
        column = column_index(token["column"]) + (0 if token["fixed_column"] else right)
        return f"{letters(max(column, 0))}{int(token['row']) + (0 if token['fixed_row'] else down)}"

    return _TEXT_OR_CELL.sub(move, formula[: _MAX_LENGTH + 1])
