"""Text as a table: a plain list, or values between commas, semicolons, tabs or bars."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from knugi.messages import Refusal
from knugi.sources.formats.cells import COMMENT, PADDING, Rank, is_url, rank
from knugi.sources.formats.columns import Row, Table
from knugi.sources.formats.entries import MAX_URLS, check_count
from knugi.sources.formats.formulas import with_links

DELIMITERS = "\t;,|"
SAMPLE_LINES = 200
SAMPLE_WIDTH = 10_000
MAX_LINES = 5 * MAX_URLS
MAX_LINE_LENGTH = 1_000_000
LINE = re.compile(r"[^\r\n]*(?:\r{0,2}\n|\r)|[^\r\n]+")
LINE_WITH_URL = re.compile(r"://[^\r\n]*")
QUOTED = re.compile(r'"(?:[^"]|"")*+"\s*')
CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
# A date, a status or several numbers. One other number may be an article's id.
FIGURES = re.compile(r"\d{4}[-/]\d\d?[-/]\d.*|(?:200|30[12]|404)(?: .*)?|[\d.]+(?: [\d.%]+)+")
URL_TAIL = re.compile(r"^_|[=/%]|\.[a-z]+$")


def checked_text(text: str) -> str:
    """Refuse what is no text or has too many lines."""
    head = text[:1024]
    # One byte in twelve of an image or the like is a control character. A stray one spoils at most its own row.
    if head.startswith(("%PDF-", "{\\rtf")) or len(CONTROL.findall(head)) > 2 + len(head) // 50:
        raise Refusal("This file cannot be read as text. Give a UTF-8 text or CSV file, an xlsx file or a sitemap.")
    if "\n" not in text:
        text = text.replace("\r", "\n")
    line_ends = max(text.count("\n"), text.count("\r"))
    if line_ends > MAX_LINES:
        raise Refusal("The file has more than %(limit)s lines. Split it up.", limit=f"{MAX_LINES:,}")
    if line_ends >= MAX_URLS:
        check_count(sum(1 for _ in LINE_WITH_URL.finditer(text)))
    return text


def lines(text: str) -> Iterator[str]:
    """Unlike `splitlines`, this holds one line at a time, and breaks only where an editor would."""
    for number, match in enumerate(LINE.finditer(text), 1):
        if len(match[0]) > MAX_LINE_LENGTH:
            raise Refusal(
                "Line %(line)s is longer than %(limit)s characters. Put one URL on each line.",
                line=number,
                limit=f"{MAX_LINE_LENGTH:,}",
            )
        yield match[0]


def text_table(name: str, text: str, column: str | None, *, is_csv: bool) -> Table:
    sample = list(islice((line[:SAMPLE_WIDTH] for line in lines(text) if line.strip()), SAMPLE_LINES))
    evidence = {delimiter: _evidence(sample, delimiter, bool(column), is_csv) for delimiter in DELIMITERS}
    delimiter = max(evidence, key=evidence.__getitem__)
    table = delimited_table(name, text, delimiter if evidence[delimiter] else "")
    return replace(table, is_plain_list=not (table.delimited or is_csv))


def delimited_table(name: str, text: str, delimiter: str) -> Table:
    """Without a delimiter, each line is one cell."""

    def rows() -> Iterator[Row]:
        records = _records(lines(text), delimiter) if delimiter else _unsplit(lines(text))
        for number, cells in records:
            if filled := {index: value for index, cell in enumerate(cells) if (value := cell.strip(PADDING))}:
                yield Row(number, filled)

    return Table(name, lambda: with_links(rows()), delimited=bool(delimiter))


def _unsplit(source: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """A spreadsheet quotes the cells of a single column too, and doubles the quotes within them."""
    for number, line in enumerate(source, 1):
        yield number, [line.strip()[1:-1].replace('""', '"') if QUOTED.fullmatch(line) else line]


def _records(source: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each record with the number of its first line."""
    taken: list[str] = []

    def feed() -> Iterator[str]:
        for line in source:
            taken.append(line)
            yield line.rstrip("\r\n").lstrip("\ufeff") + "\n"

    reader = csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    while True:
        try:
            yield number, next(reader)
        except StopIteration:
            return
        except csv.Error:
            # A stray quote must not swallow the rows below it, so those lines are read one by one.
            yield from ((number + offset, _split(line, delimiter)) for offset, line in enumerate(taken))
        number += len(taken)
        taken.clear()


