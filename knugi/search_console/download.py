"""The download of the Performance report: a zip of CSV files, an xlsx or one CSV, in English or Japanese.

Its tables are told by their headers, since the names of its files and sheets vary.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import islice
from typing import NamedTuple

from django.utils import timezone

from knugi.audit.spelling import site_of
from knugi.db.locking import exclusive
from knugi.history.recording import record
from knugi.messages import Message, Refusal
from knugi.models import Product
from knugi.search_console.periods import Period, dates_in, period_of, read_dates, read_period
from knugi.search_console.storing import DayRow, PageRow, own_rows, store_days, store_pages
from knugi.sources.formats.cells import Rank, is_url, plain_name, rank, unwrap
from knugi.sources.formats.columns import Row, Table
from knugi.sources.formats.document import open_tables
from knugi.sources.formats.entries import check_count
from knugi.sources.formats.text import DELIMITERS, delimited_table

# A header is looked for in this many rows, since people put titles above it.
_HEADER_ROWS = 20
# Google is still counting today and this many days before.
_INCOMPLETE = timedelta(days=2)
_CLICKS, _IMPRESSIONS = re.compile("clicks|クリック数"), re.compile("impressions|表示回数")
_EARLIER = re.compile("previous|lastyear|difference|前の|前年|昨年|差")
_DATE_NAMES = ("date", "dates", "daterange", "日付", "期間")
_FILTER_NAMES = ("filter", "filters", "フィルタ", "フィルター")
_SEARCH_TYPE_NAMES = ("searchtype", "検索タイプ")
_WEB = ("web", "ウェブ")
_COUNT = re.compile(r"(\d{1,3}(?:[,.' ’]\d{3}){1,4}|\d{1,15})(?:[.,]0{1,2}|\.0{4,})?")
_EXPONENT = re.compile(r"\d(?:\.\d+)?E\+?(?:0?\d|1[0-4])", re.IGNORECASE)


@dataclass
class Download:
    pages: list[PageRow] = field(default_factory=list)
    days: list[DayRow] = field(default_factory=list)
    period: Period = field(default_factory=Period)


class _Columns(NamedTuple):
    """Those of a table of figures. `subject` holds its pages or its dates."""

    header: Row
    is_by_page: bool
    subject: int
    clicks: int
    impressions: int | None


def import_download(product: Product, data: bytes) -> Message:
    """Store a download's figures in place of the product's, and say what was read. A `Refusal` changes nothing."""
    download = read_download(data)
    start, end, days = download.period
    if download.pages and not own_rows(product, download.pages):
        raise Refusal(
            "The file has no page of this product: it is about %(host)s. "
            "Download the report of the product’s own site.",
            host=_shown(site_of(download.pages[0].url).rpartition("@")[2]),
        )
    if start and end:
        store_days(product, download.days, start=start, end=end, first_incomplete=timezone.now().date() - _INCOMPLETE)
    figures = store_pages(product, download.pages, start=start, end=end, days=days, from_download=True)
    with exclusive():
        record(product, Message("Imported a download from Search Console"))
    if not figures:
        return Message(
            "Read the site’s clicks from %(start)s to %(end)s. The file has no table of pages.",
            start=str(start),
            end=str(end),
        )
    return Message(
        "Pages read: %(pages)s, of which %(watched)s are watched. Period: %(period)s.",
        pages=f"{figures.pages:,}",
        watched=f"{product.pages.current().exclude(clicks=None).count():,}",
        period=figures.period_words,
    )


def read_download(data: bytes) -> Download:
    with open_tables(data, "", _text_table) as tables:
        return _read_tables(tables)


def _text_table(name: str, text: str) -> Table:
    """It is split in the way that gives the most cells in a header."""

    def width(table: Table) -> int:
        header = columns.header if (columns := _columns(table)) else _filters_header(table)
        return len(header.cells) if header else 0

    return max((delimited_table(name, text, delimiter) for delimiter in DELIMITERS), key=width)


def _read_tables(tables: list[Table]) -> Download:
    download = Download()
    periods: list[Period] = []
    for table in tables:
        if not (columns := _columns(table)):
            periods += _filtered_periods(table)
        elif not columns.is_by_page:
            days, period = _days(table, columns)
            download.days = download.days or days
            periods.insert(0, period)
        elif pages := list(_pages(table, columns)):
            if download.pages:
                raise Refusal("The file has more than one table of pages. Give one download at a time.")
            download.pages = pages
            periods.append(read_period(columns.header.cells[columns.clicks]))
    if not (download.pages or download.days):
        raise Refusal(
            "The file has no table of pages with their clicks. In Search Console, in English or Japanese, open "
            "Performance, tick Total clicks and choose Export. Give the whole download, or its table of pages."
        )
    download.period = max(periods, key=lambda period: (bool(period.end), bool(period.days)))
    return download


def _columns(table: Table) -> _Columns | None:
    """None for a table that has no clicks, or has them by anything but page or date."""
    for row in islice(table.rows(), _HEADER_ROWS):
        if row.has_url() or (clicks := _latest_column(row, _CLICKS)) is None:
            continue
        pages = [index for index, cell in row.cells.items() if rank(cell) <= Rank.PAGE]
        dates = [index for index, cell in row.cells.items() if plain_name(cell) in _DATE_NAMES]
        if pages or dates:
            return _Columns(row, bool(pages), [*pages, *dates][0], clicks, _latest_column(row, _IMPRESSIONS))
    return None


def _latest_column(header: Row, name: re.Pattern[str]) -> int | None:
    """A comparison has a column for each of two periods, of which the later counts."""

    def lateness(index: int) -> tuple[bool, date]:
        cell = header.cells[index]
        return not _EARLIER.search(plain_name(cell)), read_period(cell).end or date.min

    named = [index for index, cell in header.cells.items() if name.search(plain_name(cell))]
    return max(named, key=lateness, default=None)


def _below(table: Table, header: Row) -> Iterator[Row]:
    for count, row in enumerate(table.rows()):
        check_count(count)
        if row.number > header.number:
            yield row


def _pages(table: Table, columns: _Columns) -> Iterator[PageRow]:
    for row in _below(table, columns.header):
        if is_url(cell := row.cells.get(columns.subject, "")):
            yield PageRow(unwrap(cell), *_figures(table, row, columns))


def _days(table: Table, columns: _Columns) -> tuple[list[DayRow], Period]:
    """A table by hour, week or month gives at most the period, and one that compares two periods gives nothing."""
    rows = [
        (row, dates) for row in _below(table, columns.header) if (dates := dates_in(row.cells.get(columns.subject, "")))
    ]
    if not rows or sum(bool(_CLICKS.search(plain_name(cell))) for cell in columns.header.cells.values()) > 1:
        return [], Period()
    if not (days := read_dates([each for _, dates in rows for each in dates])):
        raise Refusal("The table of dates cannot be read. Write its dates like 2030-05-31.")
    if len(days) > len(rows) or len(set(days)) < len(days):
        return [], period_of(days)
    if len(days) > 1 and not any(day + timedelta(days=1) in days for day in days):
        return [], Period()
    figures = [DayRow(day, *_figures(table, row, columns)) for day, (row, _) in zip(days, rows, strict=True)]
    return figures, period_of(days)


def _figures(table: Table, row: Row, columns: _Columns) -> tuple[int, int | None]:
    if table.delimited and max(row.cells) > max(columns.header.cells):
        raise Refusal(
            "Line %(line)s has more cells than the header. Put cells with commas in double quotes.",
            line=table.line(row),
        )
    clicks, shown = _count(table, row, columns.clicks), columns.impressions
    return clicks, _count(table, row, shown) if shown is not None and shown in row.cells else None


def _count(table: Table, row: Row, index: int) -> int:
    """Counts are whole, so the point in 1.234 separates thousands."""
    cell = unicodedata.normalize("NFKC", row.cells.get(index, "")[:50])
    if count := _COUNT.fullmatch(cell):
        return int(re.sub(r"\D", "", count[1]))
    if _EXPONENT.fullmatch(cell):
        return round(float(cell))
    raise Refusal("Line %(line)s has “%(cell)s” in place of a whole number.", line=table.line(row), cell=_shown(cell))


def _filters_header(table: Table) -> Row | None:
    rows = islice(table.rows(), _HEADER_ROWS)
    return next((row for row in rows if plain_name(next(iter(row.cells.values()))) in _FILTER_NAMES), None)


def _filtered_periods(table: Table) -> Iterator[Period]:
    """The period in the table of filters. Any other filter would make a part of the site's clicks pass for all."""
    header = _filters_header(table)
    for row in _below(table, header) if header else ():
        name, *rest = row.cells.values()
        value = ", ".join(rest)
        if plain_name(name) in _DATE_NAMES:
            yield read_period(value)
        elif rest and not (plain_name(name) in _SEARCH_TYPE_NAMES and plain_name(value).startswith(_WEB)):
            raise Refusal(
                "The report is filtered (%(name)s: %(value)s), so it has only a part of the site’s clicks. "
                "Reset the filters in Search Console, and download it again.",
                name=_shown(name),
                value=_shown(value),
            )


def _shown(cell: str) -> str:
    return "".join(character for character in cell[:50] if character.isprintable())
