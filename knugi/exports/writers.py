"""Write rows as CSV, JSON Lines or xlsx, one at a time, to a stream that need not be seekable."""

import codecs
import csv
import gzip
import json
import math
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any, BinaryIO, cast

from knugi.messages import Refusal

FORMATS = ("csv", "jsonl", "jsonl.gz", "xlsx")
SHEET_ROWS = 1_048_576
CELL_LENGTH = 32_767  # In UTF-16 units.
EXACT_INTEGERS = 10**15  # Excel keeps 15 digits.
FIRST_YEAR = 1901  # Excel's dates start in 1900, and it miscounts that year's days.

# Spreadsheets skip leading blanks, and Japanese Excel takes the full-width signs too.
FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\u200b\ufeff]*[=+\-@＝＋－＠]")
SURROGATE = re.compile("[\ud800-\udfff]")

Rows = Iterable[Sequence[Any]]


def format_of(name: str) -> str:
    for format in FORMATS:
        if name.lower().endswith(f".{format}"):
            return format
    raise Refusal("The file's name must end in .csv, .jsonl, .jsonl.gz or .xlsx.")


def write_rows(file: BinaryIO, format: str, columns: Sequence[str], rows: Rows) -> int:
    """Write the rows and return their number. The file is left open."""
    writers = {"csv": _write_csv, "jsonl": _write_jsonl, "jsonl.gz": _write_jsonl_gz, "xlsx": _write_xlsx}
    if format not in writers:
        raise Refusal("The format must be csv, jsonl, jsonl.gz or xlsx.")
    count = 0

    def counted() -> Iterator[Sequence[Any]]:
        nonlocal count
        for row in rows:
            count += 1
            yield row

    writers[format](file, columns, counted())
    file.flush()
    return count


def spool_rows(format: str, columns: Sequence[str], rows: Rows) -> BinaryIO:
    """The rows in a temporary file, rewound, which vanishes when closed. Hand it to a `FileResponse`.

    A failure thus comes before the first byte is sent, and never looks like a complete download.
    """
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        write_rows(file, format, columns, rows)
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return file


def _json_value(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal) and value.is_finite():
        return int(value) if value == value.to_integral_value() else float(value)
    return str(value)


_to_json = json.JSONEncoder(ensure_ascii=False, default=_json_value).encode


def json_object(columns: Sequence[str], row: Sequence[Any]) -> str:
    values = (None if isinstance(value, float) and not math.isfinite(value) else value for value in row)
    return _to_json(dict(zip(columns, values, strict=True)))


def _text(value: Any) -> str:
    """A value as it reads in a cell."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if isinstance(value, bool | dict):
        return _to_json(value)
    return value.isoformat() if isinstance(value, date) else str(value)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float, Decimal) and math.isfinite(value)


def _csv_cell(value: Any) -> Any:
    if _is_number(value):
        return value
    text = _text(value)
    return f"'{text}" if FORMULA.match(text) else text


def _write_csv(file: BinaryIO, columns: Sequence[str], rows: Rows) -> None:
    file.write(codecs.BOM_UTF8)  # Without it Japanese Excel assumes cp932.
    writer = csv.writer(codecs.getwriter("utf-8")(file, "replace"))
    writer.writerow(map(_csv_cell, columns))
    writer.writerows(map(_csv_cell, row) for row in rows)


def _write_jsonl(file: BinaryIO, columns: Sequence[str], rows: Rows) -> None:
    for row in rows:
        line = json_object(columns, row)
        # Valid inside a JSON string, but many readers would break the line there.
        line = line.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
        file.write(f"{line}\n".encode(errors="replace"))


def _write_jsonl_gz(file: BinaryIO, columns: Sequence[str], rows: Rows) -> None:
    with gzip.GzipFile(filename="", mode="wb", compresslevel=6, fileobj=file, mtime=0) as packed:
        _write_jsonl(cast(BinaryIO, packed), columns, rows)


def _write_xlsx(file: BinaryIO, columns: Sequence[str], rows: Rows) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with tempfile.TemporaryDirectory() as folder:
        book = Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True, "remove_timezone": True})
        day, time = (book.add_format({"num_format": each}) for each in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
        bold = book.add_format({"bold": True})

        def new_sheet() -> Any:
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            sheet.set_row(0, None, bold)
            for index, name in enumerate(columns):
                sheet.set_column(index, index, 60 if name.endswith("url") else 24)
                _write_cell(sheet, 0, index, name)
            return sheet

        sheet, number = new_sheet(), 0
        for row in rows:
            if (number := number + 1) == SHEET_ROWS:
                sheet, number = new_sheet(), 1
            for index, value in enumerate(row):
                if isinstance(value, date) and value.year >= FIRST_YEAR:
                    sheet.write_datetime(number, index, value, time if isinstance(value, datetime) else day)
                else:
                    _write_cell(sheet, number, index, value)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # The OSError that the other formats would raise.


def _write_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif _is_number(value) and (isinstance(value, float) or abs(value) < EXACT_INTEGERS):
        sheet.write_number(row, column, value)
    elif text := _fit(SURROGATE.sub("?", _text(value))):
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup and write it unescaped.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)


def _fit(text: str) -> str:
    """Text that is too long for a cell ends by saying so."""
    if 2 * len(text) <= CELL_LENGTH or len(units := text.encode("utf-16-le")) <= 2 * CELL_LENGTH:
        return text
    mark = f"… [cut: {len(text)} characters in all]"
    return units[: 2 * (CELL_LENGTH - len(mark))].decode("utf-16-le", "ignore") + mark
