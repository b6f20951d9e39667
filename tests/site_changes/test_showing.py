"""Site changes on the screens and in the monthly report, and their deletion."""

from datetime import date, timedelta

import pytest
from bs4 import BeautifulSoup

from knugi import api
from knugi.models import Product, SiteChange, SiteChangePage
from knugi.models.site_changes import ReportedChanges
from knugi.monthly_report.document import make_report
from knugi.products import delete_product
from tests.site_changes.conftest import GUIDES, ITEMS

RETITLED = "8 of 8 pages like /item/*: Title changed to “<b>Sale</b>”"
MOVED = "6 of 6 pages like /guide/*: moved to new addresses"


@pytest.fixture
def changed(store):
    """On 4 and 5 June."""
    store.edit(ITEMS, "<title>.*</title>", "<title>&lt;b>Sale&lt;/b></title>")
    store.next_pass()
    for path in GUIDES:
        store.move(path, path.replace("guide", "learn"))
    store.next_pass()
    return store


def read(client, address):
    return BeautifulSoup(client.get(address).text, "html.parser")


def texts(soup, selector):
    return [" ".join(each.text.split()) for each in soup.select(selector)]


def test_changes_leads_with_them_by_day_and_each_opens_to_its_pages(changed, member, monkeypatch):
    viewer, address = member("Viewer", changed.product), f"/admin/knugi/change/?product_id={changed.product.pk}"
    soup = read(viewer, address)
    assert [each["datetime"] for each in soup.select("h2 time")] == ["2030-06-05", "2030-06-04"]
    assert texts(soup, ".entries a.title") == [MOVED, RETITLED]
    assert "Listed in the source" in texts(soup, "#result_list del")
    pages = texts(read(viewer, soup.select_one(".entries a.title")["href"]), "#pages ~ .card li")
    assert len(pages) == 6
    assert pages[0].startswith(f"{changed.site.url('/guide/0')} → {changed.site.url('/learn/0')}")
    assert not texts(read(viewer, f"{address}&q=item"), ".entries a.title")

    monkeypatch.setattr("knugi.admin.findings._LEADING_SITE_CHANGES", 1)
    more = read(viewer, address).find("a", string="All site changes")["href"]
    assert texts(read(viewer, more), ".entries a.title") == [MOVED, RETITLED]


def test_an_ended_month_stays_as_it_was_when_pages_and_site_changes_are_deleted(changed, boss):
    def reported(month):
        soup = BeautifulSoup(make_report(Product.objects.get(), date(2030, month, 1), "en").html, "html.parser")
        return texts(soup.find("h2", string="What changed").parent, "tbody td div")

    assert reported(6) == [RETITLED, MOVED]
    changed.product.pages.filter(url__contains="/item/").delete()
    assert "Its pages have been deleted" in boss.get(f"/admin/site-changes/{SiteChange.objects.first().pk}/").text
    changed.traveller.shift(timedelta(days=30))
    for name, age, dry_run, left in (("try", 7, True, 2), ("older", 90, False, 2), ("tidy", 7, False, 0)):
        api.create_job(name, "", "delete", older_than=f"{age} days", dry_run=dry_run)
        api.run_job(name)
        assert SiteChange.objects.count() == left
    assert not SiteChangePage.objects.exists()
    assert (reported(6), reported(7)) == ([RETITLED, MOVED], [])


def test_they_go_with_their_product(changed):
    changed.traveller.shift(timedelta(days=30))
    make_report(changed.product, date(2030, 6, 1), "ja")
    assert ReportedChanges.objects.exists()
    delete_product(changed.product)
    api.run_pass()
    assert not any(model.objects.exists() for model in (Product, SiteChange, SiteChangePage, ReportedChanges))