def _split(line: str, delimiter: str) -> list[str]:
    if line.count('"') % 2 == 0 and len(line) < csv.field_size_limit():
        return next(csv.reader([line.rstrip("\r\n")], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip(PADDING).strip('"') for cell in line.split(delimiter)]


def _evidence(sample: list[str], delimiter: str, column_given: bool, is_csv: bool) -> int:
    """How strongly the lines show that this character separates cells. At 0 it may as well be part of the URLs."""
    sample = _without_prose(sample, delimiter)
    records = [cells for _, cells in _records(sample, delimiter) if cells]
    start = next((index for index, cells in enumerate(records) if any(map(is_url, cells))), len(records))
    if any(len(cells) > 1 and min(map(rank, cells)) <= Rank.PAGE for cells in records[:start]):
        return 4
    rows = [cells for cells in records[start:] if any(map(is_url, cells))]
    split = [cells for cells in rows if len(cells) > 1]
    if not split or (len(records) == 1 and f"{delimiter} http" in sample[0] and all(map(is_url, split[0]))):
        return 0  # The latter is URLs run on as in a sentence.
    opens_with_url = sum(is_url(cells[0]) for cells in rows)
    quoted = any(re.match(f'"[^"]*"{re.escape(delimiter)}', line) for line in sample)
    if 2 * opens_with_url <= len(rows) or quoted:
        return 3
    if len(split) == len(rows):
        above = records[start - 1] if start else []
        if len(above) == len(split[0]):
            return 2
        if column_given or any(_is_label(cells[0], cells[1:], len(rows) > 1) for cells in split):
            return 1
        if is_csv and len(split) > 1 and len(set(map(len, split))) == 1 and not all(map(_may_be_one_url, split)):
            return 1
    return int(delimiter == "\t")  # Never part of a URL.


def _without_prose(sample: list[str], delimiter: str) -> list[str]:
    """Drop comments, and titles such as "Pages, May 2024", whose commas say nothing about the rows."""
    sample = [line for line in sample if not COMMENT.match(line) or line[1:2] == delimiter]
    rows = [line for line in sample if "://" in line]

    def is_prose(line: str) -> bool:
        if "://" in line or not 0 < line.count(delimiter) == line.count(f"{delimiter} "):
            return False
        return min(map(rank, line.split(delimiter))) > Rank.URL or not all(delimiter in row for row in rows)

    return [line for line in sample if not is_prose(line)]


def _may_be_one_url(cells: list[str]) -> bool:
    """Whether a line was split where URLs often have a delimiter: in a query, in a number or before a parameter."""
    url, after = cells[:2]
    return "?" in url or (url[-1:] + after[:1]).isdigit() or bool(URL_TAIL.search(after))


def _is_label(url: str, rest: list[str], repeated: bool) -> bool:
    """Whether what follows a URL reads as cells of its own, and not as the rest of `/map/35,139` or `;sid=1`."""
    label = rest[0]
    if "=" in label:
        return False
    if url.count("/") == 2 or is_url(label) or any(" " in cell.strip() for cell in rest):
        return True
    last_part = url.rpartition("/")[2]
    unlike_url = last_part.isascii() and last_part == last_part.lower() and "?" not in url
    is_name = label[:1].isupper() or not label.isascii()
    is_figure = not url[-1:].isdigit() and "?" not in url and bool(FIGURES.fullmatch(" ".join(rest)))
    return repeated and (not label or not last_part or (unlike_url and is_name) or is_figure)
