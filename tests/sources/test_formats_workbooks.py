import io
import zipfile
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import openpyxl
import pytest
import xlsxwriter

from knugi.exports.writers import FORMATS, write_rows
from knugi.messages import Refusal
from knugi.sources.formats import MAX_BYTES, Listed, read_document

A, B, C = (f"https://example.com/{name}" for name in "abc")
SHEET = "xl/worksheets/sheet1.xml"


@contextmanager
def editing(file):
    with xlsxwriter.Workbook(file, {"strings_to_urls": False}) as book:
        yield book


def workbook(**sheets):
    with editing(file := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


def patched(data, part, old, new):
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(file := io.BytesIO(), "w", 8) as copy:
        assert old in source.read(part)
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new, 1) if name == part else source.read(name))
    return file.getvalue()


def read(data, **options):
    return [(e.line, e.url if isinstance(e, Listed) else "bad") for e in read_document(data, **options)]


def test_every_sheet_is_read_and_lines_name_their_sheet():
    data = workbook(
        Cover=[["Report"], ["by", "us"]], 商品=[["Title"], [], ["No", "URL"], [1, A], [2, "soon"]], More=[[B]]
    )
    assert read(data) == [("商品:4", A), ("商品:5", "bad"), ("More:1", B)]


def test_linked_cells_and_formulas_give_their_targets():
    with editing(file := io.BytesIO()) as book:
        sheet = book.add_worksheet("S")
        sheet.write_url(0, 0, A, string="Home")
        sheet.write_formula(1, 0, f'=HYPERLINK("{B}","About")', value="About")
        sheet.write_formula(2, 0, '=HYPERLINK("https://example.com/"&B3)', value=C)
        sheet.write_url(3, 0, A, string=B)
        sheet.write_url(4, 0, C, string="https://exam…")
    assert [url for _, url in read(file.getvalue())] == [A, B, C, B, C]


@pytest.mark.parametrize(
    "formula",
    [
        '=HYPERLINK("https://example.com/"&A3)',
        '=HYPERLINK($B$1 & "/" & A3, "Open, " & A3)',
        '=HYPERLINK(CONCATENATE("https://example.com","/",A3),"Open")',
        "=HYPERLINK(C3,A3)",
    ],
)
def test_a_link_that_a_formula_puts_together_is_worked_out(formula):
    data = workbook(S=[["Site:", "https://example.com"], ["Slug", "URL", "Note"], ["a", formula, A]])
    assert read(data) == [("S:3", A)]


def test_a_formula_that_was_filled_down_leads_elsewhere_in_each_row():
    data = workbook(S=[["a", '=HYPERLINK("https://example.com/"&A1,"A1")'], ["b", "=1"]])
    data = patched(data, SHEET, b"<f>HYPERLINK", b'<f t="shared" ref="B1:B2" si="0">HYPERLINK')
    assert read(patched(data, SHEET, b"<f>1</f>", b'<f t="shared" si="0"/>')) == [("S:1", A), ("S:2", B)]


@pytest.mark.parametrize("part", ["LOWER(A1)", "Other!A1", "C1"])
def test_a_formula_that_cannot_be_worked_out_is_named_as_the_cause(part):
    [row] = read_document(workbook(S=[["a", f'=HYPERLINK("https://example.com/"&{part},"Open")']]))
    assert "formula" in str(row.reason)


def test_a_cell_with_a_space_is_the_whole_address():
    assert read(workbook(S=[[f"{A}/red shoes"]])) == [("S:1", f"{A}/red%20shoes")]


def test_a_file_from_another_program_reads_too():
    book = openpyxl.Workbook()
    book.active["C7"] = "Home"
    book.active["C7"].hyperlink = A
    book.save(file := io.BytesIO())
    assert read(file.getvalue()) == [("Sheet:7", A)]


def test_phonetic_readings_are_not_part_of_a_url():
    data = patched(workbook(S=[[A]]), "xl/sharedStrings.xml", b"</t>", "</t><rPh><t>エー</t></rPh>".encode())
    assert read(data) == [("S:1", A)]


@pytest.mark.parametrize(("old", "new"), [("shared", "Shared"), ("/", "\\")])
def test_parts_are_found_however_their_names_are_spelled(old, new):
    with zipfile.ZipFile(io.BytesIO(workbook(S=[[A]]))) as source, zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            copy.writestr(name.replace(old, new), source.read(name))
    assert read(file.getvalue()) == [("S:1", A)]


def test_a_far_off_cell_costs_nothing():
    with editing(file := io.BytesIO()) as book:
        book.add_worksheet("S").write("XFD1048576", A)
    assert read(file.getvalue()) == [("S:1048576", A)]


def test_a_sheet_in_doubt_is_named_and_a_column_chooses():
    data = workbook(First=[[C]], Moves=[["Old", "New"], [A, B]])
    with pytest.raises(Refusal, match=r"sheet Moves.*A \(Old\), B \(New\)"):
        next(iter(read_document(data)))
    assert read(data, column="new") == [("Moves:2", B)]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"<worksheet", b'<!DOCTYPE w [<!ENTITY a "b">]><worksheet', "entities"),
        (b"</sheetData>", b"", "damaged"),
        (b"<v>0</v>", b"<v>9</v>", "damaged"),
    ],
)
def test_a_broken_workbook_is_refused(old, new, cause):
    with pytest.raises(Refusal, match=cause):
        read(patched(workbook(S=[[A]]), SHEET, old, new))


def test_a_workbook_that_unpacks_past_the_limit_is_refused():
    with pytest.raises(Refusal, match="50 MB"):
        read(patched(workbook(S=[[A]]), SHEET, b"<row", b" " * MAX_BYTES + b"<row"))


def test_a_link_over_the_whole_sheet_is_refused():
    with editing(file := io.BytesIO()) as book:
        book.add_worksheet().write_url("A1", A)
    with pytest.raises(Refusal, match="more than"):
        read(patched(file.getvalue(), SHEET, b'<hyperlink ref="A1"', b'<hyperlink ref="A1:XFD1048576"'))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("product", ["shop", "# 1, =x", "https://shop.test/"])
def test_an_export_of_urls_imports_again_unchanged(format, product):
    when = datetime(2024, 5, 6, 7, 8, 9, tzinfo=UTC)
    pages = [(f"{A},1;2|3", when), (f"{B}?q=%22%E5%95%86&x=_x0041_", None), (f"{C}/_x000D_", when)]
    write_rows(file := io.BytesIO(), format, ["product", "url", "lastmod"], [(product, *page) for page in pages])
    if format == "xlsx":  # its dates have no zone, and so count in the last
        pages = [(url, lastmod and lastmod + timedelta(hours=12)) for url, lastmod in pages]
    assert [(entry.url, entry.lastmod) for entry in read_document(file.getvalue())] == pages
