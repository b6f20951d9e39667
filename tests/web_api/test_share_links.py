import csv
import io
import logging
import re
from datetime import timedelta
from html import unescape

import pytest
from django.test import Client
from django.utils import timezone

from knugi import api
from knugi.models import HistoryEntry, Page
from knugi.models.api_access import ShareLink
from knugi.web_api import share_links
from tests.support.web_api import share


def rows_at(address):
    answer = Client().get(address)
    assert (answer.status_code, answer["Content-Type"]) == (200, "text/csv; charset=utf-8")
    assert "no-store" in answer["Cache-Control"]
    return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))


def test_a_filtered_list_is_shared_from_its_screen_until_it_is_revoked(broken_shop, member):
    viewer = member("Viewer", broken_shop.product)
    viewer.cookies["django_language"] = "ja"
    listing = f"/admin/knugi/finding/?product_id={broken_shop.product.pk}&severity__exact=error&state__exact=open"
    (sharing,) = map(unescape, re.findall(r'href="(/admin/api/\?[^"]+)"', viewer.get(listing).text))
    (address,) = re.findall(r'IMPORTDATA\("(.+?)"\)', unescape(viewer.post(sharing, {"create": ""}).text))
    rows = rows_at(address + "&severity__exact=notice")
    assert {(row["severity"], row["state"], row["detail"].isascii()) for row in rows} == {("error", "open", False)}
    key = address.partition("key=")[2]
    assert key not in viewer.get("/admin/api/").text + str(
        [*ShareLink.objects.values(), *HistoryEntry.objects.values()]
    )
    assert Client().get("/api/v1/findings", headers={"Authorization": f"Bearer {key}"}).status_code == 401
    broken_shop.deploy()
    broken_shop.crawl()
    assert rows_at(address) == []
    viewer.post("/admin/api/", {"revoke_link": ShareLink.objects.get().pk})
    assert Client().get(address).status_code == 404


@pytest.mark.parametrize("period", ["Today", "Past 7 days", "This month", "This year"])
def test_a_shared_period_moves_on_with_the_calendar(site, make_product, member, time_machine, period):
    product = make_product("shop", site.fill(1))
    viewer = member("Viewer", product)
    api.crawl(product)
    (filters,) = re.findall(rf'href="([^"]+)">{period}<', viewer.get("/admin/knugi/result/").text)
    listing = viewer.get(f"/admin/knugi/result/{unescape(filters)}").text
    (sharing,) = map(unescape, re.findall(r'href="(/admin/api/\?[^"]+)"', listing))
    (address,) = re.findall(r'IMPORTDATA\("(.+?)"\)', unescape(viewer.post(sharing, {"create": ""}).text))
    (first,) = rows_at(address)

    time_machine.move_to(timezone.now() + timedelta(days=400))
    assert rows_at(address) == []
    api.crawl(product)
    (second,) = rows_at(address)
    assert second != first


def test_a_list_that_the_user_cannot_open_is_not_shared(make_product, member):
    product, viewer, creating = make_product(), member("Viewer"), {"create": ""}
    assert viewer.post(f"/admin/api/?share=urls&product_id={product.pk}", creating).status_code == 404
    assert member("").post("/admin/api/?share=urls", creating).status_code == 403
    assert viewer.post("/admin/api/?share=users", creating).status_code == 400
    assert "has no filter" in viewer.post("/admin/api/?share=urls&secret=1", creating).text
    assert not ShareLink.objects.exists()


def test_a_link_follows_its_makers_access(make_product, member):
    first, second = (make_product(name, [f"https://{name}.example/"]) for name in ("first", "second"))
    user = member("Viewer", first, second).user
    of_all, of_first = share(user, "urls"), share(user, "urls", f"product_id={first.pk}")
    assert (len(rows_at(of_all)), len(rows_at(of_first))) == (2, 1)
    first.members.remove(user)
    assert [row["product"] for row in rows_at(of_all)] == ["second"]
    first.members.add(user)
    assert Client().get(of_first).status_code == 404
    user.groups.clear()
    assert Client().get(of_all).status_code == 403
    user.is_active = False
    user.save()
    assert not ShareLink.objects.exists()


def test_a_link_of_a_former_superuser_is_not_found_rather_than_empty(make_product, member):
    user = member("Viewer").user
    user.is_superuser = True
    user.save()
    address = share(user, "urls", f"product_id={make_product().pk}")
    user.is_superuser = False
    user.save()
    assert Client().get(address).status_code == 404


def test_crawled_text_is_no_formula(make_product, admin_user):
    make_product(urls=["https://shop.example/"])
    Page.objects.update(title='=IMAGE("https://shop.example/?"&A1)')
    assert rows_at(share(admin_user, "urls"))[0]["title"].startswith("'=IMAGE")


@pytest.mark.parametrize(("limit", "value"), [("MOST_ROWS", 3), ("MOST_BYTES", 2700)])
def test_a_long_list_is_cut_in_its_own_order_and_says_so(make_product, admin_user, monkeypatch, limit, value):
    make_product(urls=[f"https://shop.example/{number}" for number in range(5)])
    Page.objects.update(title="x" * 1000)
    monkeypatch.setattr(share_links, limit, value)
    *rows, last = rows_at(share(admin_user, "urls", "o=-1"))
    assert [row["url"][-1] for row in rows] == ["4", "3", "2"]
    assert last["product"].startswith("The list is cut here.")


def test_a_link_is_rate_limited_and_in_no_log_whatever_the_answer(admin_user, caplog, monkeypatch):
    address, client = share(admin_user, "urls"), Client(raise_request_exception=False)
    caplog.set_level(logging.DEBUG, "django")
    assert (client.get(address + "x").status_code, client.post(address).status_code) == (404, 405)
    with monkeypatch.context() as broken:
        broken.setattr(share_links, "write_rows", None)
        assert client.get(address).status_code == 500
    assert [client.get(address).status_code for _ in range(60)] == [200] * 59 + [429]
    assert caplog.text.count("/api/v1/shared.csv") == 4
    assert address.partition("key=")[2] not in caplog.text
