"""A cause's page: what its buttons act on, and links to it that are opened much later."""

import re
from datetime import timedelta

import pytest
from bs4 import BeautifulSoup
from django.utils import timezone

from knugi import api
from knugi.console_links import admin_url, cause_link
from knugi.models import Finding
from tests.admin.test_inbox import PRICE, first_cause, tray

CAUSE = {"code": "property_missing", "key": "Product.offers.price"}


def soup_of(answer):
    assert answer.status_code == 200
    return BeautifulSoup(answer.text, "html.parser")


def address(shop, **filters):
    return admin_url("knugi_finding_changelist", product_id=shop.product.pk, **CAUSE, **filters)


def press(client, soup, do, **changed):
    form = soup.select_one(f'button[value="{do}"]').find_parent("form")
    fields = {each["name"]: each["value"] for each in form.select("input")}
    return client.post(form["action"], fields | {"do": do} | changed)


def incidents(soup):
    return [[" ".join(cell.text.split()) for cell in row.select("td")] for row in soup.select("#incidents tbody tr")]


def ticket_link(answer):
    return re.search("<(http[^>]*)>$", answer.context["ticket"])[1]


@pytest.mark.parametrize("filters", [{"q": "items/1"}, {"tray": "open"}, {"severity__exact": "warning"}])
def test_accepting_and_reopening_take_only_what_is_listed(boss, broken_shop, filters):
    errors = broken_shop.product.findings.open_errors()
    odd = errors.get(page=broken_shop.page(1))
    errors.filter(pk=odd.pk).update(opened_at=timezone.now() - timedelta(days=8), severity="warning")
    soup = soup_of(boss.get(address(broken_shop, **filters)))
    assert soup.select_one('[value="accept-cause"]').text == "Accept on every page listed"
    press(boss, soup, "accept-cause")
    assert list(Finding.objects.filter(state="accepted")) == [odd]

    press(boss, soup_of(boss.get(address(broken_shop))), "accept-cause")
    press(boss, soup_of(boss.get(address(broken_shop, q="items/2"))), "reopen-cause")
    assert [each.page for each in errors.all()] == [broken_shop.page(2)]


@pytest.mark.parametrize("listed", ["tray=none", "values__x=1", "q=\0", "incident=x"])
def test_filters_that_the_list_would_refuse_accept_nothing(boss, broken_shop, listed):
    assert press(boss, soup_of(first_cause(boss)), "accept-cause", listed=listed).status_code == 400
    assert tray(boss, "new") == [(PRICE, 3)]


def test_links_lead_to_the_cause_after_eight_days_and_after_the_fix(boss, broken_shop):
    alert = cause_link(broken_shop.product.pk, **CAUSE, state__exact="open", severity__exact="error")
    links = [ticket_link(first_cause(boss)), address(broken_shop, tray="new", from_first_crawl=0), alert]
    Finding.objects.update(opened_at=timezone.now() - timedelta(days=8))
    for link in links:
        answer = boss.get(link)
        assert (answer.context["cl"].result_count, answer.context["description"].findings) == (3, 3)
    broken_shop.deploy()
    broken_shop.crawl()
    for link in links:
        answer = boss.get(link)
        assert [each.state for each in answer.context["cl"].result_list] == ["resolved"] * 3
        ((reach, outcome),) = incidents(soup_of(answer))
        assert reach.startswith("3 pages") and outcome.startswith("Fixed")


def test_a_tickets_link_keeps_to_its_incident_even_without_its_findings(boss, broken_shop, member, make_product):
    link = ticket_link(first_cause(boss))
    broken_shop.deploy()
    broken_shop.crawl()
    broken_shop.deploy(["/items/2"], price=None)
    broken_shop.crawl()
    Finding.objects.filter(state="resolved").delete()
    assert [(reach[:7], outcome[:5]) for reach, outcome in incidents(soup_of(boss.get(link)))] == [("3 pages", "Fixed")]
    assert len(incidents(soup_of(boss.get(address(broken_shop))))) == 2

    other = make_product("other")
    outsider = member("Editor", other)
    assert outsider.get(link).status_code == 404
    assert not incidents(soup_of(outsider.get(re.sub(r"product_id=\d+", f"product_id={other.pk}", link))))


def test_the_lists_actions_reach_what_an_outdated_link_showed_and_no_more(boss, broken_shop):
    link = address(broken_shop, tray="open")
    form = {"action": "accept_chosen", "index": 0, "select_across": 1, "_selected_action": Finding.objects.last().pk}
    boss.post(link, form)
    assert tray(boss, "new") == [(PRICE, 3)]
    hidden = soup_of(boss.get(link)).select("#changelist-form input[type=hidden]")
    boss.post(link, {each["name"]: each["value"] for each in hidden} | form)
    assert tray(boss, "accepted") == [(PRICE, 3)]


def test_a_redirects_finding_links_to_its_map(boss, shop, tmp_path):
    (tmp_path / "map.csv").write_text(f"old,new\n{shop.site.url('/old')},{shop.site.url('/items/1')}\n")
    api.redirects(shop.product, tmp_path / "map.csv", keep=True)
    finding = Finding.objects.get(subject_kind="redirect")
    answer = boss.get(f"/admin/knugi/finding/{finding.pk}/change/", follow=True)
    to_map = f'a[href="{admin_url("redirects", product_id=shop.product.pk)}"]'
    assert [len(soup_of(answer).select(f"{part} {to_map}")) for part in (".card p", "#result_list")] == [1, 1]
