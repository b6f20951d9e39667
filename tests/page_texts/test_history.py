"""Versions, their screens and a cause's HTML, through real crawls."""

import pytest
from bs4 import BeautifulSoup

from knugi import api
from knugi.models import Change
from knugi.models.texts import CauseHtml, HtmlSample, LastText, TextVersion
from knugi.page_texts import versions
from tests.support.sites import html

STORY = "<p>Our oak is felled in winter, split by hand and dried in the open air for two whole years.</p>" * 5
NOINDEX = '<meta name="robots" content="noindex">'


@pytest.fixture
def about(site, make_product, clock):
    """`about(day, words)` crawls the one page with these words, on a day of June, and returns it."""
    product = make_product(urls=[site.url("/about")], days="none")

    def crawl(day, words):
        site.routes["/about"] = html("About", "", f"<h1>About</h1>{STORY}<p>{words}</p>")
        clock(f"06-{day:02} 12:00")
        api.crawl(product)
        return product.pages.get()

    return crawl


def edits():
    return list(Change.objects.filter(field="text").order_by("pk").values_list("before", "after"))


def days_kept():
    return [version.seen_at.day for version in TextVersion.objects.order_by("seen_at")]


def shown(client, address, selector="del, ins"):
    answer = client.get(address)
    assert answer.status_code == 200
    return [each.text for each in BeautifulSoup(answer.text, "html.parser").select(selector)]


def test_only_an_edit_costs_a_version(about):
    for day, words in enumerate(["500 yen", "500 yen", "<b>500</b>\n yen", "800 yen", "800 yen", "800 yen"], 1):
        about(day, words)
    assert edits() == [("500 yen", "800 yen")]
    assert days_kept() == [1, 4]


def test_a_counter_costs_no_version_until_it_rests_and_then_counts_again(about):
    for day in range(1, 8):
        about(day, f"Read {day} times")
    assert (len(edits()), days_kept()) == (3, [1, 2, 3, 4])
    about(8, "Read 7 times")
    assert (len(edits()), days_kept()) == (3, [1, 2, 3, 4, 8])
    about(9, "Read 9 times")
    assert edits()[3:] == [("Read 7 times", "Read 9 times")]


def test_a_page_that_was_crawled_before_texts_were_kept_gets_a_baseline(about):
    about(1, "500 yen")
    TextVersion.objects.all().delete()
    LastText.objects.all().delete()
    about(2, "800 yen")
    assert (edits(), days_kept()) == ([], [2])


def test_another_device_is_a_baseline(about):
    page = about(1, "Click here")
    type(page.product).objects.update(device="mobile" if page.product.device == "desktop" else "desktop")
    page.product.refresh_from_db()
    about(2, "Tap here")
    assert (edits(), days_kept()) == ([], [1, 2])


def test_a_wrong_page_is_no_version(about, site, clock):
    page = about(1, "500 yen")
    site.routes["/about"] = html("Page not found", "", "<h1>Page not found</h1>")
    clock("06-02 12:00")
    api.crawl(page.product)
    assert page.product.pages.get().verdict == "wrong_page"
    about(3, "500 yen")
    assert (edits(), days_kept()) == ([], [1])


def test_the_oldest_versions_give_way(about, monkeypatch):
    monkeypatch.setattr(versions, "MAX_VERSIONS", 2)
    for day in (1, 2, 3):
        about(day, f"{day} yen")
    assert days_kept() == [2, 3]


def test_a_delete_job_keeps_the_version_that_held_at_its_limit(about, knugi):
    for day in (1, 2, 20):
        about(day, f"{day} yen")
    knugi("sched", "create", "tidy", "", "--type", "delete", "--older-than", "10 days")
    knugi("sched", "run", "tidy", "--dry-run")
    assert days_kept() == [1, 2, 20]
    knugi("sched", "run", "tidy")
    assert days_kept() == [2, 20]
    knugi("sched", "run", "tidy", at="12-01 00:00")
    assert days_kept() == [20]


