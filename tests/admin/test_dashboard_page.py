import re
from datetime import date, datetime, timedelta
from html import unescape

import pytest
import time_machine
from django.contrib.auth.models import Group, User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import escape

from knugi import api
from knugi.crawl.runs import start_run
from knugi.crontab.line import crontab_line
from knugi.dashboard.standings import standings
from knugi.models import Finding, Pass, Product, Schedule
from knugi.passes.missed import report_missed_days
from knugi.products import change_product
from knugi.templatetags.charts import percent_of

NOW = datetime.fromisoformat("2030-03-16T05:30+09:00")


@pytest.fixture(autouse=True)
def clock():
    with time_machine.travel(NOW):
        yield


@pytest.fixture
def add(make_product):
    """A product that has been there for months, with a page last checked so many days ago for each of `ages`."""

    def make(name, ages=(None,), **values):
        with time_machine.travel(NOW - timedelta(days=100)):
            product = make_product(name, [f"http://127.0.0.1/{name}/{n}" for n in range(len(ages))], **values)
        for page, age in zip(product.pages.order_by("id"), ages, strict=True):
            page.checked_at = page.good_at = None if age is None else NOW - timedelta(days=age)
            page.save()
        return product

    return make


def rows():
    return {row.product.name: row for row in standings(Product.objects.kept(), NOW)}


def shown(client):
    response = client.get("/admin/")
    assert response.status_code == 200
    return response.text


def break_pages(product, code="became_noindex", **values):
    for page in product.pages.all():
        Finding.objects.create(product=product, page=page, code=code, opened_at=NOW, **{"severity": "error"} | values)


def member_of(product, group="Viewer"):
    user = User.objects.create_user("member", is_staff=True)
    user.groups.set(Group.objects.filter(name=group))
    product.members.add(user)
    return user


def test_pages_are_counted_by_their_last_check_and_today_is_the_products_own(add):
    add("tokyo", [None, 45, 29, 0.5, 0.1])
    add("london", [0.5, 0.1], timezone="Europe/London")
    add("retired", [1, 45]).pages.filter(url__endswith="/1").update(retired=True)
    tokyo, london, retired = rows().values()
    assert (tokyo.pages, tokyo.recent, tokyo.today, tokyo.unchecked) == (5, 3, 1, 1)
    assert (tokyo.oldest_check, london.today) == (NOW - timedelta(days=45), 2)
    assert (retired.pages, retired.oldest_check) == (1, NOW - timedelta(days=1))
    assert [percent_of(part, 1000) for part in (0, 1, 999, 1000)] == ["0", "<1", "99", "100"]


def test_the_next_run_is_today_only_while_there_are_pages_and_passes_left(add):
    add("under way", days=[16, 20])
    add("finished", [0.1], days=[16, 20])
    add("hours over", days=[16], hours_from=1, hours_until=5)
    add("off", enabled=False)
    expected = [date(2030, 3, 16), date(2030, 3, 20), date(2030, 4, 16), None]
    assert [row.next_run for row in rows().values()] == expected


def test_the_trend_is_the_sites_health_and_unknown_days_stay_blank(add, admin_client):
    shop, blog = add("shop"), add("blog")
    for product, back, indexable, errors in ((shop, 40, 99, 9), (shop, 3, 10, 0), (shop, 1, 7, 3), (blog, 1, 5, 0)):
        product.daily_totals.create(day=NOW.date() - timedelta(days=back), indexable=indexable, errors=errors)
    assert rows()["shop"].trend == [*[(None, None)] * 26, (10, 0), (10, 0), (7, 3), (7, 3)]
    page = shown(admin_client)
    assert "Indexable pages: 12 now, and between 10 and 12 in the last 30 days." in page
    assert "Open errors: 0 now, and between 0 and 3 in the last 30 days." in page


def test_only_a_product_that_got_nothing_on_its_run_day_stands_out(add, admin_client):
    add("served", [1, 20], days=[15])
    Schedule.objects.update(last_triggered_date=date(2030, 3, 15))
    add("starved", [20], days=[15])
    add("never", days=[15])
    add("by hand", [1], days=[15])
    start_run(add("being crawled", days=[15]))
    api.set_days(add("just moved", days=[1]), [15])
    api.add_urls(add("just filled", [], days=[15]), "http://127.0.0.1/new")
    for name, modified in (("unchanged", 9), ("changed", 3)):
        product = add(name, [5], days=[15])
        change_product(product, incremental=True)
        product.pages.update(lastmod=NOW - timedelta(days=modified))
    assert [name for name, row in rows().items() if row.missed_day] == ["starved", "never"]
    report_missed_days(NOW)
    assert [name for name, row in rows().items() if row.missed_day] == ["starved", "never", "changed"]
    page = shown(admin_client)
    assert "3 products were not crawled" in page
    assert page.count("Not crawled on 2030-03-15") == 3
    assert page.index(">changed<") < page.index(">served<")


