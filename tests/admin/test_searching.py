import csv
import io

import pytest

from knugi.models import Change, Finding, Page, Result
from knugi.products import delete_product
from tests.admin.conftest import Shop

PAGES = "/admin/knugi/page/"


def listing(client, url=PAGES, **query):
    return client.get(url, query).context["cl"]


def listed(client, url=PAGES, **query):
    return list(listing(client, url, **query).result_list)


def test_it_finds_a_japanese_url_however_it_is_spelt(boss, shop):
    for term in ("商品", "%e5%95%86", shop.site.url("/商品/3#top"), "acorn 3"):
        assert listed(boss, q=term) == [shop.page(3)]
    assert [result.page for result in listed(boss, "/admin/knugi/result/", q="商品")] == [shop.page(3)]
    assert shop.site.url("/商品/3") in boss.get(PAGES).text


@pytest.mark.parametrize("term", ["a_b", "a%b", "a\\b", "a'b"])
def test_no_character_is_a_wildcard(boss, shop, term):
    shop.product.pages.update(title="axb axxb ab")
    Page.objects.filter(pk=shop.page(2).pk).update(title=f"is {term.upper()}")
    assert listed(boss, q=term) == [shop.page(2)]


def test_each_list_shows_the_users_own_rows_in_its_order(boss, member, broken_shop, sites, make_product):
    products = [broken_shop.product]
    for number in range(2, 6):
        other = Shop(sites(number), make_product, f"shop {number}")
        other.deploy(price=None)
        other.crawl()
        products.append(other.product)
    delete_product(products.pop())
    users = [(boss, products), *((member("Viewer", *own), own) for own in (products[1:], products[:1], []))]
    for model, passes_all in (
        (Page, {"answer": "2xx"}),
        (Result, {"answer": "2xx"}),
        (Finding, {"state__exact": "open"}),
        (Change, {"seen_at__gte": "2000-01-01T00:00Z"}),
    ):
        url, path = f"/admin/knugi/{model._meta.model_name}/", "" if model is Page else "page__"
        rows = model.objects.filter(**{f"{path}url__contains": "/items/"}).order_by("id" if model is Page else "-id")
        for client, own in users:
            assert listed(client, url, q="/ITEMS/") == list(rows.filter(product__in=own))
            assert listed(client, url, q="/items/", **passes_all) == list(rows.filter(product__in=own))
        narrowed = listed(boss, url, q="/items/", product_id=products[1].pk)
        assert narrowed and narrowed == list(rows.filter(product=products[1]))


def test_a_member_of_most_products_finds_nothing_of_the_rest(member, make_product):
    products = [make_product(f"shop {number}", [f"http://127.0.0.1/items/{number}"]) for number in range(5)]
    assert [page.product for page in listed(member("Viewer", *products[1:]), q="items")] == products[1:]


def test_it_keeps_to_filters_and_to_a_sorted_column_over_several_pages(boss, make_product):
    urls = [f"http://127.0.0.1/{kind}/{number * 37 % 120:03}" for number in range(120) for kind in ("oak", "elm")]
    product = make_product(urls=urls)
    oaks = sorted(url for url in urls if "oak" in url)
    Page.objects.filter(url__in=oaks[:10]).update(retired=True)
    query = {"q": "oak", "product_id": product.pk, "retired__exact": 0, "o": "-1"}
    shown = [page.url for number in (1, 2, 3) for page in listed(boss, p=number, **query)]
    assert (shown, listing(boss, **query).result_count) == (oaks[:9:-1], 110)


def test_the_export_has_what_was_found(boss, make_product):
    make_product(urls=[f"http://127.0.0.1/{kind}/{number}" for number in range(7) for kind in ("oak", "elm")])
    assert "7 in all" in boss.get(PAGES, {"q": "oak"}).text
    exported = boss.get(f"{PAGES}export/?q=oak").getvalue().decode("utf-8-sig")
    assert len(list(csv.DictReader(io.StringIO(exported)))) == 7


def test_changes_are_filtered_and_searched_by_their_field(boss, shop):
    shop.product.watched_fields.create(name="Label", selector="title")
    shop.crawl()
    shop.deploy(["/items/1"], price="1300", title="Oak")
    shop.crawl()

    def fields(**query):
        return sorted(
            change.field for change in listed(boss, "/admin/knugi/change/", product_id=shop.product.pk, **query)
        )

    assert fields(q="Price") == fields(field="price") == fields(field="items") == ["Product.offers.price"]
    assert fields(q="label") == fields(field="watch:Label") == fields(field="watch:") == ["watch:Label"]
    assert fields(field="title") == ["title"]
