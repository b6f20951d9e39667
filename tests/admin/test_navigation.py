from datetime import timedelta

import pytest
import time_machine
from bs4 import BeautifulSoup
from django.contrib.auth.models import Group, Permission
from django.utils import timezone
from django.utils.html import strip_tags

from knugi import api
from knugi.admin import cells
from knugi.crawl.runs import start_run
from knugi.models import Task
from tests.admin.walking import addresses, with_product

SIDEBAR, TABS, SECOND_LEVEL = "#menu nav", ".product-bar nav", ".second-level"


def links_in(answer, place, which="a"):
    return {link.text: link["href"] for link in BeautifulSoup(answer.text, "html.parser").select(f"{place} {which}")}


def marked_in(answer, place):
    return list(links_in(answer, place, "[aria-current]"))


def tabs_of(client, product):
    """The tabs with their screens, each of which must open and mark where it is."""
    sections = {}
    for section, first in links_in(client.get(f"/admin/knugi/product/{product.pk}/overview/"), TABS).items():
        screens = links_in(client.get(first), SECOND_LEVEL)
        for screen, href in screens.items() or [(None, first)]:
            answer = client.get(href)
            assert (answer.status_code, marked_in(answer, TABS)) == (200, [section]), href
            assert marked_in(answer, SECOND_LEVEL) == ([screen] if screen else []), href
        sections[section] = list(screens)
    return sections


def test_a_products_tabs_lead_to_its_screens_and_stay_on_each(boss, shop):
    tabs = tabs_of(boss, shop.product)
    assert len(tabs) <= 7
    assert tabs["Inbox"] == ["Causes", "Findings", "Changes"]
    assert tabs["Settings"] == [
        "General",
        "Cron schedule",
        "URL source",
        "Discovery",
        "Search Console",
        "Alerts",
        "Severities",
        "Jobs",
        "History",
    ]


def test_the_screen_of_one_cause_belongs_with_the_causes(boss, shop):
    findings = f"/admin/knugi/finding/?product_id={shop.product.pk}&code=http_error"
    assert marked_in(boss.get(findings), SECOND_LEVEL) == ["Findings"]
    assert marked_in(boss.get(f"{findings}&key=404"), SECOND_LEVEL) == ["Causes"]


def test_a_viewer_is_offered_only_what_they_may_open(shop, member):
    viewer = member("Viewer", shop.product)
    tabs = tabs_of(viewer, shop.product)
    assert not {"General", "Cron schedule", "URL source"} & set(tabs["Settings"])
    assert "History" in tabs["Settings"]
    assert not {"Cron schedule", "Users", "Global settings"} & links_in(viewer.get("/admin/"), SIDEBAR).keys()


def test_outside_a_product_the_second_level_has_the_lists_of_all_products(boss, shop):
    levels = [links_in(boss.get(f"/admin/{path}/"), SECOND_LEVEL) for path in ("knugi/result", "auth/user", "api")]
    assert list(map(list, levels)) == [["Runs", "Results", "Activity"], ["Users", "Groups"], []]
    assert levels[0]["Runs"] == "/admin/knugi/run/"


def test_every_screen_marks_where_it_is(boss, broken_shop):
    unmarked = set()
    for name, address in addresses():
        answer = boss.get(with_product(address, broken_shop.product))
        if answer.status_code == 200 and b"<main" in answer.getvalue():
            places = [place for place in (SIDEBAR, TABS, SECOND_LEVEL) if links_in(answer, place)]
            unmarked |= {(name, place) for place in places if len(marked_in(answer, place)) != 1}
    # One's own password is reached from the foot of the sidebar.
    assert unmarked == {("password_change", SIDEBAR), ("password_change_done", SIDEBAR)}


def test_the_switcher_keeps_the_screen_but_not_another_products_row(boss, shop, make_product):
    other = make_product("other")
    assert f'href="/admin/alerts/?product_id={other.pk}"' in boss.get("/admin/alerts/").text
    of_one_page = boss.get(f"/admin/knugi/page/{shop.page(1).pk}/change/")
    assert f'href="/admin/knugi/product/{other.pk}/overview/"' in of_one_page.text