def test_two_silent_hours_bring_the_banner_and_only_superusers_see_the_line(add, admin_client, client):
    client.force_login(member_of(add("shop")))
    assert "Cron has not run yet" in shown(admin_client)
    Pass.objects.create(started_at=NOW - timedelta(minutes=121), cap=500)
    Pass.objects.create(started_at=NOW + timedelta(days=400), cap=500)
    assert escape(crontab_line()) in shown(admin_client)
    assert "Cron has stopped" in shown(client)
    assert "run_cron" not in shown(client)
    Pass.objects.create(started_at=NOW - timedelta(minutes=119), cap=500)
    assert "Cron is running" in shown(admin_client)
    assert "run_cron" not in shown(admin_client)


def test_an_empty_installation_leads_through_three_steps(admin_client):
    def steps():
        return [(step.done, bool(step.url)) for step in admin_client.get("/admin/").context["steps"]]

    assert steps() == [(False, True), (False, False), (False, False)]
    product = api.add_product("shop")
    assert steps() == [(True, True), (False, True), (False, True)]
    api.add_urls(product, "http://127.0.0.1/")
    assert [done for done, _ in steps()] == [True, True, False]
    api.set_days(product, [1])
    assert steps() == []


def test_open_errors_are_grouped_by_cause_and_stay_text(add, admin_client):
    product = add("<i>shop", [1, 1, 1])
    break_pages(product, "type_unknown", key="<script>")
    break_pages(product, "http_error", state="accepted")
    break_pages(product, "title_missing", severity="warning")
    response = admin_client.get("/admin/")
    assert [(cause.code, cause.pages) for cause in response.context["causes"]] == [("type_unknown", 3)]
    assert response.context["totals"]["errors"] == 3
    assert "&lt;script&gt;" in response.text
    assert "<i>" not in response.text
    to_its_pages = unescape(re.search(r'href="([^"]*code=type_unknown[^"]*)"', response.text)[1])
    assert admin_client.get(to_its_pages).context["cl"].result_count == 3


@pytest.mark.parametrize(("group", "sees_own"), [("Viewer", True), ("none", False)])
def test_a_member_sees_nothing_of_other_products(add, client, group, sees_own):
    own, other = add("own-shop"), add("other-shop", [1] * 7)
    for product in (own, other):
        break_pages(product)
        start_run(product)
    client.force_login(member_of(own, group))
    response = client.get("/admin/")
    assert ("own-shop" in response.text, "other-shop" in response.text) == (sees_own, False)
    assert response.context["totals"]["pages"] == response.context["totals"]["errors"] == int(sees_own)
    assert len(response.context["tasks"]) == int(sees_own)


def test_more_products_make_no_more_queries(add, admin_client):
    def queries_after(names):
        for name in names:
            break_pages(add(name, days=[15], incremental=True))
            start_run(add(f"{name} running"))
        with CaptureQueriesContext(connection) as queries:
            shown(admin_client)
        return len(queries)

    assert queries_after("a") == queries_after("bcdefg")


def switch(product, **days_ago):
    """`switch(product, off=2, on=1)` switches its automatic runs so many days before now."""
    for position, days in days_ago.items():
        with time_machine.travel(NOW - timedelta(days=days)):
            api.set_schedule(product, enabled=position == "on")


def test_switching_automatic_runs_off_excuses_only_the_run_days_that_end_meanwhile(add):
    switch(add("toggled", days=[15]), off=0, on=0)
    switch(add("off before", days=[15]), off=5, on=3)
    switch(add("off that day", days=[15]), off=2, on=0)
    switch(add("still off", days=[15]), off=0)
    assert [name for name, row in rows().items() if row.missed_day] == ["toggled", "off before"]
    assert len(report_missed_days(NOW)) == 2


def test_a_reported_day_is_marked_with_its_reason_until_the_product_is_crawled(add, admin_client):
    product = add("shop", days=[15])
    assert "The next one gives the reason." in shown(admin_client)
    report_missed_days(NOW)
    switch(product, off=0, on=0)
    api.set_days(product, [20])
    page = shown(admin_client)
    assert "Not crawled on 2030-03-15" in page and "Cron made no pass while it was due." in page
    product.pages.update(checked_at=NOW)
    assert "Not crawled on" not in shown(admin_client)


def test_an_offer_that_was_declined_stays_away(add, console, admin_user):
    add("shop", [1])
    console.log_in(admin_user)
    offers = console.open("/admin/").locator(".offer:visible")
    assert offers.count() == 2
    offers.filter(has_text="discovery").get_by_role("button", name="Do not offer this again").click()
    assert offers.count() == 1
    console.open("/admin/")
    assert [("spot checks" in text) for text in offers.all_inner_texts()] == [True]
