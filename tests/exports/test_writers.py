import csv
import gzip
import io
import json
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import openpyxl
import pytest

from knugi.exports import writers
from knugi.exports.writers import FORMATS, format_of, spool_rows, write_rows
from knugi.messages import Refusal

WHEN = datetime(2030, 6, 1, 3, tzinfo=timezone(timedelta(hours=9)))
VALUES = [None, True, -3, Decimal("1.5"), '商品 😀,"\n', WHEN, date(2030, 6, 1), ["Offer", "Product"]]
COLUMNS = list("abcdefgh")
FORMULAS = ["=1+1", "+1", "-1+1", "@SUM(1)", "\t=1", " =1", "＝1", "\r=1"]


class Pipe(io.RawIOBase):
    """A stream that can neither seek nor tell."""

    def __init__(self):
        self.data = b""

    def writable(self):
        return True

    def write(self, data):
        self.data += bytes(data)
        return len(data)


def written(format, columns, rows):
    pipe = Pipe()
    assert write_rows(pipe, format, columns, iter(rows)) == len(rows)
    assert not pipe.closed
    return pipe.data


def csv_rows(columns, rows):
    return list(csv.reader(io.StringIO(written("csv", columns, rows).decode("utf-8-sig"), newline="")))


def sheets(columns, rows):
    return openpyxl.load_workbook(io.BytesIO(written("xlsx", columns, rows))).worksheets


def test_csv_has_the_mark_that_excel_needs_and_readable_values():
    assert written("csv", ["a"], []) == b"\xef\xbb\xbfa\r\n"
    expected = ["", "true", "-3", "1.5", VALUES[4], "2030-06-01T03:00:00+09:00", "2030-06-01", "Offer, Product"]
    assert csv_rows(COLUMNS, [VALUES]) == [COLUMNS, expected]


def test_json_lines_keep_types_and_one_line_a_row():
    data = written("jsonl", COLUMNS, [VALUES])
    assert list(json.loads(data).values()) == [*VALUES[:5], "2030-06-01T03:00:00+09:00", "2030-06-01", VALUES[7]]
    assert gzip.decompress(written("jsonl.gz", COLUMNS, [VALUES])) == data
    assert written("jsonl", "ab", [["\u2028", float("nan")]]) == b'{"a": "\\u2028", "b": null}\n'


def test_xlsx_keeps_numbers_and_has_times_as_dates_on_their_own_clock():
    [sheet] = sheets([*COLUMNS, "i", "j"], [[*VALUES, 2**60, date(1, 1, 1)]])
    times = WHEN.replace(tzinfo=None), WHEN.replace(tzinfo=None, hour=0)
    expected = (*VALUES[:5], *times, "Offer, Product", str(2**60), "0001-01-01")
    assert list(sheet.values)[1] == expected


def test_text_never_becomes_a_formula_in_csv():
    rows = csv_rows(["=a"], [[text] for text in FORMULAS] + [[["=1", "x"]]])
    assert rows == [[f"'{text}"] for text in ["=a", *FORMULAS, "=1, x"]]


def test_text_never_becomes_a_formula_or_markup_in_xlsx():
    texts = ["=1+1", "{=1}", "<r></r></is></c><c><f>1+1</f></c><c><is><r></r>", "<r>&</r>"]
    [sheet] = sheets(["a"], [[text] for text in texts])
    assert [(cell.data_type, cell.value) for [cell] in sheet.iter_rows(min_row=2)] == [("s", text) for text in texts]


def test_xlsx_continues_on_further_sheets(monkeypatch):
    monkeypatch.setattr(writers, "SHEET_ROWS", 3)
    found = [[value for [value] in sheet.values] for sheet in sheets(["n"], [[n] for n in range(5)])]
    assert found == [["n", 0, 1], ["n", 2, 3], ["n", 4]]


def test_a_cell_that_is_too_long_for_xlsx_says_that_it_was_cut():
    [sheet] = sheets("ab", [["😀" * 20_000, "x" * 32_767]])
    assert sheet["A2"].value.endswith("😀… [cut: 20000 characters in all]")
    assert len(sheet["A2"].value.encode("utf-16-le")) <= 2 * 32_767
    assert sheet["B2"].value == "x" * 32_767


@pytest.mark.parametrize("format", FORMATS)
def test_characters_that_cannot_be_encoded_do_not_stop_an_export(format):
    assert written(format, ["a"], [["\ud800\x00\x0b\uffff"]])


def test_a_spooled_file_is_ready_to_send():
    with spool_rows("jsonl", ["a"], [[1]]) as file:
        assert file.read() == b'{"a": 1}\n'


def test_the_format_follows_the_ending():
    assert [format_of(f"s3://b/{{task}}.{format.upper()}") for format in FORMATS] == list(FORMATS)
    with pytest.raises(Refusal, match="must end in"):
        format_of("rows.csv.gz")