@pytest.mark.parametrize("screen", ["inbox/", "knugi/finding/", "knugi/change/", "knugi/run/", "knugi/result/"])
def test_an_empty_screen_names_the_next_step_and_gives_no_all_clear_before_a_crawl(boss, make_product, site, screen):
    def step():
        card = BeautifulSoup(boss.get(f"/admin/{screen}").text, "html.parser").select_one(".empty .button")
        return card and boss.get(card["href"]).status_code == 200 and card.text

    assert step() == "Add a product"
    product = make_product()
    assert step() == "Add URLs"
    api.add_urls(product, site.fill(1))
    assert step() == "Crawl now"
    api.crawl(product)
    assert step() is None


def test_crawling_now_is_not_offered_where_there_is_nothing_to_crawl(boss, make_product):
    assert "No products yet" in boss.get("/admin/knugi/run/now/").text
    make_product()
    text = boss.get("/admin/knugi/run/now/").text
    assert "no pages yet" in text and "Start the crawl" not in text


def test_deleting_a_page_names_it(boss, shop):
    page = shop.page(1)
    text = boss.get(f"/admin/knugi/page/{page.pk}/delete/").text
    assert "Delete this page?" in text and page.url in text


@time_machine.travel("2030-03-14T00:10+09:00")
def test_a_recent_time_goes_by_the_calendar_of_the_readers_zone():
    times = [cells.lately(timezone.now() - timedelta(hours=hours)) for hours in (0, 1, 25, 24 * 7)]
    assert list(map(strip_tags, times)) == [
        "today 00:10 JST",
        "yesterday 23:10 JST",
        "Tuesday 23:10 JST",
        "2030-03-07 00:10 JST",
    ]


def test_a_long_url_does_not_push_what_is_wrong_out_of_sight():
    short = "https://shop.test/items/1 answered with status 404."
    brief = cells.brief(f"https://shop.test/{'x' * 300}/end answered with status 404.")
    assert (cells.brief(short), len(brief)) == (short, 100)
    assert brief.startswith("https://shop.test/x") and brief.endswith("x/end answered with status 404.")


def test_a_products_empty_list_does_not_blame_a_filter(boss, make_product):
    address = f"/admin/knugi/run/?product_id={make_product('new').pk}"
    assert "This product has no pages yet." in boss.get(address).text
    assert "Nothing matches" in boss.get(f"{address}&state__exact=failed").text


def test_a_jobs_crawl_shows_its_job_to_its_owner_alone_who_alone_cancels_it(shop, member):
    owner, colleague = member("Editor", shop.product), member("Editor", shop.product)
    run = start_run(shop.product, owner=owner.user)
    Task.objects.filter(pk=run.pk).update(job_name="quiet_plan", trigger="job")
    page = f"/admin/knugi/run/{run.pk}/change/"
    assert "quiet_plan" in owner.get(page).text
    for address in (page, "/admin/knugi/run/export/"):
        seen = colleague.get(address).getvalue()
        assert b"acorn-shop" in seen
        assert b"quiet_plan" not in seen
    cancel = f"/admin/tasks/{run.pk}/cancel/"
    assert cancel not in colleague.get("/admin/").text
    assert colleague.post(cancel).status_code == 403
    assert Task.objects.get(pk=run.pk).is_live
    owner.post(cancel)
    assert Task.objects.get(pk=run.pk).state == "cancelled"


def test_a_jobs_crawl_that_never_became_a_run_leads_to_its_task(boss, shop):
    task = Task.objects.create(kind="crawl", product=shop.product, job_name="nightly")
    overview = boss.get(f"/admin/knugi/product/{shop.product.pk}/overview/")
    assert f'href="/admin/knugi/task/{task.pk}/change/"' in overview.text


def test_a_group_of_ones_own_is_made_from_permissions_in_plain_words(boss):
    assert "Runs: crawl now" in boss.get("/admin/auth/group/add/").text
    boss.post("/admin/auth/group/add/", {"name": "Crew", "permissions": Permission.objects.get(codename="add_run").pk})
    assert Group.objects.get(name="Crew").permissions.get().codename == "add_run"


def test_the_export_of_a_long_list_says_that_it_is_being_written(console, admin_user, make_product):
    api.add_urls(make_product("large"), [f"https://shop.example/{n}" for n in range(5001)])
    console.log_in(admin_user)
    page = console.open("/admin/knugi/page/")
    notice = page.get_by_text("The export is being written")
    assert not notice.is_visible()
    page.locator("summary", has_text="Export").click()
    with page.expect_download():
        page.get_by_role("link", name="CSV").click()
    assert notice.is_visible()
