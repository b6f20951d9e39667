import gzip
import io

import pytest
from xlsxwriter import Workbook

from knugi.messages import Refusal
from knugi.net.urls import readable
from knugi.redirects.reading import MAX_ROWS, read_map

SITE = "https://shop.test"
PAIRS = [("/a", "/x"), ("/会社", "/y?p=1")]


def read(data):
    return read_map(data.encode() if isinstance(data, str) else data, SITE + "/")


def pairs(data):
    return [tuple(readable(url).removeprefix(SITE) for url in (row.old, row.new)) for row in read(data)]


@pytest.mark.parametrize(
    "data",
    [
        "/a,/x\n/会社,/y?p=1",
        "/a\t/x\r/会社\t/y?p=1\r",
        "/a | /x\n/会社 | /y?p=1",
        "/a   /x\n\n# /b /z\n/会社\u3000/y?p=1 # moved",
        "/a -> /x\n/会社→/y?p=1",
        "New URL   Old URL\n/x /a\n/y?p=1 /会社",
        "Redirect 301 /a https://shop.test/x\nRedirect 301 /会社 /y?p=1",
        "/a /x;\n/会社 /y?p=1;",
        "Redirect to;Redirect from\n/x;/a\n/y?p=1;/会社",
        "From the old site to the new\nSite:,https://shop.test/\n\nOld,New\n/a,/x\nOld,New\n/会社,/y?p=1\nTotal,2",
        "#,新URL,参考URL,旧URL\n1,/x,/n,/a\n会社情報\n2,/y?p=1,/n,/会社",
        "Address,Status,Redirect URL\nshop.test/a,301,/x#top\n／会社,301,/y?p=1\n/a,301,/x",
        "Old path,New path,Old URL,New URL\n/a,/x,https://shop.test/a,https://shop.test/x\n/会社,/y?p=1,,",
        "新URL,旧パス,旧URL\n/x,/a,https://shop.test/a\n/y?p=1,/会社,https://shop.test/会社",
        "Old URL,New URL,New URL on staging\n/a,/x,/s/x\n/会社,/y?p=1,/s/y",
        "from,to\n/a,/x\n# /b,https://shop.test/z\n/会社,/y?p=1",
        "移行表\r\n転送先,転送元\r\n/x,/a\r\n/y?p=1,/会社".encode("cp932"),
        "旧URL\t新URL\n/a\t/x\n/会社\t/y?p=1".encode("utf-16"),
        gzip.compress("/a,/x\n/会社,/y?p=1".encode(), mtime=0),
    ],
)
def test_a_map_reads_the_same_however_it_was_saved(data):
    assert pairs(data) == PAIRS


def test_every_sheet_is_read_with_its_links_and_notes_are_left_out():
    file = io.BytesIO()
    with Workbook(file) as book:
        book.add_worksheet("Notes").write_row(0, 0, ["See", "https://wiki.test/"])
        first, second = book.add_worksheet("Items"), book.add_worksheet("News")
        first.write_row(2, 1, ["変更後", "変更前"])
        first.write_url(3, 1, f"{SITE}/x", string="The new page")
        first.write(3, 2, "/a")
        second.write_row(0, 0, PAIRS[1])
    assert pairs(file.getvalue()) == PAIRS
    assert [row.line for row in read(file.getvalue())] == ["Items:4", "News:1"]


def test_whole_urls_count_before_their_paths():
    assert pairs("Old path,New path,Old URL,New URL\n/a,/x,http://old.test/a,https://shop.test/x") == [
        ("http://old.test/a", "/x")
    ]


def test_a_column_whose_lookups_have_all_failed_is_reported_and_not_passed_over():
    (row,) = read("Old path,Old URL,New URL\n/a,https://shop.test/a,#N/A")
    assert "“#N/A” cannot be used" in row.detail
    file = io.BytesIO()
    with Workbook(file) as book:
        for name, new in (("Items", "/x"), ("News", "#N/A")):
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["Old URL", "New URL"])
            sheet.write_row(1, 0, [f"/{name}", new])
    assert [(row.line, row.fault) for row in read(file.getvalue())] == [
        ("Items:2", ""),
        ("News:2", "redirect_row_invalid"),
    ]


def test_a_path_is_on_the_site_even_beside_another_host():
    assert pairs("http://old.test/a,/x") == [("http://old.test/a", "/x")]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("/b,", "both an old and a new"),
        ("b.html,c.html", "must start with /"),
        ("/b,gone", "must start with /"),
        ("/b,#N/A", "“#N/A” cannot be used"),
        ("#N/A,/x", "“#N/A” cannot be used"),
        ("/b,同上", "“同上” cannot be used"),
        ("/blog/*,/news/:splat", "pattern"),
        ("/b,/map/35,139", "next cell"),
        ("https://me:s3cret@old.test/,/x", "password"),
    ],
)
def test_a_bad_row_is_reported_with_its_line(line, reason):
    good, bad = read(f"old,new\n/a,/x\n{line}")
    assert (good.fault, bad.fault, bad.line, bad.ok) == ("", "redirect_row_invalid", "3", False)
    assert reason in bad.detail
    assert "s3cret" not in bad.old + bad.detail


def test_rows_that_contradict_each_other_name_their_lines():
    rows = read("/a,/x\n/b,/c\n/a,/y\n/c,/z\n/d,/x")
    assert [row.contradicts for row in rows] == ["1, 3", "2, 4", "1, 3", "2, 4", ""]
    assert rows[0].detail == "These lines contradict each other: 1, 3."


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        ("/a,/b,/c\n/d,/e,/f", "unclear which of these columns"),
        ("https://shop.test/a\nhttps://shop.test/b", "holds no redirects"),
        (b"PK\x03\x04cut", "damaged"),
        (b"", "empty"),
    ],
)
def test_a_file_in_doubt_is_refused(data, reason):
    with pytest.raises(Refusal, match=reason):
        read(data)


def test_too_many_rows_are_refused():
    with pytest.raises(Refusal, match="more than 100,000 rows"):
        read("/a,/b\n" * (MAX_ROWS + 1))


def test_paths_need_a_site_address():
    with pytest.raises(Refusal, match="no site address"):
        read_map(b"/a,/b", "")
