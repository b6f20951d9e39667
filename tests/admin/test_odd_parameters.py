"""Lists and forms that are sent what none of their links and boxes offer."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import requests
from django.contrib.auth.models import User
from django.db import connection

from knugi.models import Page

HUGE = "9" * 30
LISTS = [
    *(f"/admin/knugi/{name}/" for name in ("product", "page", "run", "result", "finding", "change", "task", "job")),
    "/admin/auth/user/",
    "/admin/auth/group/",
]


def test_a_filter_beyond_the_databases_range_is_refused_or_matches_nothing(boss, broken_shop):
    for name, query in [
        ("result", {"run": HUGE}),
        ("change", {"page": HUGE}),
        ("task", {"job": HUGE}),
        ("page", {"product_id__gte": HUGE}),
        ("result", {"checked_at__lt": "0001-01-01 00:00+14:00"}),
        ("task", {"created_at__gte": "9999-12-31 23:59-14:00"}),
    ]:
        listed, exported = (boss.get(f"/admin/knugi/{name}/{tail}?{urlencode(query)}") for tail in ("", "export/"))
        if connection.vendor == "sqlite":
            assert (listed.url, exported.status_code) == (f"/admin/knugi/{name}/?e=1", 400)
        else:
            assert (listed.context["cl"].result_count, exported.status_code) == (0, 200)


def test_no_list_takes_a_lookup_that_it_does_not_offer(boss):
    for address in LISTS:
        for query in ({"id__regex": "("}, {"id__in": HUGE}):
            assert boss.get(address, query).status_code == 400, address


def test_the_users_own_filters_work(boss, member):
    viewer = member("Viewer").user
    answer = boss.get("/admin/auth/user/", {"groups__id__exact": viewer.groups.get().pk, "is_active__exact": 1})
    assert list(answer.context["cl"].result_list) == [viewer]


def test_a_long_search_is_answered_and_an_endless_one_refused(boss, shop):
    for address in LISTS:
        searches = ("a " * 200, "%" * 8192, "a " * 1500, "a" * 60_000)
        assert [boss.get(address, {"q": search}).status_code for search in searches] == [200, 200, 400, 400], address


def test_an_action_on_something_that_is_no_id_does_nothing(boss, shop):
    for odd in ("", "x", "²", "\0", HUGE):
        chosen = {"action": "delete_selected", "index": 0, "confirmed": "yes"}
        answer = boss.post("/admin/knugi/page/", chosen | {"_selected_action": [shop.page(1).pk, odd]})
        assert answer.status_code == 404
    assert Page.objects.count() == 3


def test_a_ticked_id_beyond_the_databases_range_is_marked(boss, admin_user, make_product):
    for address, name in [
        (f"/admin/knugi/product/{make_product().pk}/change/", "members"),
        (f"/admin/auth/user/{admin_user.pk}/change/", "groups"),
        ("/admin/auth/user/add/", "products"),
        ("/admin/auth/group/add/", "permissions"),
    ]:
        assert name in boss.post(address, {name: HUGE}).context["adminform"].form.errors


def test_an_empty_key_field_means_the_id(boss, make_product):
    product = make_product()
    assert boss.get(f"/admin/knugi/product/{product.pk}/change/?_to_field=").context["original"] == product


def test_a_double_click_adds_one_user(boss, live_server):
    address = "/admin/auth/user/add/"
    token = boss.get(address).context["csrf_token"]
    form = {"username": "twin", "password1": "a long phrase", "password2": "a long phrase"}
    cookies = {name: cookie.value for name, cookie in boss.cookies.items()}

    def click(_number):
        data = form | {"csrfmiddlewaretoken": str(token)}
        return requests.post(live_server.url + address, data, cookies=cookies, allow_redirects=False, timeout=30)

    with ThreadPoolExecutor(4) as pool:
        assert sorted(answer.status_code for answer in pool.map(click, range(4))) == [200, 200, 200, 302]
    assert User.objects.filter(username="twin").count() == 1
