"""Reading the Performance report's download, and storing what it holds."""

import io
from datetime import date

import pytest
import time_machine
import xlsxwriter

from knugi.messages import Refusal
from knugi.models import SearchFigures
from knugi.search_console.download import import_download, read_download
from knugi.search_console.periods import Period, read_period
from tests.search_console.downloads import DATES_HEADER, PAGES_HEADER, table, zipped

SITE = "https://a.test"
PAGES = [PAGES_HEADER, f"{SITE}/,1400,28000,5%,3.2", f"{SITE}/b,0,7,0%,40"]
READ = [(f"{SITE}/", 1400, 28000), (f"{SITE}/b", 0, 7)]
DATES = [DATES_HEADER, "2030-05-02,1500,30000,5%,3", "2030-05-01,1300,26000,5%,3"]
MAY = Period(date(2030, 5, 1), date(2030, 5, 2), 2)
DAYS = [(date(2030, 5, 2), 1500, 30000), (date(2030, 5, 1), 1300, 26000)]


@pytest.fixture
def shop(make_product):
    with time_machine.travel("2030-05-10 12:00+09:00"):
        yield make_product(urls=[f"{SITE}/", f"{SITE}/b", f"{SITE}/商品/"], address=SITE)


def clicks(product):
    return list(product.pages.order_by("pk").values_list("clicks", flat=True))


def test_an_english_zip():
    queries = ["Top queries,Clicks,Impressions,CTR,Position", f"{SITE}/b,9,9,100%,1"]
    filters = ["Filter,Value", "Search type,Web (text-based)", "Date,Last 3 months"]
    download = read_download(zipped(Queries=queries, Pages=PAGES, Chart=DATES, Filters=filters))
    assert (download.pages, download.days, download.period) == (READ, DAYS, MAY)


def test_a_japanese_zip_whatever_its_files_are_called():
    pages = ["上位のページ,クリック数,表示回数,CTR,掲載順位", *PAGES[1:]]
    dates = ["日付,クリック数,表示回数,CTR,掲載順位", *DATES[1:]]
    filters = ["フィルタ,値", "検索タイプ,ウェブ", "期間,過去 28 日間"]
    download = read_download(zipped(ページ=pages, 平均読み込み時間のチャート=dates, フィルタ=filters))
    assert (download.pages, download.days, download.period) == (READ, DAYS, MAY)
    assert read_download(zipped(ページ=pages, フィルタ=filters)).period == Period(days=28)


def test_a_workbook_with_numbers_and_dates_as_such():
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"default_date_format": "d/m/yy"}) as book:
        for header, rows in ((PAGES_HEADER, READ), (DATES_HEADER, DAYS)):
            sheet = book.add_worksheet()
            for number, row in enumerate([["Report for May"], header.split(","), *rows, ["Total", 1400]]):
                sheet.write_row(number, 0, row)
    download = read_download(data.getvalue())
    assert (download.pages, download.days) == (READ, DAYS)


@pytest.mark.parametrize(
    "data",
    [
        table(PAGES_HEADER, f'{SITE}/,"1,400","28,000",5%,3.2', PAGES[2]),
        table(PAGES_HEADER.replace(",", ";"), f"{SITE}/;1.400;28.000,00;5,1%;3,2", f"{SITE}/b;0;7;0%;40"),
        table(PAGES_HEADER, f"{SITE}/,1400.0,2.8E+04,0.05,3.2", PAGES[2]),
        "\r\n".join(PAGES).replace(",", "\t").encode("utf-16"),
        "\r\n".join(["上位のページ,クリック数,表示回数,クリック率,掲載順位", *PAGES[1:]]).encode("cp932"),
        table("Impressions,Top pages,Clicks", f"28000,{SITE}/,1400", f"7,{SITE}/b,0"),
    ],
    ids=["commas", "points", "decimals", "unicode text", "shift_jis", "moved columns"],
)
def test_a_table_that_a_spreadsheet_saved_again(data):
    assert read_download(data).pages == READ


@pytest.mark.parametrize(
    ("header", "figures", "period"),
    [
        ("Top pages,Last 7 days Clicks,Previous 7 days Clicks,Last 7 days Impressions", "5,9,50", Period(days=7)),
        (
            "上位のページ,前の 28 日間 クリック数,過去 28 日間 クリック数,過去 28 日間 表示回数",
            "9,5,50",
            Period(days=28),
        ),
        ("Top pages,4/29/30 - 4/30/30 Clicks,5/1/30 - 5/2/30 Clicks,5/1/30 - 5/2/30 Impressions", "9,5,50", MAY),
    ],
)
def test_of_a_comparison_the_later_period_counts(header, figures, period):
    download = read_download(table(header, f"{SITE}/,{figures}"))
    assert (download.pages, download.period) == ([(f"{SITE}/", 5, 50)], period)


@pytest.mark.parametrize(
    "written", [("2030/5/2", "2030/5/1"), ("5/2/30", "5/1/30"), ("02.05.2030", "01.05.2030"), ("2-May-30", "1-May-30")]
)
def test_dates_as_a_spreadsheet_writes_them(written):
    lines = [f"{day},{line.partition(',')[2]}" for day, line in zip(written, DATES[1:], strict=True)]
    assert read_download(table(DATES_HEADER, *lines)).days == DAYS


