"""What each cause says is at stake, the order that follows from it, and the chart of clicks."""

from datetime import date, timedelta

import pytest
from bs4 import BeautifulSoup
from django.utils import timezone

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.alerts.dispatch import send_alerts
from knugi.findings.causes import causes
from knugi.findings.stakes import Stake
from knugi.findings.wording.ticket import ticket
from knugi.models import Finding, SearchFigures
from knugi.monthly_report.document import make_report
from tests.admin.conftest import member  # noqa: F401
from tests.alerts.conftest import Receiver
from tests.search_console.downloads import give_clicks, give_days
from tests.sources.helpers import pass_in
from tests.support.linked import LinkedSite
from tests.support.months import story  # noqa: F401
from tests.support.sites import html, text

SITE = "https://a.test"


def open_on(product, code, numbers, key="", severity="error", **fields):
    pages = [product.pages.get(url=f"{SITE}/{n}") for n in numbers] or [None]
    fields |= {"values": {"cause": "", "status": 404, "url": ""}, "opened_at": timezone.now(), "severity": severity}
    Finding.objects.bulk_create(Finding(product=product, page=page, code=code, key=key, **fields) for page in pages)


def listed(findings):
    found = [(cause.code, cause.description.stake) for cause in causes(findings, most=20)]
    return [(code, stake and str(stake.words)) for code, stake in found]


@pytest.fixture
def shop(make_product):
    product = make_product(urls=[f"{SITE}/{n}" for n in range(9)])
    give_clicks(product, SITE, {"/0": 4000, "/1": 200, "/2": 1, "/3": 9000, "/old": 299})
    return product


def test_within_a_severity_the_most_clicks_come_first(shop):
    open_on(shop, "became_noindex", range(4, 9))
    open_on(shop, "became_blocked", [2])
    open_on(shop, "http_error", [0, 1], "404")
    open_on(shop, "h1_missing", [3], severity="warning")
    open_on(shop, "host_down", [], SITE, subject_kind="host", subject=f"{SITE}/")
    open_on(shop, "source_unreadable", [], subject_kind="source", subject=f"{SITE}/sitemap.xml")
    assert listed(shop.findings.all()) == [
        ("host_down", "These pages had 13,201 clicks in 28 days, 98% of the site’s."),
        ("http_error", "These pages had 4,200 clicks in 28 days, 31% of the site’s."),
        ("became_blocked", "This page had 1 click in 28 days, <1% of the site’s."),
        ("became_noindex", "No clicks from search are known for these pages."),
        ("source_unreadable", None),
        ("h1_missing", "This page had 9,000 clicks in 28 days, 67% of the site’s."),
    ]


def test_a_page_that_broke_twice_counts_once_and_an_old_address_has_its_own_clicks(shop):
    for _ in range(2):
        open_on(shop, "http_error", [1], "404", state="resolved", resolved_at=timezone.now())
    open_on(shop, "became_redirect", [], subject_kind="redirect", subject=f"{SITE}/old")
    assert [cause.description.stake.clicks for cause in causes(shop.findings.all(), most=9)] == [299, 200]


def test_products_are_compared_by_clicks_a_day_and_old_figures_say_so(shop, make_product):
    other = make_product("other", [f"{SITE}/0"])
    figures = give_clicks(other, SITE, {"/0": 5000}, days=365, ago=60)
    for product in (other, shop):
        open_on(product, "http_error", [0], "404")
    first, second = causes(Finding.objects.all(), most=9)
    assert (first.product, second.product) == (shop, other)
    assert str(second.description.stake.words).endswith(f"(Old figures: {figures.start} to {figures.end})")
    assert "At stake: This page had 4,000 clicks" in ticket(first.description, [], SITE)


@pytest.mark.parametrize(("clicks", "share"), [(0, "0"), (9, "<1"), (995, ">99"), (1000, "100"), (1200, "100")])
def test_only_all_is_a_hundred_per_cent(clicks, share):
    assert Stake(clicks, SearchFigures(clicks=1000)).share == share


def test_a_file_puts_the_pages_that_load_it_at_stake(site, make_product):
    linked = LinkedSite(site, items=3)
    linked.product = make_product(urls=linked.urls)
    linked.crawl()
    give_clicks(linked.product, site.origin, {"/": 900, "/item/0": 60, "/item/1": 30, "/item/2": 10})
    del site.routes["/img/0.png"], site.routes["/img/1.png"]
    linked.crawl()
    words = "The pages that point there had 90 clicks in 28 days, 9% of the site’s."
    assert listed(linked.findings()) == [("image_broken", words)]


