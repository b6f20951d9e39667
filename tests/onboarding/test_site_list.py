import io

import pytest
import xlsxwriter

from knugi.messages import Refusal
from knugi.onboarding.site_list import MAX_SITES, ListedSite, read_site_list

A, B = "https://a.example/", "https://b.example/"
FULL = [(A, "Shop A", "文具の会", "1,15"), (B, "Blog", "", "")]


def read(text, encoding="utf-8"):
    """Each site without its line, and each bad row as its line."""
    rows = read_site_list(text if isinstance(text, bytes) else text.encode(encoding))
    return [row[1:] if isinstance(row, ListedSite) else row.line for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        f'URL,Name,Client,Run days\n{A},Shop A,文具の会,"1,15"\n{B},Blog,,\n',
        f"URL,Name,Client,Run days\n{A},Shop A,文具の会,1,15\n{B},Blog\n",
        f"Site;Customer (optional);Days;Website URL\nShop A;文具の会;1,15;{A}\nBlog;;;{B}\n",
        f"サイト一覧\n\nNo.\tサイト名\tサイトＵＲＬ\t顧客名\t実行日\t備考\n"
        f"1\tShop A\t{A}\t文具の会\t毎月１日・15日\tx\n2\tBlog\t{B}\n合計\t2",
        f"Website,Name,Company,Schedule,Staging\n{A},Shop A,文具の会,1;15,https://s.example/\n{B},Blog,,,https://t.example/",
        f"Shop A\t{A}\t文具の会\t1,15\nBlog\t{B}\n",
        f"```\n| URL | Name | Client | Days |\n|---|---|---|---|\n"
        f"| {A} | Shop A | 文具の会 | 1,15 |\n| {B} | Blog |||\n```",
        f"1;{A};Shop A;文具の会;1,15\n2;{B};Blog\n",
        f'{A},Shop A,文具の会,"1,15"\nURL,Name,Client,Days\n# later\n{B},Blog,,\nURL,Name,Client,Days\n',
    ],
)
def test_the_same_sites_are_read_however_the_list_is_laid_out(text):
    assert read(text) == FULL


@pytest.mark.parametrize("encoding", ["cp932", "euc_jp", "utf-8-sig", "utf-16"])
def test_japanese_headers_are_read_in_any_usual_encoding(encoding):
    assert read(f"サイト名,URL,クライアント\r\n店舗,{A},文具の会", encoding) == [(A, "店舗", "文具の会", "")]


def test_a_plain_list_may_have_bare_hosts_and_names_beside_them():
    rows = read(f"Our sites\n{A}\nshop.example.co.jp\n- {B} Blog, new\nShop C: https://c.example # soon\n")
    assert [row[:2] for row in rows] == [
        (A, ""),
        ("shop.example.co.jp", ""),
        (B, "Blog, new"),
        ("https://c.example", "Shop C"),
    ]


def test_days_without_a_header_are_never_taken_for_a_name():
    assert read(f'{A},"1,15"\n{B},7') == [(A, "", "", "1,15"), (B, "", "", "7")]
    assert read(f"{A},Shop,1,15\n{B},Blog,7") == [(A, "Shop", "", "1,15"), (B, "Blog", "", "7")]


def test_a_title_is_no_header_and_a_second_address_on_a_line_is_no_name():
    assert read(f"Sites\nOwner,URL\nSEO team,{A}") == [(A, "", "", "")]
    assert read(f"{A}\n{B} https://c.example/") == [(A, "", "", ""), "2"]


def test_a_name_that_looks_like_a_host_is_no_address():
    assert read(f"a.example,{A}\nb.example,{B}") == [(A, "a.example", "", ""), (B, "b.example", "", "")]


def test_a_bad_row_is_named_and_loses_no_other():
    text = f"Name,URL,Client\nNone,,x\nShop, Ltd,{A},x\nTwo,{A} {B},x\nBlog,{B},x\n"
    assert read(text) == ["2", "3", "4", (B, "Blog", "x", "")]


def test_a_workbook_is_read_without_its_sheet_of_notes():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet("Notes").write_column(0, 0, ["How to fill this in", "Ask first", "https://help.example/"])
        sheet = book.add_worksheet("Sites")
        for number, row in enumerate([("サイト", "URL", "実行日"), ("Shop", A, 15), ("Lost", "", 1)]):
            sheet.write_row(number, 0, row)
    assert read(file.getvalue()) == [(A, "Shop", "", "15"), "Sites:3"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{A},{B}\n{A}x,{B}x", "Several columns hold addresses: A, B"),
        (f"{A},1,15,Shop", "which column holds the run days"),
        ("Nothing\nhere", "names no site"),
        (f"{A}\n" * (MAX_SITES + 1), "more than 500 sites"),
    ],
    ids=["two columns", "split days", "no site", "too many"],
)
def test_a_list_in_doubt_is_refused_with_its_cause(text, cause):
    with pytest.raises(Refusal, match=cause):
        read(text)
