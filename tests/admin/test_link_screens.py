import io
import json

import pytest
from django.utils import timezone

from knugi import api
from knugi.models import Product
from tests.support.linked import LinkedSite
from tests.support.sites import html, text


@pytest.fixture
def linked(site, make_product):
    shop = LinkedSite(site)
    shop.product = make_product("shop", shop.urls)
    more = '<a href="/gone">&lt;b&gt;Sale</a><a href="/news">News</a><img src="https://cdn.test/a.png">'
    shop.edit("/about", "<h1>", f"{more}<h1>")
    site.routes |= {"/news": html("News"), "/item/2": text("No", 404)}
    shop.crawl()
    shop.screen = f"/admin/links/?product_id={shop.product.pk}"
    return shop


def test_a_broken_target_and_a_404_page_show_who_links_to_them(boss, linked):
    assert "Targets checked: 10 of 10." in boss.get(linked.screen).text
    target = boss.get("/admin/links/target/", {"product_id": linked.product.pk, "url": linked.site.url("/gone")})
    assert [(page.url, link.text) for page, link in target.context["referrers"].links] == [
        (linked.site.url("/about"), "<b>Sale")
    ]
    assert "&lt;b&gt;Sale" in target.text

    page = boss.get(f"/admin/knugi/page/{linked.product.pages.get(status=404).pk}/change/")
    assert [link.text for _, link in page.context["referrers"].links] == ["Item 2"]
    assert "Clicks from the front page: 2" in page.text


def test_the_gravest_targets_come_first_and_then_those_that_most_pages_point_at(boss, make_product):
    product, order = make_product(), [("error", 1), ("warning", 40), ("warning", 5), ("notice", 90)]
    common = {"subject_kind": "target", "code": "link_broken", "key": "404", "opened_at": timezone.now()}
    for severity, pages in order:
        values = {"status": 404, "count": pages, "page": "http://127.0.0.1/"}
        product.findings.create(subject=f"http://127.0.0.1/{pages}", severity=severity, values=values, **common)
    listed = boss.get("/admin/links/").context["broken"]
    assert [(each.severity, each.values["count"]) for each in listed] == order


def test_a_page_shows_what_it_points_at(boss, linked):
    page = boss.get(f"/admin/knugi/page/{linked.product.pages.get(url__endswith='/about').pk}/change/")
    shown = {link.text: status for link, status, _ in page.context["links_out"] if link.text}
    assert shown == {"Home": 200, "Shelf": 200, "About us": 200, "<b>Sale": 404, "News": 200, "Map": 200}
    assert page.context["referrers"].pages == 7


def test_linked_pages_are_added_with_one_click(boss, linked):
    boss.post(f"/admin/links/add/?product_id={linked.product.pk}")
    assert list(linked.product.pages.filter(checked_at=None).values_list("url", flat=True)) == [
        linked.site.url("/news")
    ]
    assert not boss.get(linked.screen).context["unlisted"]


def test_all_linked_pages_are_shown_and_dead_ones_are_not_added(boss, linked):
    linked.edit("/about", "<h1>", "".join(f'<a href="/tag/{n}">Tag</a>' for n in range(70)) + "<h1>")
    linked.site.routes |= {f"/tag/{n}": html("Tag") for n in range(60)}
    linked.crawl("/about")
    shown = boss.get(linked.screen)
    assert all(f"/tag/{n}<" in shown.text for n in range(60))
    assert not all(page.is_live for page in shown.context["unlisted"])

    for _ in range(2):
        screen = boss.post(f"/admin/links/add/?product_id={linked.product.pk}", follow=True)
    assert "Pages added: 0." in screen.text
    api.run_pass()
    added = linked.product.pages.filter(url__contains="/tag/").values_list("url", flat=True)
    assert set(added) == {linked.site.url(f"/tag/{n}") for n in range(60)}
    assert not linked.product.findings.filter(code="http_error", page__url__contains="/tag/").exists()
    assert not boss.get(linked.screen).context["unlisted"]


def test_a_host_that_the_pages_use_can_be_chosen(member, linked):
    editor = member("Editor", linked.product)
    assert editor.post(linked.screen, {"check_links": "own", "link_hosts": "other.test"}).status_code == 200
    assert member("Viewer", linked.product).post(linked.screen, {"check_links": "all"}).status_code == 403
    editor.post(linked.screen, {"check_links": "none", "link_hosts": "cdn.test"})
    assert Product.objects.values_list("check_links", "link_hosts").get() == ("none", ["cdn.test"])


def test_the_export_has_a_row_for_each_link(boss, member, linked):
    api.export_table("links", output := io.BytesIO(), product="shop", format="jsonl")
    rows = [json.loads(line) for line in output.getvalue().splitlines()]
    ends = {"source": linked.site.url("/about"), "target": linked.site.url("/gone")}
    assert {"product": "shop", "text": "<b>Sale", "kind": "link", "status": 404, "nofollow": False} | ends in rows
    assert len(rows) == 8 * 5 + 4 + 6 + 5
    assert boss.get("/admin/links/export/?format=jsonl").getvalue() == output.getvalue()
    assert member("Viewer").get("/admin/links/export/?format=jsonl").getvalue() == b""
