import re

import pytest
from playwright.sync_api import expect

from knugi.crontab.line import crontab_line
from knugi.models import AppSettings, Schedule

PAGE = "/admin/schedule/"
GOOD = {"action": "schedule", "enabled": "on", "days": [1, 15], "interval_seconds": 10}


def ticked(response):
    return re.findall(r'<input[^>]*name="days" value="(\d+)"[^>]*checked', response.text)


def test_the_day_buttons_flip_and_both_forms_save_in_a_browser(console, admin_user, make_product):
    make_product(days="none")
    console.log_in(admin_user)
    page = console.open(PAGE)

    def after_clicking(name):
        page.get_by_role("button", name=name).click()
        return page.eval_on_selector_all("[name=days]:checked", "boxes => boxes.map(box => +box.value)")

    assert after_clicking("Column 1") == [1, 8, 15, 22, 29]
    assert after_clicking("Select all / clear") == list(range(1, 32))
    assert after_clicking("Select all / clear") == []
    assert after_clicking("Column 7") == [7, 14, 21, 28]
    assert after_clicking("Column 3") == [3, 7, 10, 14, 17, 21, 24, 28, 31]
    assert after_clicking("Column 7") == [3, 10, 17, 24, 31]
    page.get_by_label("Crawl interval (seconds)").fill("３０")
    page.get_by_role("button", name="Save the schedule").click()
    expect(page.get_by_text("The schedule was saved.")).to_be_visible()
    page.get_by_label("URL cap per cron run").fill("1,000")
    page.get_by_role("button", name="Save the cap").click()
    expect(page.get_by_text("1,000 URLs an hour make up to 24,000 a day.")).to_be_visible()

    schedule = Schedule.objects.get()
    assert (schedule.days, schedule.interval_seconds, AppSettings.load().cap) == ([3, 10, 17, 24, 31], 30, 1000)

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == crontab_line()


def test_what_is_not_posted_keeps_its_value(boss, make_product):
    kept = {"timezone": "Europe/Paris", "priority": -1, "retries": 0, "hours_from": 0, "hours_until": 6}
    make_product(**kept)
    boss.post(PAGE, {"action": "global", "cron_max_urls_per_run": 7, "share_order": "fair"})
    boss.post(PAGE, {"action": "global", "cron_max_urls_per_run": 0})
    boss.post(PAGE, GOOD)
    assert Schedule.objects.values("days", *kept).get() == kept | {"days": [1, 15]}
    assert (AppSettings.load().cap, AppSettings.load().share_order) == (None, "fair")

    boss.post(PAGE, GOOD | {"hours_from": "", "hours_until": ""})
    assert Schedule.objects.get().hours_until is None


def test_switching_off_keeps_the_days_of_the_chosen_product_only(boss, make_product):
    first, second = make_product("first"), make_product("second")
    answer = boss.post(f"{PAGE}?product_id={second.pk}", GOOD | {"enabled": ""}, follow=True)
    assert ticked(answer) == ["1", "15"]
    assert dict(Schedule.objects.values_list("product", "enabled")) == {first.pk: True, second.pk: False}


@pytest.mark.parametrize("off", ["0", "off", "False"])
def test_a_switch_that_is_posted_as_off_is_off(boss, make_product, off):
    make_product()
    boss.post(PAGE, GOOD | {"enabled": off})
    assert not Schedule.objects.get().enabled


def test_a_product_that_is_named_in_the_form_is_the_one_that_is_saved(boss, make_product):
    first, second = make_product("first", days="2"), make_product("second", days="2")
    boss.post(PAGE, GOOD | {"product_id": second.pk})
    assert dict(Schedule.objects.values_list("product", "days")) == {first.pk: [2], second.pk: [1, 15]}


def test_every_number_may_be_full_width(boss, make_product):
    make_product()
    boss.post(PAGE, GOOD | {"days": ["１５", "３", "3"], "priority": "－１", "interval_seconds": "　１，２００"})
    assert Schedule.objects.values_list("days", "priority", "interval_seconds").get() == ([3, 15], -1, 1200)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("interval_seconds", "3601"),
        ("interval_seconds", "-1"),
        ("interval_seconds", "1,5"),
        ("interval_seconds", "0,500"),
        ("interval_seconds", "10²"),
        ("interval_seconds", "9" * 30),
        ("retries", "11"),
        ("timezone", "Mars/Olympus"),
        ("hours_until", "6"),
    ],
)
def test_a_bad_value_is_marked_and_kept_and_nothing_is_saved(boss, make_product, name, value):
    make_product(days="2")
    before = Schedule.objects.values().get()
    answer = boss.post(PAGE, GOOD | {name: value})
    assert list(answer.context["schedule_form"].errors) == [name]
    assert f'name="{name}" value="{value}"' in answer.text
    assert ticked(answer) == ["1", "15"]
    assert all(day.day == 2 for day in answer.context["next_days"])
    assert Schedule.objects.values().get() == before


@pytest.mark.parametrize("cap", ["100001", "-1", "", "many"])
def test_a_bad_cap_saves_nothing(boss, cap):
    answer = boss.post(PAGE, {"action": "global", "cron_max_urls_per_run": cap})
    assert list(answer.context["cap_form"].errors) == ["cron_max_urls_per_run"]
    assert "500 URLs an hour make up to 12,000 a day." in answer.text
    assert not AppSettings.objects.exists()
