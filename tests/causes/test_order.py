from bs4 import BeautifulSoup
from django.utils import timezone

from knugi.findings.causes import causes
from knugi.models import Finding


def open_findings(product, code, count, key="", severity="error", **fields):
    fields["values"] = {"cause": "", "status": 500, "url": "", "text": "", "width": 99, "limit": 9}
    Finding.objects.bulk_create(
        Finding(product=product, page=page, code=code, key=key, severity=severity, opened_at=timezone.now(), **fields)
        for page in (product.pages.all()[:count] if count else [None])
    )


def titles(client, address):
    return [link.text for link in BeautifulSoup(client.get(address).text, "html.parser").select(".entries a.title")]


def test_a_site_that_is_down_comes_first_and_then_what_broke_on_the_most_pages(make_product, admin_client):
    product = make_product(urls=[f"https://a.test/{n}" for n in range(9)])
    open_findings(product, "title_long", 9, severity="notice")
    open_findings(product, "http_error", 8, key="410", from_first_crawl=True)
    open_findings(product, "h1_missing", 7, severity="warning")
    open_findings(product, "became_noindex", 5)
    open_findings(product, "host_down", 0, key="https://a.test", subject_kind="host", subject="https://a.test/")
    open_findings(product, "http_error", 2, key="404")
    assert [(cause.code, cause.pages) for cause in causes(product.findings.all(), most=9)] == [
        *[("host_down", 0), ("became_noindex", 5), ("http_error", 2)],
        *[("h1_missing", 7), ("http_error", 8), ("title_long", 9)],
    ]
    assert titles(admin_client, "/admin/")[:3] == titles(admin_client, "/admin/inbox/")[:3]


def test_a_part_of_many_pages_outweighs_one_whole_page_and_not_several(make_product):
    product = make_product(urls=[f"https://a.test/{n}" for n in range(20)])
    open_findings(product, "http_error", 1, key="404")
    open_findings(product, "h1_missing", 20)
    open_findings(product, "became_noindex", 3)
    ranked = [cause.code for cause in causes(product.findings.all(), most=9)]
    assert ranked == ["became_noindex", "h1_missing", "http_error"]


def test_the_dashboard_and_the_overview_count_the_causes_that_they_leave_out(make_product, admin_client):
    product = make_product(urls=["https://a.test/"])
    product.pages.update(checked_at=timezone.now())
    for status in range(400, 408):
        open_findings(product, "http_error", 1, key=status)
    assert "2 more causes are in the inbox" in admin_client.get("/admin/").text
    assert "3 more causes are in the inbox" in admin_client.get(f"/admin/knugi/product/{product.pk}/overview/").text
