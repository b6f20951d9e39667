import re
from datetime import date

import pytest
from bs4 import BeautifulSoup
from django.core.management import CommandError, call_command
from django.utils import timezone

from knugi import api
from knugi.audit.codes import CODES
from knugi.findings.accepting import accept
from knugi.findings.incidents.recording import record_incidents
from knugi.findings.store import close
from knugi.models import Finding, Incident, Product
from knugi.monthly_report import client_words
from knugi.monthly_report.document import make_report
from knugi.totals.today import ABOUT_MONITORING

TITLE = "The page has become noindex"


def read(story, month, language="en"):
    document = make_report(Product.objects.get(), date(2030, month, 1), language)
    return document.summary, BeautifulSoup(document.html, "html.parser")


def rows(soup, heading):
    section = soup.find("h2", string=re.compile(heading)).parent
    return [[" ".join(cell.text.split()) for cell in row.select("td")[1:]] for row in section.select("tbody tr")]


def test_each_break_is_an_incident_of_its_own_month_even_beside_an_older_one(story):
    story.crawl("05-25 09:00")
    story.crawl("05-31 23:30", noindex=[0])
    story.crawl("06-10 09:00", noindex=[0, 1, 2])
    story.crawl("06-10 14:00", noindex=[0])
    story.crawl("07-01 00:30")
    story.crawl("08-02 09:00")
    summary, june = read(story, 6)
    assert summary == [
        "On June 30, search engines could index 3 of 4 pages, as many as last month.",
        "There was 1 incident, and it was fixed about 5 hours after it was found.",
        "One error remained, and needs attention.",
    ]
    assert rows(june, "Incidents") == [["2 pages", "June 10 09:00", "Fixed June 10 14:00", "5 hours"]]
    assert rows(june, "Still open") == [["1 page", "May 31, 2030"]]
    assert rows(read(story, 5)[1], "Incidents") == [["1 page", "May 31 23:30", "Not yet fixed", "–"]]
    assert rows(read(story, 7)[1], "Incidents") == [["1 page", "May 31 23:30", "Fixed July 1 00:30", "30 days"]]
    assert TITLE not in read(story, 8)[1].text


@pytest.mark.parametrize(("end", "words"), [(accept, "Left as intended"), (close, "No longer tracked")])
def test_what_ended_without_a_fix_is_not_called_fixed_and_was_open_until_then(story, end, words):
    story.crawl("06-01 09:00")
    story.crawl("06-10 09:00", noindex=[1])
    story.at("07-03 09:00")
    end(Finding.objects.filter(severity="error"))
    story.crawl("07-05 09:00")
    assert rows(read(story, 6)[1], "Still open") == [["1 page", "June 10, 2030"]]
    summary, july = read(story, 7)
    assert rows(july, "Incidents") == [["1 page", "June 10 09:00", f"{words} July 3 09:00", "–"]]
    assert summary[1:] == ["There was 1 incident.", "No known error remained."]


def test_months_before_the_watch_in_part_and_without_a_crawl_say_so(story):
    api.set_schedule(story.product, timezone="America/New_York")
    story.crawl("06-01 09:00")
    story.at("07-10 09:00")
    assert read(story, 4)[0] == ["The site was not yet being checked in this month."]
    may = read(story, 5)[1]
    assert "May 31, 2030 to May 31, 2030 (America/New_York)" in may.text
    assert [bar.text for bar in may.select(".good rect")] == ["May 31: 4"]
    assert read(story, 6)[0][1] == "Whether anything broke in this time is not known."
    july = read(story, 7)[1]
    assert ("interim" in july.text, len(july.select(".good rect.carried"))) == (True, 9)


def test_thousands_of_causes_stay_short_and_crawled_text_stays_text(story, django_assert_max_num_queries):
    story.crawl("06-01 09:00")
    page, now = story.product.pages.first(), timezone.now()
    Finding.objects.bulk_create(
        Finding(
            product=story.product, page=page, code="type_unknown", key=f"<img src={n}>", severity="error", opened_at=now
        )
        for n in range(2000)
    )
    record_incidents(story.product)
    with django_assert_max_num_queries(50):
        _, soup = read(story, 6, "ja")
    assert (len(rows(soup, "障害")), len(rows(soup, "未解決の問題"))) == (40, 15)
    assert all(text in soup.text for text in ("<img src=0>", "このほかに 1,960 件", "このほかに 1,985 件"))
    assert not soup.select("[src], [href], script")


def test_no_advice_speaks_of_the_console():
    codes = [code for code, words in CODES.items() if words.severity != "notice"]
    jargon = re.compile(r"(?i)knugi|finding|accept this|URL source|(from the|to the) product\b|product’s|Edit page")
    told = [code for code in codes if code not in ABOUT_MONITORING]
    words = {code: f"{client_words.title(Incident(code=code))} {client_words.advice(code, '')}" for code in told}
    assert {code: text for code, text in words.items() if jargon.search(text)} == {}


def test_the_command_writes_last_month_and_refuses_what_is_no_month(story, tmp_path):
    story.crawl("06-01 09:00")
    story.at("07-01 00:00")
    file = tmp_path / "report.html"
    call_command("report", "shop", "--language", "ja", "--output", str(file))
    for month, cause in (("2030-13", "is not a month"), ("2030-08", "has not begun")):
        with pytest.raises(CommandError, match=cause):
            call_command("report", "shop", "--month", month, "--output", str(file))
    assert "<title>shop サイト点検レポート（2030年6月）</title>" in file.read_text(encoding="utf-8")


def test_the_console_shows_and_downloads_it(story, admin_client, admin_user):
    assert "There is nothing to report yet" in admin_client.get("/admin/report/").text
    story.crawl("06-01 09:00")
    story.at("07-02 09:00")
    admin_client.force_login(admin_user)
    frame = BeautifulSoup(admin_client.get("/admin/report/").text, "html.parser").iframe["src"]
    download = admin_client.get(f"{frame}&download=1")
    assert download["Content-Disposition"] == 'attachment; filename="shop-2030-06-en.html"'
    assert download.text == admin_client.get(frame).text == make_report(story.product, date(2030, 6, 1), "en").html
    for query in ("month=2030-08", "month=June", "language=fr"):
        assert admin_client.get(f"/admin/report/file/?{query}").status_code == 400
