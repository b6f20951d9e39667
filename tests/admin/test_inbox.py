import re
from datetime import timedelta

import pytest
from bs4 import BeautifulSoup
from django.utils import timezone

from knugi.models import Finding, Page
from tests.support.sites import text

PRICE = "Product.offers.price has gone missing"


def tray(client, name=""):
    return [(cause.title, cause.pages) for cause in client.get("/admin/inbox/", {"tray": name}).context["causes"]]


def first_cause(client):
    link = BeautifulSoup(client.get("/admin/inbox/").text, "html.parser").select_one(".entries a.title")
    return client.get(link["href"])


def test_what_broke_is_new_and_what_the_first_crawl_found_is_not(boss, shop):
    assert tray(boss) == tray(boss, "open") == [("The description is missing", 3)]
    shop.deploy(price=None)
    shop.crawl()
    assert tray(boss) == tray(boss, "new") == [(PRICE, 3)]
    since = timezone.localtime(Finding.objects.open_errors().earliest("opened_at").opened_at)
    shown = boss.get("/admin/inbox/").text
    assert re.search("3 of 3 pages .*now lack Product.offers.price", shown)
    assert f"{since:%H:%M} JST" in shown


def test_after_a_week_a_cause_is_still_open_and_errors_come_first(boss, broken_shop):
    Finding.objects.filter(page=broken_shop.page(1)).update(opened_at=timezone.now() - timedelta(days=8))
    assert tray(boss, "new") == [(PRICE, 2)]
    assert tray(boss, "open") == [(PRICE, 1), ("The description is missing", 3)]


def test_a_cause_leads_to_exactly_its_pages(boss, broken_shop):
    broken_shop.deploy(["/items/1"])
    broken_shop.crawl()
    answer = first_cause(boss)
    assert {finding.page for finding in answer.context["cl"].result_list} == {broken_shop.page(2), broken_shop.page(3)}
    assert "Add the property." in answer.text


def test_a_retired_page_is_not_fixed(boss, broken_shop):
    broken_shop.deploy(["/items/1"])
    Page.objects.filter(pk=broken_shop.page(2).pk).update(listed_in=1, unlisted_at=timezone.now())
    broken_shop.crawl()
    assert sorted(Finding.objects.filter(severity="error").values_list("state", flat=True)) == [
        "closed",
        "open",
        "resolved",
    ]
    assert tray(boss, "fixed") == [(PRICE, 1)]


def test_a_host_that_is_down_is_a_cause_without_pages(boss, shop):
    shop.site.close()
    shop.crawl()
    assert tray(boss) == [(f"{shop.site.origin} is down", 0)]
    assert "The server refused the connection." in first_cause(boss).text


@pytest.mark.parametrize(
    ("scope", "accepted", "lasts"), [("finding", 1, False), ("cause", 3, False), ("always", 3, True), ("code", 3, True)]
)
def test_accepting_and_undoing(member, broken_shop, scope, accepted, lasts):
    product = broken_shop.product
    editor, finding = member("Editor", product), product.findings.open_errors().first()
    form = {"product_id": product.pk, "code": finding.code, "key": finding.key, "finding": finding.pk}

    answer = editor.post("/admin/inbox/accept/", form | {"do": f"accept-{scope}", "next": "//elsewhere.test/"})
    assert answer.url == "/admin/"
    assert tray(editor, "accepted") == [(PRICE, accepted)]
    assert product.accepted_codes.exists() == lasts

    editor.post("/admin/inbox/accept/", form | {"do": f"reopen-{scope}"})
    assert tray(editor, "new") == [(PRICE, 3)]
    assert not product.accepted_codes.exists()


def test_the_inbox_pages_through_every_cause_once_with_errors_first(boss, make_product):
    product = make_product(urls=["https://a.test/"])
    common = {"product": product, "page": product.pages.get(), "opened_at": timezone.now()}
    for code, severity, count in [("property_unknown", "warning", 40), ("property_missing", "error", 30)]:
        Finding.objects.bulk_create(Finding(code=code, severity=severity, key=n, **common) for n in range(count))
    first, second = (boss.get("/admin/inbox/", {"page": page}).context for page in (1, 2))
    found = first["causes"] + second["causes"]
    assert [cause.severity for cause in found] == ["error"] * 30 + ["warning"] * 40
    assert len({cause.title for cause in found}) == 70
    assert (first["next_page"], second["next_page"]) == (2, None)


def test_the_list_accepts_and_reopens_all_that_its_filters_select(boss, broken_shop):
    form = {"index": 0, "select_across": 1, "_selected_action": Finding.objects.first().pk}
    boss.post("/admin/knugi/finding/?tray=new&q=items", form | {"action": "accept_chosen"})
    assert tray(boss, "accepted") == [(PRICE, 2)]
    boss.post("/admin/knugi/finding/", form | {"action": "reopen_chosen"})
    assert tray(boss, "new") == [(PRICE, 3)]


def test_a_failure_that_turns_into_another_is_not_fixed(boss, shop):
    for status in (404, 500):
        shop.site.routes["/items/1"] = text("No", status)
        shop.crawl()
    assert (tray(boss, "new"), tray(boss, "fixed")) == ([("The page answers 5xx", 1)], [])


def test_a_page_is_fixed_once_and_only_while_it_stays_so(boss, shop):
    seen = []
    for price in (None, "1200", None, "1200"):
        shop.deploy(["/items/1"], price=price)
        shop.crawl()
        seen.append(tray(boss, "fixed"))
    assert seen == [[], [(PRICE, 1)], [], [(PRICE, 1)]]


def test_an_accept_from_an_old_tab_leaves_out_what_broke_since(boss, shop):
    shop.deploy(["/items/1"], price=None)
    shop.crawl()
    form = BeautifulSoup(first_cause(boss).text, "html.parser").select_one('form[action$="/accept/"]')
    shop.deploy(price=None)
    shop.crawl()
    boss.post(form["action"], {each["name"]: each["value"] for each in form.select("input")} | {"do": "accept-cause"})
    assert (tray(boss, "accepted"), tray(boss, "new")) == ([(PRICE, 1)], [(PRICE, 2)])