def test_weeks_and_hours_are_not_taken_for_days():
    weeks = [DATES_HEADER, "2030-05-01 - 2030-05-07,70,700,10%,3", "2030-05-08 - 2030-05-14,70,700,10%,3"]
    download = read_download(zipped(Pages=PAGES, Chart=weeks))
    assert (download.days, download.period.days) == ([], 14)
    assert read_download(zipped(Pages=PAGES, Chart=[DATES_HEADER, "2030-05-01,7,7", "2030-05-08,7,7"])).days == []
    hours = [DATES_HEADER, "2030-05-01 22:00,7,7", "2030-05-01 23:00,7,7", "2030-05-02 00:00,7,7"]
    assert read_download(zipped(Pages=PAGES, Chart=hours)).days == []


@pytest.mark.parametrize(
    ("text", "period"),
    [
        ("May 1, 2030-May 2, 2030", MAY),
        ("2030/05/01-2030/05/02", MAY),
        ("2030年5月1日～2030年5月2日", MAY),
        ("過去 3 か月間", Period(days=91)),
        ("Last 24 hours", Period(days=1)),
        ("Full duration", Period()),
    ],
)
def test_periods(text, period):
    assert read_period(text) == period


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (zipped(Pages=PAGES, Filters=["Filter,Value", "Search type,Web", "Page,+/blog/"]), "(Page: +/blog/)"),
        (zipped(Pages=PAGES, Filters=["フィルタ,値", "検索タイプ,画像"]), "(検索タイプ: 画像)"),
        (zipped(May=PAGES, June=PAGES), "more than one table"),
        (table("Top queries,Clicks", "pens,3"), "no table of pages"),
        (table("Top pages,Impressions", f"{SITE}/,3"), "tick Total clicks"),
        (table(PAGES_HEADER, f"{SITE}/,1.4K,9,5%,3"), "Line 2 has “1.4K”"),
        (table(PAGES_HEADER, f"{SITE}/,1,400,28000,5%,3"), "Line 2 has more cells"),
        (table(DATES_HEADER, "2030-13-45,1,1"), "dates cannot be read"),
        (zipped(Pages=PAGES)[:-30], "damaged"),
        (zipped(Pages=[PAGES_HEADER, "https://other.test/,5,5"], Dates=DATES), "it is about other.test"),
    ],
    ids=range(10),
)
def test_what_would_mislead_is_refused_and_the_old_figures_stay(shop, data, words):
    import_download(shop, table(*PAGES))
    with pytest.raises(Refusal) as refusal:
        import_download(shop, data)
    assert words in str(refusal.value)
    assert (clicks(shop), shop.search_days.count()) == ([1400, 0, None], 0)


def test_each_spelling_of_an_address_counts_for_its_page(shop):
    urls = [
        f"{SITE}/商品/",
        f"{SITE}/%e5%95%86%e5%93%81/#size",
        "http://www.a.test/商品",
        f"{SITE}/new",
        "https://b.test/",
    ]
    said = import_download(shop, table(PAGES_HEADER, *(f"{url},{10**n},{10**n}" for n, url in enumerate(urls))))
    assert (clicks(shop), shop.pages.last().impressions) == ([None, None, 111], 111)
    assert SearchFigures.of(shop).clicks == 1111
    assert "Period: not stated, imported on 2030-05-10" in str(said)


def test_the_dates_give_the_period_and_the_sites_total_and_a_later_download_replaces_the_pages(shop):
    said = import_download(shop, zipped(Pages=PAGES, Dates=DATES))
    assert str(said) == "Pages read: 2, of which 2 are watched. Period: 2030-05-01 to 2030-05-02."
    figures = SearchFigures.of(shop)
    assert (figures.clicks, figures.is_old) == (2800, False)
    with time_machine.travel("2030-06-10"):
        assert figures.is_old
        import_download(shop, zipped(Pages=[PAGES_HEADER, f"{SITE}/b,3,9"], Dates=[DATES_HEADER, "2030-06-09,3,9"]))
    assert clicks(shop) == [None, 3, None]
    assert list(shop.search_days.filter(is_final=False).values_list("day", flat=True)) == [date(2030, 6, 9)]
    assert shop.search_days.count() == 3


def test_a_table_of_dates_alone_leaves_the_pages(shop):
    import_download(shop, table(*PAGES))
    assert "no table of pages" in str(import_download(shop, table(*DATES)))
    assert (clicks(shop), shop.search_days.count()) == ([1400, 0, None], 2)


def test_a_site_in_a_folder_takes_only_its_part_of_the_property(make_product):
    blog = make_product(urls=[f"{SITE}/blog/1"], address=f"{SITE}/blog/")
    pages = [PAGES_HEADER, f"{SITE}/blog/1,350,900", f"{SITE}/blogs,1050,9000"]
    import_download(blog, zipped(Pages=pages, Dates=DATES))
    assert (SearchFigures.of(blog).clicks, blog.search_pages.count()) == (700, 1)