def test_the_timeline_and_any_two_dates_show_diffs(about, member):
    for day, price in ((1, "500"), (5, "800"), (9, "&lt;script&gt;")):
        page = about(day, f"Delivery to your door costs {price} yen.")
    viewer, address = member("Viewer", page.product), f"/admin/knugi/page/{page.pk}/text/"
    assert shown(viewer, f"/admin/knugi/page/{page.pk}/change/") == ["800", "<script>", "500", "800"]
    assert shown(viewer, address) == ["800", "<script>"]
    assert shown(viewer, f"{address}?before=2030-06-04&after=2030-06-05") == ["500", "800"]
    assert shown(viewer, f"{address}?before=9999-12-31&after=0001-01-01") == ["500", "<script>"]
    assert shown(viewer, f"{address}?before=2030-06-05&after=2030-06-08") == []
    assert shown(viewer, f"{address}?before=soon&after=2030-06-08", ".errorlist") == ["Enter a valid date."]
    assert member("Viewer").get(address).status_code == 404


def test_a_cause_has_one_pages_html_from_before_and_after(site, make_product, member, knugi):
    def deploy(head, numbers=range(6)):
        for n in numbers:
            site.routes[f"/item/{n}"] = html(f"Item {n}", head, f"<h1>Item {n}</h1><script>alert({n})</script>")

    def downloads():
        address = f"/admin/knugi/finding/?product_id={product.pk}&code=became_noindex&key="
        links = BeautifulSoup(viewer.get(address).text, "html.parser").select("a[href*=cause-html]")
        return [link["href"] for link in links]

    deploy("")
    product = make_product(urls=[site.url(f"/item/{n}") for n in range(6)], days="none")
    viewer, sound = member("Viewer", product), site.routes["/item/0"].body
    api.crawl(product)
    assert (HtmlSample.objects.count(), CauseHtml.objects.count()) == (1, 0)

    deploy(NOINDEX)
    api.crawl(product, site.url("/item/3"))
    assert [viewer.get(link).content for link in downloads()] == [sound, site.routes["/item/3"].body]
    api.crawl(product)
    api.crawl(product)
    before, after = map(viewer.get, downloads())
    assert (before.content, after.content) == (sound, site.routes["/item/0"].body)
    assert after["Content-Type"] == "application/octet-stream"
    assert after["Content-Disposition"] == 'attachment; filename="became_noindex-after.html.txt"'
    assert member("Viewer").get(downloads()[0]).status_code == 404

    deploy("")
    api.crawl(product)
    deploy(NOINDEX + "<!-- again -->", [0])
    api.crawl(product)
    assert b"again" in viewer.get(downloads()[1]).content

    knugi("sched", "create", "tidy", "", "--type", "delete", "--older-than", "1 day")
    knugi("sched", "run", "tidy", at="06-10 00:00")
    assert CauseHtml.objects.count() == 1
    deploy("")
    api.crawl(product)
    knugi("sched", "run", "tidy")
    assert CauseHtml.objects.count() == 0


def test_text_that_a_group_gains_is_one_change_of_the_site_on_each_timeline(site, make_product, boss):
    product = make_product(urls=[site.url(f"/item/{n}") for n in range(12)], days="none")
    for notice, price in (("", 500), ("<p>Closed for the holidays.</p>", 800)):
        for n in range(12):
            body = f"<h1>Item {n}</h1>{notice}<p>Number {n} costs {500 if n else price} yen.</p>"
            site.routes[f"/item/{n}"] = html(f"Item {n}", "", body)
        api.crawl(product)
    assert edits() == [("Number 0 costs 500 yen.", "Number 0 costs 800 yen.")]
    address = f"/admin/knugi/page/{product.pages.get(url=site.url('/item/5')).pk}/change/"
    assert "Closed for the holidays." in shown(boss, address, ".timeline")[0]
