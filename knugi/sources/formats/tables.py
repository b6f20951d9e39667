"""Read the pages from the rows of text files and sheets."""

import re
from collections.abc import Callable, Iterator

from knugi.messages import Message, Refusal
from knugi.sources.formats.cells import URL, Rank, is_attempt, is_url, plain_name, rank, unwrap
from knugi.sources.formats.columns import Survey, Table
from knugi.sources.formats.entries import Entry, Retired, entry, is_marked, rejected
from knugi.sources.formats.formulas import HYPERLINK
from knugi.sources.formats.labels import are_labelled, readings, without_label

GAP = re.compile(r"[\s、]")
BETWEEN_URLS = re.compile(r"[\r\n]+|(?<=\S)(?:[,;]?\s+|、\s*)(?=https?://)", re.I)
END_COMMENT = re.compile(r"\s#")
# A URL's last character and the next cell, when it was cut at a delimiter of its own: `/map/35,139` or `;sid=1`.
SEVERED = re.compile(r"\d \d\S*|\S \w+=\S*")
TOTAL = re.compile(r"(?:grand|sub)?totals?|sum|[合総小]?計|集計")


def read_tables(tables: list[Table], column: str | None, base: str | None) -> Iterator[Entry]:
    """Every table's column is settled before any row is read, so that a file in doubt adds nothing."""
    surveys = [Survey(table) for table in tables]
    indexes = _given(surveys, column) if column else [survey.choose() for survey in surveys]
    chosen = [(survey, index) for survey, index in zip(surveys, indexes, strict=True) if index is not None]
    has_list = any(survey.is_list(index) for survey, index in chosen)
    for survey, index in chosen:
        if column or not has_list or survey.is_list(index):
            yield from _pages(survey, index, base)
        else:
            yield from _strays(survey.table, index)


def _given(surveys: list[Survey], column: str) -> list[int | None]:
    for find in (Survey.named, Survey.at):
        indexes = [find(survey, column) for survey in surveys]
        if any(index is not None for index in indexes):
            return indexes
    if known := "; ".join(survey.describe(sorted(survey.urls)) for survey in surveys if survey.urls):
        raise Refusal(
            "There is no column %(column)s with URLs. These have some: %(known)s.", column=column, known=known
        )
    raise Refusal("There is no column %(column)s with URLs.", column=column)


def _pages(survey: Survey, index: int, base: str | None) -> Iterator[Entry]:
    lastmod_index, retired_index = survey.named("lastmod"), survey.named("retired")
    # Under a header that is surely one, every row counts. Otherwise titles may go on until the first URL.
    begun = rank(survey.name(index)) <= (Rank.PAGE if len(survey.header.cells) > 1 else Rank.URL)
    address_in = _address_reader(survey, index)
    for row in survey.table.rows():
        if row.number < survey.start or row.is_comment():
            continue
        line, cell = survey.table.line(row), unwrap(row.cells.get(index, ""))
        if retired_index is not None and is_marked(row.cells.get(retired_index)):
            yield Retired()
        elif survey.overflows(row) and SEVERED.fullmatch(f"{cell[-1:]} {row.cells.get(index + 1, '')}"):
            yield rejected(line, cell, Message("The URL seems to go on in the next cell. Put it in double quotes."))
        elif HYPERLINK.match(cell):
            reason = Message("The formula's address could not be worked out. Put the address in a column of its own.")
            yield rejected(line, cell, reason)
        elif URL.match(cell) or is_attempt(cell):
            begun = True
            lastmod = "" if lastmod_index is None else row.cells.get(lastmod_index, "")
            yield from _cell_entries(line, cell, lastmod, base, address_in)
        elif TOTAL.fullmatch(plain_name(next(iter(row.cells.values())))) and not row.has_url():
            continue
        elif not cell:
            if row.has_url() or (begun and len(row.cells) > 1):
                yield rejected(line, ", ".join(row.cells.values()), Message("The row has nothing in the URL column."))
        elif (begun or "://" in cell[:12]) and cell != survey.name(index) and rank(cell) != Rank.URL:
            yield entry(line, cell)


def _address_reader(survey: Survey, index: int) -> Callable[[str], str | None]:
    """Words after a URL may be its end or a label. A cell holds one value, but a line of a plain list may hold both."""
    if not survey.table.is_plain_list:
        return without_label
    if are_labelled([unwrap(cell) for row in survey.body if is_url(cell := row.cells.get(index, ""))]):
        return lambda text: next(iter(readings(text)), None)
    if rank(survey.name(index)) <= Rank.PAGE:  # a column that was copied with its header
        return without_label
    return lambda text: found[0] if len(found := readings(text)) == 1 else None


def _cell_entries(
    line: str, cell: str, lastmod: str, base: str | None, address_in: Callable[[str], str | None]
) -> Iterator[Entry]:
    """A cell may hold several URLs, or a remark after one."""
    if cell[0] != "/" and not GAP.search(cell):
        yield entry(line, cell, lastmod)
        return
    for part in BETWEEN_URLS.split(cell):
        text = unwrap(END_COMMENT.split(part)[0])
        if is_url(text):
            address = address_in(text)
            doubt = Message("It is unclear where the URL ends. Put other text in a column of its own.")
            yield entry(line, address, lastmod) if address else rejected(line, text, doubt)
        elif text:
            yield entry(line, text, lastmod, base if text.startswith("/") else None)


def _strays(table: Table, index: int) -> Iterator[Entry]:
    for row in table.rows():
        if is_url(cell := row.cells.get(index, "")):
            yield rejected(table.line(row), cell, Message("The URL is on a sheet that is not a list of pages."))
