import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from knugi import api
from knugi.admin import pages
from knugi.models import Facts, Page, Result, Run
from tests.support.sites import html, redirect

PAGES = "/admin/knugi/page/"


def listed(client, url=PAGES, **query):
    return list(client.get(url, query).context["cl"].result_list)


def act(client, action, chosen, url=PAGES, **values):
    return client.post(url, {"action": action, "index": 0, "_selected_action": [row.pk for row in chosen]} | values)


def test_filters_tell_broken_pages_from_untried_ones(boss, shop):
    del shop.site.routes["/items/1"]
    shop.site.routes["/items/2"] = lambda handler: None
    shop.crawl()
    api.add_urls(shop.product, [shop.site.url("/new")])
    assert listed(boss, answer="4xx") == listed(boss, verdict="http_error") == [shop.page(1)]
    assert listed(boss, answer="none") == [shop.page(2)]
    assert listed(boss, answer="never") == [Page.objects.last()]


def test_a_page_shows_its_changes_and_the_fault_in_its_tree(boss, broken_shop):
    text = boss.get(f"{PAGES}{broken_shop.page(1).pk}/change/").text
    assert "Structured data Product.offers.price" in text
    assert "<del>1200</del>" in text
    assert "Product.offers.price is missing" in text.partition('class="tree"')[2].partition("faulty")[2]


def test_a_result_shows_its_redirects_and_facts(boss, site, make_product):
    head = '<meta property="og:title" content="Oak"><link rel="alternate" hreflang="items" href="/en">'
    site.routes |= {"/old": redirect("/new", 301), "/new": html("Sawtooth", head, "<h2>Bark</h2>")}
    api.crawl(make_product(urls=[site.url("/old")]))
    text = boss.get(f"/admin/knugi/result/{Result.objects.get().pk}/change/").text
    for fact in ("301", site.url("/new"), "Sawtooth", "Oak", site.url("/en"), "Bark", "text/html"):
        assert fact in text


def test_crawled_text_is_inert_on_every_screen(boss, shop):
    head = """<link rel="canonical" href="javascript:alert(1)"><meta property="og:<u>" content="<u>">
    <script type="application/ld+json">{"@context": "https://schema.org", "@type": "<u>", "<u>": "<u>"}</script>
    <script type="application/ld+json">{<u>}</script>"""
    shop.site.routes["/items/1"] = html("&lt;u&gt;", head, "<h1>&lt;u&gt;</h1>")
    run = shop.crawl()
    for path in (
        *("inbox/", "knugi/page/", "knugi/finding/", "knugi/change/"),
        f"knugi/page/{shop.page(1).pk}/change/",
        f"knugi/result/{run.results.get(page=shop.page(1)).pk}/change/",
        f"knugi/product/{shop.product.pk}/overview/",
        f"knugi/product/{shop.product.pk}/coverage/",
    ):
        text = boss.get(f"/admin/{path}").text
        assert "&lt;u&gt;" in text, path
        assert "<u>" not in text, path
        assert 'href="javascript:' not in text, path


def test_chosen_pages_get_a_run_per_product_once_confirmed(boss, shop, make_product):
    other = make_product("other", [shop.site.url("/other")], interval_seconds=7)
    chosen = [shop.page(2), other.pages.get()]
    assert "Start the crawl" in act(boss, "crawl_chosen", chosen).text
    assert "3600" in act(boss, "crawl_chosen", chosen, confirmed="yes", interval_seconds=3601).text
    assert not Run.objects.live().exists()
    act(boss, "crawl_chosen", chosen, confirmed="yes")
    assert set(Run.objects.live().values_list("queue__page", "interval_seconds")) == {
        (chosen[0].pk, 0),
        (chosen[1].pk, 7),
    }


def test_deleting_pages_asks_first_and_takes_their_facts_along(member, broken_shop):
    editor, first = member("Editor", broken_shop.product), broken_shop.page(1)
    assert "<dt>Results</dt><dd>2</dd>" in act(editor, "delete_selected", [first]).text
    assert Page.objects.count() == 3
    editor.post(f"{PAGES}{first.pk}/delete/", {"confirmed": "yes"})
    act(editor, "delete_selected", [broken_shop.page(2)], f"{PAGES}?q=items", select_across=1, confirmed="yes")
    assert list(Page.objects.all()) == [broken_shop.page(3)]
    assert Facts.objects.count() == 2


def test_too_many_pages_are_not_deleted_at_once(boss, shop, monkeypatch):
    monkeypatch.setattr(pages, "MOST_DELETED", 2)
    act(boss, "delete_selected", Page.objects.all(), confirmed="yes")
    assert Page.objects.count() == 3


@pytest.mark.parametrize(
    "path",
    [
        *("knugi/page/?product_id=x", "knugi/page/?answer=9xx", "knugi/page/?q=%00", "knugi/run/?unknown=1"),
        *(
            "knugi/page/x/change/",
            f"knugi/page/{'9' * 30}/change/",
            "knugi/result/?run=x",
            "knugi/finding/?code=x&key=",
        ),
        *("inbox/?tray=x", "inbox/?page=0", "schedule/?product_id=²", f"tasks/{'9' * 30}/progress/"),
    ],
)
def test_a_mistyped_address_is_no_server_error(boss, path):
    assert boss.get(f"/admin/{path}").status_code in (302, 400, 404)


@pytest.mark.parametrize(
    "path", ["inbox", *(f"knugi/{name}" for name in ["product", "page", "run", "result", "finding", "change"])]
)
def test_more_rows_take_no_more_queries(boss, broken_shop, make_product, django_assert_num_queries, path):
    with CaptureQueriesContext(connection) as before:
        boss.get(f"/admin/{path}/")
    queries = len(before)
    other = make_product("other", broken_shop.site.fill(5))
    api.crawl(other)
    broken_shop.site.routes.clear()
    api.crawl(other)
    with django_assert_num_queries(queries):
        boss.get(f"/admin/{path}/")
