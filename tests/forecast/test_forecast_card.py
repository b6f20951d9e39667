import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext

from knugi import api
from knugi.models import AppSettings
from tests.support.browser import console  # noqa: F401

PAGE = "/admin/schedule/forecast/"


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
    assert (list(response.context["form"].errors), response.context["forecast"].cap) == (["cap"], 2)


def test_it_opens_without_products_and_without_a_cap(admin_client):
    assert "No products yet" in admin_client.get("/admin/schedule/forecast/?cap=0").text
    api.add_product("bare")
    assert "Nothing will be crawled" in admin_client.get(f"{PAGE}?cap=0").text


def test_it_is_for_superusers_only(client, late):
    late.members.add(user := User.objects.create_user("member", is_staff=True))
    client.force_login(user)
    assert client.get(f"/admin/schedule/forecast/?product_id={late.pk}").status_code == 403


def test_the_card_keeps_its_link_when_the_server_cannot_be_reached(console, admin_user, late):  # noqa: F811
    console.log_in(admin_user)
    console.page.route("**/forecast/*", lambda route: route.abort(), times=1)
    page = console.open(f"/admin/schedule/?product_id={late.pk}")
    page.locator("#forecast").get_by_role("link", name="See the forecast").click()
    page.get_by_text("within a month is 3.").wait_for()


def test_more_products_take_no_more_queries(admin_client, late, make_product, django_assert_num_queries):
    with CaptureQueriesContext(connection) as before:
        admin_client.get(PAGE)
    queries = len(before)
    for number in range(2, 6):
        make_product(f"more {number}", [f"http://127.0.0.{number}/"])
    with django_assert_num_queries(queries):
        admin_client.get(PAGE)
