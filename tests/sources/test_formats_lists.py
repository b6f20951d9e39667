import gzip
import io
import zipfile
from urllib.parse import quote

import pytest

from knugi.messages import Refusal
from knugi.sources.formats import MAX_BYTES, MAX_URLS, Listed, Rejected, read_document

A, B, MAP = "https://example.com/a", "https://example.com/b", "https://example.com/map/35,139"
GOODS = "https://example.com/%E5%95%86%E5%93%81"


def read(text, **options):
    """The URLs, and the lines of the bad rows."""
    entries = list(read_document(text.encode() if isinstance(text, str) else text, **options))
    return [e.url for e in entries if isinstance(e, Listed)], [e.line for e in entries if isinstance(e, Rejected)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp932"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_a_table_reads_the_same_however_it_was_saved(encoding, end, delimiter):
    rows = [
        ["監視対象①"],
        [],
        ["ページ名", "ＵＲＬ"],
        ["商品", "https://example.com/商品"],
        ["", ""],
        ["地図", f'"{MAP}"'],
    ]
    assert read(end.join(map(delimiter.join, rows)).encode(encoding)) == ([GOODS, MAP], [])


@pytest.mark.parametrize("above", ["", "URL\n", "Pages, May 2024\n", "# URL, one a line\n", "Our list; new\n\nURL\n"])
@pytest.mark.parametrize(
    "urls",
    [
        [MAP],
        [A, MAP],
        [MAP, f"{B}/36,140"],
        [f"{A};sid=1", f"{B};sid=2"],
        [f"{A}?tags=x,y", f"{B}?tags=X,Y"],
        [f"{A}/Washington,_D.C.", f"{A}/Paris,Texas"],
        [f"{A}?to=x,{B}", B],
    ],
)
def test_a_plain_list_is_never_split(above, urls):
    assert read(above + "\n".join(urls)) == (urls, [])


@pytest.mark.parametrize(
    "text",
    [
        f"{A},Top page\n{B},About",
        f"{A},トップ\n{B},会社概要",
        f"{A},\n{B},",
        f"{A},200\n{B},404",
        f"{A};2024-05-06\n{B};2024-05-07",
        f"{A}\tx\n{B}",
        f'"{A}",1\n"{B}",2',
        f"1,{A}\n2,{B}",
        f"{A},12,0.5\n{B},3,0.7",
        f"URL,Name\n{A},Hello, world\n{B},x",
        f"<URL一覧>\n{A}\n{B}",
        f"Seite;Wert\n{A};1,5\n{B};2,5",
        f"sep=;\nName;URL\nx;{A}\ny;{B}",
        f"URL,Note\n{A}\n{B},new",
        f"URL, Name\n{A},a\n{B},b",
        f"#,Name,URL\n1,x,{A}\n#2,y,{B}",
        f"Name,URL\n#sale,{A}\n#{MAP},old\nx,{B}\nTotal,,7",
        f'Name,URL\n"two\nlines",{A}\n"say ""hi""",{B}',
        f'Name,URL\n"unclosed,{A}\nx,{B}',
        f'Name,URL\n"27" screen,{A}\nx\0y,{B}',
        f"Site:,https://example.com/\nName,URL\nx,{A}\ny,{B}",
        f"Site,https://example.com/\n\nName,URL\nx,{A}\ny,{B}",
        f"Pages of https://example.com/\nURL\n{A}\n{B}",
        f"x,{A}\nName,URL\ny,{B}",
        f"URL\n{A}\n\ufeffURL\n{B}\n\x1a",
        f"Top pages,Clicks\n{A},1\n{B},2",
        f"上位のページ,クリック数\n{A},1\n{B},2",
        f"Internal - All\nCanonical,Address,Redirect URL\n{B},{A},\n{B},{B},{A}",
        f"商品URL,画像URL\n{A},{A}.jpg\n{B},{B}.jpg",
        f"Name,Address,Website\nx,1 High St,{A}\ny,2 Low St,{B}",
        f"Old,New\n{A},{A}\n{B},{B}",
        f'URL,Name\n"{A}\n{B}",x',
        f"- {A}\n2. <{B}>  \n#{MAP}",
        f'"{A}"\n[About]({B})',
        f"{A} # home, mostly\n\u200b{B}\xa0",
        f"{A} {B}",
        f"{A}, {B}",
        f"{A}、{B}",
        "ｈｔｔｐｓ：／／ｅｘａｍｐｌｅ．ｃｏｍ／ａ\nhttps：//example.com/b",
        f'URL\n"=HYPERLINK(""{A}"",""x"")"\n{B}',
        f'Link,Name\n"=HYPERLINK(""{A}"",""x"")",x\n{B},y',
        f'{{"product": "p", "url": "{A}"}}\r\n\r\n{{"URL": "{B}"}}',
    ],
)
def test_lists_as_people_keep_them_give_their_pages_and_no_bad_rows(text):
    assert read(text) == ([A, B], [])


@pytest.mark.parametrize(
    "bad",
    [
        "htp://example.com/x",
        "example.com/x",
        "www.example.com",
        "/x",
        "https://",
    ],
)
def test_a_mistyped_url_is_reported_even_on_the_first_line(bad):
    assert read(f"{bad}\n{A}\n\n{bad}\n{B}") == ([A, B], ["1", "4"])
    assert read(f"Name,URL\nx,{bad}\ny,{A}") == ([A], ["2"])


@pytest.mark.parametrize("url", [A, f"{A}/", f"{A}.html", f"{A}?id=1", MAP, "https://example.com/商品"])
def test_a_label_after_a_url_is_left_out(url):
    for label in (" トップ", "　題", " Top page", " about us", " - Home", ": A/B test", " (old)", "  x.pdf"):
        assert read(f"{url}{label}\n{B} 会社概要") == read(f"{url}\n{B}"), label


@pytest.mark.parametrize("path", ["annual report.pdf", "資料 最新版.pdf", "my files/a", "Our Team/", "?q=red shoes"])
def test_a_space_within_a_url_is_kept(path):
    assert read(f"{A}/{path}") == ([f"{A}/{quote(path, safe='/?=')}"], [])


SPACED = ["red shoes", "商品/赤い 靴", "商品/赤い　靴", "wiki/New York", "iPhone ケース", "sale 2024"]


@pytest.mark.parametrize("path", SPACED)
def test_a_cell_is_the_whole_address_and_a_line_in_doubt_is_refused(path):
    whole = f"{A}/{quote(path)}"
    assert read(f"Name,URL\nx,{A}/{path}\ny,{B}") == read(f"URL\n{A}/{path}\n{B}") == ([whole, B], [])
    assert read(f"{A}/{path}\n{B}", content_type="text/csv") == ([whole, B], [])
    assert read(f"{A}/{path}\n{B}") == ([B], ["1"])


def test_a_cell_may_still_have_a_remark_that_is_clearly_one():
    assert read(f"Name,URL\nx,{A} (old)\ny,{B} 会社概要") == ([A, B], [])


def test_a_formula_in_a_text_file_is_worked_out():
    assert read('Slug,URL\na,"=HYPERLINK(""https://example.com/""&A2,""x"")"') == ([A], [])


def test_rows_without_a_url_are_reported_by_their_first_line():
    assert read(f'Name,URL\n"a\nb",soon\nSection\nx,{A}\n{B},\ny,#N/A') == ([A], ["2", "6", "7"])


def test_a_url_cut_by_its_own_unquoted_delimiter_is_reported_and_not_shortened():
    assert read(f"Name,URL\nx,{MAP}\ny,{B}") == ([B], ["2"])
    assert read(f"URL;Name\n{A};sid=1;x\n{B};y") == ([B], ["2"])


def test_a_bad_first_row_is_not_taken_for_a_title():
    assert read(f"Name,Link\nx,soon\ny,{A}") == ([A], ["2"])


def test_paths_in_the_url_column_are_not_replaced_by_another_columns_urls():
    assert read(f"URL,Canonical\n/a,{A}") == ([], ["2"])
    assert read(f"URL,Canonical\n/b,{A}", base=A) == ([B], [])


def test_a_bad_row_does_not_repeat_a_password():
    [row] = read_document(b"https://me:hunter2@example.com/")
    assert row.text == "https://***@example.com/"


@pytest.mark.parametrize("column", ["New URL", "new_url", "C", "3"])
def test_columns_in_doubt_are_named_and_one_can_be_chosen(column):
    text = f"URL\n\nName,Old URL,New URL\nx,{A},{B}"
    with pytest.raises(Refusal, match=r"B \(Old URL\), C \(New URL\).*--column"):
        read(text)
    assert read(text, column=column) == ([B], [])


def test_an_unknown_column_is_refused_with_those_that_exist():
    with pytest.raises(Refusal, match=r"no column Link.*A \(URL\)"):
        read(f"URL\n{A}", column="Link")


def test_urls_far_down_the_file_are_found():
    assert read("note\n" * 3000 + A) == ([A], [])


def test_search_consoles_zip_gives_its_pages():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("Queries.csv", "Top queries,Clicks\nexample.com/shop,3\nshoes,2")
        archive.writestr("Pages.csv", f"Top pages,Clicks\n{A},1")
        archive.writestr("Filters.csv", f"Filter,Value\nSearch type,Web\nDate,Last 3 months\nPage,{B}")
    assert read(data.getvalue()) == ([A], ["Filters.csv:4"])


def test_a_cut_gzip_list_yields_whole_lines_only_and_then_refuses():
    urls = [f"{A}/{number}/end" for number in range(5000)]
    found = []
    with pytest.raises(Refusal, match="cut short"):
        found.extend(e.url for e in read_document(gzip.compress("\n".join(urls).encode())[:-3000]))
    assert found
    assert found == urls[: len(found)]


def test_json_lines_report_bad_lines_and_refuse_a_cut_end():
    assert read(f'{{"url": "{A}"}}\n[1]\n{{"url": 1}}\n{{oops\n') == ([A], ["2", "3", "4"])
    with pytest.raises(Refusal, match="cut short at line 2"):
        read(f'{{"url": "{A}"}}\n{{"url": "htt')


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "empty"),
        (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500), r"old \.xls"),
        (lambda: b"%PDF-1.4\nhttps://example.com/", "cannot be read as text"),
        (lambda: b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "cannot be read as text"),
        (lambda: b"PK\x03\x04 and no more", "damaged"),
        (lambda: gzip.compress(A.encode())[:-8] + bytes(8), "damaged"),
        (lambda: bytes(MAX_BYTES + 1), "50 MB"),
        (lambda: gzip.compress(bytes(2**20)) * 5000, "50 MB"),
        (lambda: b"http://a.test/\n" * (MAX_URLS + 1), "1,000,000 URLs"),
        (lambda: b"\n" * 6_000_000, "lines"),
        (lambda: b"URL,Name\n" + b"x," * 2000, "filled cells"),
        (lambda: f'["{A}", "{B}"]'.encode(), "only as JSON Lines"),
        (lambda: b"," * 2_000_000, "Line 1 is longer"),
    ],
)
def test_what_cannot_be_read_is_refused_before_any_entry(make, cause):
    with pytest.raises(Refusal, match=cause):
        next(iter(read_document(make())))


@pytest.mark.parametrize("text", [f"{A},home\n{B},shop", f"{A};1\n{B};2", f"{A},top,3\n{B},news,4"])
def test_even_rows_are_columns_only_in_a_file_that_is_said_to_be_csv(text):
    assert read(text, content_type="text/csv") == ([A, B], [])
    assert read(text) == (text.split(), [])


@pytest.mark.parametrize(
    "urls",
    [
        [MAP, f"{B}/36,140"],
        [f"{A},b", B],
        [f"{A}?t=x,y", f"{B}?t=y,z"],
        [f"{A};s=1", f"{B};s=2"],
        [f"{A},w/1", f"{B},w/2"],
    ],
)
def test_a_plain_list_stays_whole_when_it_is_saved_as_csv(urls):
    assert read("\n".join(urls), content_type="text/csv") == (urls, [])
