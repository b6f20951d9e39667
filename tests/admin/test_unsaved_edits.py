"""Unsaved edits are never dropped in silence."""

import pytest
from playwright.sync_api import expect

from knugi import api
from knugi.jobs.editing import create_job
from knugi.models import AppSettings, Schedule, Task
from knugi.sources.syncing import keep_source, start_sync


class Questions:
    def __init__(self, page):
        self.asked, self.agree = [], False
        page.on("dialog", self.answer)

    def answer(self, dialog):
        self.asked.append(dialog.message or dialog.type)
        dialog.accept() if self.agree else dialog.dismiss()


@pytest.fixture
def questions(console, admin_user):
    console.log_in(admin_user)
    return Questions(console.page)


def test_two_edited_forms_can_be_saved_in_turn(console, questions, make_product):
    product = make_product(days="1")
    page = console.open("/admin/schedule/")
    page.locator("[name=days][value='15']").check()
    page.get_by_label("URL cap per cron run").fill("70")
    page.get_by_role("button", name="Save the cap").click()
    assert "not saved" in questions.asked.pop()
    assert AppSettings.load().cap == 500

    api.set_schedule(product, enabled=False)
    questions.agree = True
    page.get_by_role("button", name="Save the cap").click()
    expect(page.get_by_text("Your edits in the other form are still not saved.")).to_be_visible()
    page.get_by_role("button", name="Save the schedule").click()
    expect(page.get_by_text("Changed meanwhile from “On” to “Off”.")).to_be_visible()
    page.get_by_role("button", name="Save the schedule").click()
    expect(page.get_by_text("The schedule was saved.")).to_be_visible()
    assert (AppSettings.load().cap, *Schedule.objects.values_list("days", "enabled").get()) == (70, [1, 15], False)
    assert len(questions.asked) == 1


def test_run_now_asks_while_only_count_is_not_saved(console, questions):
    job = create_job(name="tidy", kind="delete", schedule="", older_than="90 days")
    page = console.open(f"/admin/knugi/job/{job.pk}/change/")
    page.get_by_label("Only count, and delete nothing").check()
    page.get_by_role("button", name="Run now").click()
    assert "not saved" in questions.asked.pop()
    assert not Task.objects.exists()


def test_edits_outlast_sync_now_and_the_end_of_the_sync(console, questions, make_product):
    product = make_product()
    keep_source(product, "https://shop.test/sitemap.xml")
    questions.agree = True
    page = console.open("/admin/source/")
    page.get_by_label("Exclude").fill("/tag/")
    page.get_by_role("button", name="Sync now").click()
    expect(page.get_by_text("Queued")).to_be_visible()
    Task.objects.filter(pk=start_sync(product).pk).update(state="succeeded")
    expect(page.get_by_text("Succeeded")).to_be_visible(timeout=20_000)
    expect(page.get_by_label("Exclude")).to_have_value("/tag/")
    assert len(questions.asked) == 1


def test_leaving_asks_only_after_an_edit_or_a_refusal(console, questions, make_product):
    make_product()
    page = console.open("/admin/schedule/")
    page.get_by_role("link", name="Global settings").click()
    page.get_by_label("URL cap per cron run").fill("many")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Enter a whole number.")).to_be_visible()
    assert questions.asked == []
    with page.expect_event("dialog"):
        page.get_by_role("link", name="Dashboard").click(no_wait_after=True)
    assert questions.asked == ["beforeunload"]
    expect(page.get_by_label("URL cap per cron run")).to_have_value("many")
