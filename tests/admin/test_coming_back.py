"""Logging in again and switching language lead back to a screen, and never to a button's address."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from knugi import api
from tests.admin.walking import addresses


@pytest.fixture
def tidy(shop):
    return api.create_job("tidy", "", "delete", older_than="1 day")


def test_a_button_after_the_session_has_ended(console, admin_user, tidy):
    console.log_in(admin_user)
    screen = f"/admin/knugi/job/{tidy.pk}/change/?from=mail"
    page = console.open(screen)
    Session.objects.all().delete()
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_text("Your session had ended, so nothing was done.")).to_be_visible()
    page.get_by_label("Username").fill(admin_user.username)
    page.get_by_label("Password").fill("password")
    page.get_by_role("button", name="Log in").click()
    expect(page).to_have_url(console.origin + screen)
    expect(page.get_by_role("button", name="Pause")).to_be_visible()

    page.get_by_role("button", name="Run now").click()
    expect(page.get_by_role("heading", name="delete for good")).to_be_visible()
    page.get_by_role("button", name="日本語").click()
    expect(page).to_have_url(console.origin + screen)
    assert not tidy.tasks.exists()


def test_the_address_of_every_button_opens_some_screen(boss, tidy):
    answers = {name: boss.get(address, follow=True).status_code for name, address in addresses()}
    assert [name for name, status in answers.items() if status == 405] == []
    assert boss.get(f"/admin/jobs/{tidy.pk}/run/").url == f"/admin/knugi/job/{tidy.pk}/change/"


def test_only_a_screen_of_the_console_is_returned_to(client, tidy):
    answer = client.post("/admin/schedule/", headers={"Referer": "https://elsewhere.example/admin/inbox/"})
    assert answer.url == "/admin/login/?next=%2Fadmin%2Fschedule%2F"
