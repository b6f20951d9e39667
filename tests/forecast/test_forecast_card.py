import os
import signal
from contextlib import contextmanager

import pytest
import time_machine
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from knugi import api
from knugi.forecast import steps as forecast_steps
from knugi.forecast.forecasting import make_forecast
from knugi.models import AppSettings
from knugi.products import change_settings
from tests.support.browser import console  # noqa: F401

PAGE = "/admin/schedule/forecast/"


@pytest.fixture
def hurried(monkeypatch):
    """As on an installation that is too large for one step: each plays one stretch of the month."""
    monkeypatch.setattr(forecast_steps, "STEP_SECONDS", 0)


@contextmanager
def advice_held_up():
    forecast_steps._answers.clear()
    adviser = forecast_steps._adviser.call(os.getpid)
    os.kill(adviser, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(adviser, signal.SIGCONT)


def steps(client, query=""):
    """The answers that a browser gets by following the link to the rest."""
    answers = [client.get(PAGE + query)]
    while not answers[-1].context["step"].is_last:
        assert len(answers) < 1000
        answers.append(client.get(answers[-1].context["rest"]))
    return answers


@pytest.fixture
def late(make_product):
    make_product("<b>first", [f"http://127.0.0.1/a/{n}" for n in range(48)])
    api.set_cap(2)
    return make_product("late", [f"http://127.0.0.1/b/{n}" for n in range(24)])


def test_the_card_loads_by_itself_and_tries_another_cap_without_saving_it(console, admin_user, late):  # noqa: F811
    console.log_in(admin_user)
    card = console.open(f"/admin/schedule/?product_id={late.pk}").locator("#forecast")
    card.get_by_text("Its share goes to <b>first.").wait_for()
    card.get_by_text("within a month is 3.").wait_for()
    card.get_by_label("Try another cap").fill("３")
    card.get_by_role("button", name="Simulate").click()
    card.get_by_text("Every scheduled page is reached").wait_for()
    assert AppSettings.load().cap == 2


def test_a_bad_trial_is_refused_at_its_field(admin_client, late):
    response = admin_client.get("/admin/schedule/forecast/?cap=-5")
    assert (list(response.context["form"].errors), response.context["step"].cap) == (["cap"], 2)


def test_it_opens_without_products_and_without_a_cap(admin_client):
    assert "No products yet" in admin_client.get("/admin/schedule/forecast/?cap=0").text
    api.add_product("bare")
    assert "Nothing will be crawled" in steps(admin_client, "?cap=0")[-1].text


def test_it_is_for_superusers_only(client, late):
    late.members.add(user := User.objects.create_user("member", is_staff=True))
    client.force_login(user)
    assert client.get(f"/admin/schedule/forecast/?product_id={late.pk}").status_code == 403


def in_words(forecast):
    outlooks = [(each.product, str(each.summary), list(map(str, each.notes))) for each in forecast.outlooks]
    return str(forecast.verdict), str(forecast.advice), forecast.calendar, outlooks


@pytest.mark.parametrize(("order", "cap"), [("id", None), ("fair", None), ("id", 1), ("id", 0)])
def test_the_steps_end_in_the_forecast_of_the_command(admin_client, late, hurried, order, cap):
    change_settings(share_order=order)
    api.set_days(late, [20])
    with time_machine.travel(timezone.now(), tick=False):
        answers = steps(admin_client, "" if cap is None else f"?cap={cap}")
        assert in_words(answers[-1].context["forecast"]) == in_words(make_forecast(timezone.now(), cap))
    assert "Simulating" in answers[0].text
    assert "Load against capacity" not in answers[0].text
    assert "Reload" not in answers[-1].text


def test_a_forecast_ends_though_the_pages_keep_changing_and_the_next_one_sees_them(admin_client, late, hurried):
    answer, added = admin_client.get(f"{PAGE}?product_id={late.pk}"), 0
    while not answer.context["step"].is_last:
        api.add_urls(late, [f"http://127.0.0.1/new/{added}"])
        added += 1
        assert added < 1000
        answer = admin_client.get(answer.context["rest"])
    assert answer.context["own"].pages == 24
    assert steps(admin_client, f"?{answer.request['QUERY_STRING']}")[-1].context["own"].pages == 24 + added


def test_trials_side_by_side_keep_their_own_caps(admin_client, late, hurried):
    begun = admin_client.get(f"{PAGE}?cap=1&ticket=same")
    assert steps(admin_client, "?cap=3&ticket=same")[-1].context["forecast"].short == []
    assert admin_client.get(begun.context["rest"]).context["step"].cap == 1


@pytest.mark.parametrize("path", ["/admin/schedule/", PAGE])
def test_the_calendar_shows_first_and_the_advice_leaves_what_is_typed(console, admin_user, late, path):  # noqa: F811
    console.log_in(admin_user)
    with advice_held_up():
        shown = console.open(f"{path}?product_id={late.pk}").locator(".forecast")
        shown.get_by_text("Its share goes to <b>first.").wait_for()
        assert "Working out the smallest cap" in shown.inner_text()
        shown.get_by_label("Try another cap").press_sequentially("4")
    shown.get_by_text("within a month is 3.").wait_for()
    assert "Working out" not in shown.inner_text()
    console.page.keyboard.type("2")
    assert shown.get_by_label("Try another cap").input_value() == "42"


def test_the_link_to_the_rest_shows_when_the_server_cannot_be_reached(console, admin_user, late):  # noqa: F811
    console.log_in(admin_user)
    console.page.route("**/*ticket=*", lambda route: route.abort(), times=1)
    with advice_held_up():
        page = console.open(f"/admin/schedule/?product_id={late.pk}")
        page.get_by_role("link", name="Reload").wait_for()
    page.get_by_role("link", name="Reload").click()
    page.get_by_text("within a month is 3.").wait_for()


def test_advice_that_fails_leaves_the_calendar_and_is_tried_again(admin_client, late, monkeypatch):
    forecast_steps._answers.clear()
    with monkeypatch.context() as patch:
        patch.setattr(forecast_steps, "advise", os.getpid)  # it takes no arguments, so the call fails
        text = steps(admin_client)[-1].text
    assert "could not be worked out" in text
    assert "late will not finish" in text
    assert "within a month is 3." in steps(admin_client)[-1].text


def test_more_products_take_no_more_queries(admin_client, late, make_product, django_assert_num_queries):
    with CaptureQueriesContext(connection) as before:
        admin_client.get(PAGE)
    queries = len(before)
    for number in range(2, 6):
        make_product(f"more {number}", [f"http://127.0.0.{number}/"])
    with django_assert_num_queries(queries):
        admin_client.get(PAGE)
