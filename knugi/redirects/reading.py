"""From the bytes of a redirect map to its rows, with what is wrong in the map itself."""

from collections import defaultdict
from itertools import chain, islice

from knugi.audit.codes.redirects import CONFLICT, INVALID
from knugi.messages import Message, Refusal
from knugi.models.redirects import RedirectRow
from knugi.redirects.cells import is_path, read_address
from knugi.redirects.columns import Cells, map_cells, map_table
from knugi.sources.formats.document import open_tables
from knugi.sources.formats.encodings import check_encoding
from knugi.sources.formats.entries import rejected

MAX_ROWS = 100_000
_NAMED_LINES = 10


def read_map(data: bytes, site: str, encoding: str = "") -> list[RedirectRow]:
    """Unsaved rows in the file's order, each redirect once. `site` is the address that paths belong to."""
    written = _read_cells(data, check_encoding(encoding))
    if not written:
        raise Refusal("The file holds no redirects. Each row needs an old and a new address, as a URL or a path.")
    if not site and any(is_path(cells.old) or is_path(cells.new) for cells in written):
        raise Refusal("The map has paths, but the product has no site address. Give it one, or write whole URLs.")
    rows: dict[tuple[str, str], RedirectRow] = {}
    for cells in written:
        row = _row(cells, site)
        rows.setdefault((row.old, row.new), row)
    _mark_contradictions([row for row in rows.values() if row.fault != INVALID])
    return list(rows.values())


def _read_cells(data: bytes, encoding: str) -> list[Cells]:
    with open_tables(data, encoding, map_table) as tables:
        written = list(islice(chain.from_iterable(map(map_cells, tables)), MAX_ROWS + 1))
    if len(written) > MAX_ROWS:
        raise Refusal("The map has more than %(limit)s rows. Split it up.", limit=f"{MAX_ROWS:,}")
    return written


def _row(cells: Cells, site: str) -> RedirectRow:
    reason = Message("The URL seems to go on in the next cell. Put it in double quotes.")
    try:
        if not cells.is_cut:
            return RedirectRow(line=cells.line, new=_address(cells.new, site), old=_address(cells.old, site))
    except Refusal as refusal:
        reason = refusal.message
    old, new = (rejected(cells.line, text, reason).text for text in (cells.old, cells.new))
    return RedirectRow(line=cells.line, old=old, new=new, fault=INVALID, values={"reason": reason.dump()})


def _address(cell: str, site: str) -> str:
    if not cell:
        raise Refusal("The row needs both an old and a new address.")
    try:
        return read_address(cell, site)
    except Refusal as refusal:
        shown = rejected("", cell, refusal.message).text
        raise Refusal("“%(cell)s” cannot be used. %(reason)s", cell=shown, reason=refusal.message) from None


def _mark_contradictions(rows: list[RedirectRow]) -> None:
    """One old address has several targets, so that none can be checked; or a row's target is moved on by another."""
    by_old = defaultdict(list)
    for row in rows:
        by_old[row.old].append(row)
    for row in rows:
        if len(same_old := by_old[row.old]) > 1:
            row.contradicts = _lines(same_old)
            row.fault, row.values = CONFLICT, {"lines": row.contradicts}
        elif onward := [other for other in by_old.get(row.new, [])[:_NAMED_LINES] if other.new != other.old]:
            row.contradicts = _lines([row, *onward])
            onward[0].contradicts = onward[0].contradicts or row.contradicts


def _lines(rows: list[RedirectRow]) -> str:
    return ", ".join(row.line for row in rows[:_NAMED_LINES]) + (", …" if len(rows) > _NAMED_LINES else "")