def test_an_alert_the_digest_and_the_overview_lead_with_the_most_clicks(site, sites, make_product, admin_client):
    receiver, product = Receiver(sites(9)), make_product(urls=site.fill(5), days="none")
    add_channel(product, "webhook", receiver.url, digest=True)
    api.crawl(product)
    give_clicks(product, site.origin, {"/p/0": 310, "/p/1": 5, "/p/4": 685})
    site.routes |= {f"/p/{n}": html(f"/p/{n}", '<meta name="robots" content="noindex">') for n in (1, 2, 3)}
    site.routes["/p/0"] = text("Gone", 404)
    api.crawl(product)
    send_alerts()
    pass_in(8)
    alert, digest = ([cause for part in each["sections"] for cause in part["causes"]] for each in receiver.take())
    assert (
        [cause["code"] for cause in alert]
        == [cause["code"] for cause in digest[:2]]
        == ["http_error", "became_noindex"]
    )
    assert "310 clicks in 28 days, 31% of the site’s" in alert[0]["note"]
    assert "310 clicks in 28 days, 31% of the site’s" in digest[0]["label"]
    give_days(product, [30] * 10, ago=1, first_incomplete=timezone.now().date() - timedelta(days=1))
    chart = BeautifulSoup(admin_client.get(f"/admin/knugi/product/{product.pk}/overview/").text, "html.parser")
    assert (len(chart.select(".clicks rect")), len(chart.select(".clicks rect.carried"))) == (10, 1)
    (mark,) = chart.select(".clicks path.incident")
    assert "404" in mark.text and "noindex" in mark.text


def test_a_comparison_leads_with_the_most_clicks(sites, make_product):
    live, staging = sites(1), sites(2)
    product = make_product(urls=live.fill(4), address=live.origin)
    give_clicks(product, live.origin, {"/p/0": 20, "/p/3": 980})
    staging.fill(4)
    staging.routes["/p/0"] = html("/p/0", '<link rel="canonical" href="/p/3">')
    del staging.routes["/p/1"], staging.routes["/p/2"]
    found = api.compare(product, staging.origin).as_json()["causes"]
    assert [(cause["code"], cause["severity"], cause["stake"]) for cause in found] == [
        ("canonical_moved", "error", "This page had 20 clicks in 28 days, 2% of the site’s."),
        ("http_error", "error", "No clicks from search are known for these pages."),
    ]


def test_the_monthly_report_charts_its_clicks_and_leads_with_the_most(story):  # noqa: F811
    story.crawl("06-01 09:00")
    story.crawl("06-10 09:00", noindex=[1, 2, 3])
    story.at("06-20 09:00")
    story.site.routes["/0"] = text("Gone", 404)
    api.crawl(story.product)
    story.at("07-03 12:00")
    give_days(story.product, [50] * 60)
    give_clicks(story.product, story.site.origin, {"/0": 1330, "/1": 70})

    def report(month):
        return BeautifulSoup(make_report(story.product, date(2030, month, 1), "en").html, "html.parser")

    june = report(6)
    assert len(june.select(".clicks rect")) == 30
    assert [mark.text.partition(":")[0] for mark in june.select(".clicks path.incident")] == ["June 10", "June 20"]
    first, second = june.find("h3", string="Errors: to fix first").find_next("tbody").select("tr")
    assert "1,330 clicks in 28 days, 95% of the site’s. (Period: 2030-06-03 to 2030-06-30)" in first.text
    assert "70 clicks" in second.text
    assert not report(7).select(".clicks")


@pytest.mark.parametrize("group", ["Editor", "Viewer"])
def test_pages_can_be_sorted_by_clicks(shop, member, group):  # noqa: F811
    client = member(group, shop)
    overview = BeautifulSoup(client.get(f"/admin/knugi/product/{shop.pk}/overview/").text, "html.parser")
    pages = BeautifulSoup(client.get(overview.find("a", string="Pages by clicks")["href"]).text, "html.parser")
    assert [cell.text.strip() for cell in pages.select("td.field-click_count")][:4] == ["9,000", "4,000", "200", "1"]


def test_a_product_without_figures_shows_nothing_of_them(make_product, admin_client):
    product = make_product(urls=[f"{SITE}/0"])
    open_on(product, "http_error", [0], "404")
    assert listed(product.findings.all()) == [("http_error", None)]
    assert "Clicks from search" not in admin_client.get(f"/admin/knugi/product/{product.pk}/overview/").text
    assert "click_count" not in admin_client.get(f"/admin/knugi/page/?product_id={product.pk}").text
