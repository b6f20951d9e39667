import re

import pytest
from django.test import Client

from knugi import api
from knugi.exports.exporting import EXPORTS
from knugi.findings.accepting import accept
from knugi.models import Finding, Task
from tests.support.sites import html
from tests.support.web_api import read_all, reader
from tests.upgrades.listings import exported

JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}


def test_every_table_gives_the_rows_of_its_export_as_described(broken_shop, admin_user):
    client, paths = reader(admin_user), Client().get("/api/v1/openapi.json").json()["paths"]
    assert set(paths) == {f"/api/v1/{name}" for name in (*EXPORTS, "products", "shared.csv")}
    broken_shop.site.routes["/items/1"] = html("Acorn", body='<a href="/items/2">Next</a>')
    broken_shop.crawl()
    Task.objects.update(quiet=True)  # the lists hide these, and exports do not
    for name in EXPORTS:
        rows = read_all(client, f"/api/v1/{name}?product=acorn-shop")[0]
        assert rows and sorted(rows, key=str) == sorted(exported(name), key=str), name
        operation = paths[f"/api/v1/{name}"]["get"]
        page = operation["responses"]["200"]["content"]["application/json"]["schema"]
        columns = page["properties"]["items"]["items"]["properties"]
        assert list(columns) == list(rows[0])
        for column, schema in columns.items():
            assert not schema or {JSON_TYPES[type(row[column])] for row in rows} <= set(schema["type"]), column
        for parameter in operation["parameters"]:
            answer = client.get(f"/api/v1/{name}", {parameter["name"]: "1"})
            assert answer.status_code < 500 and "has no filter" not in answer.text
    (product,) = read_all(client, "/api/v1/products")[0]
    assert (product["name"], set(product)) == ("acorn-shop", {"id", "name", "address", "created_at"})


def test_pages_hold_100_rows_and_lose_none_to_rows_that_come_and_go(make_product, admin_user):
    urls = [f"https://shop.example/{number:03}" for number in range(250)]
    product, client = make_product("店", urls), reader(admin_user)
    make_product("other", ["https://other.example/"])
    first = client.get("/api/v1/urls", {"product": "店"}).json()
    assert (set(first), len(first["items"])) == ({"items", "next"}, 100)
    product.pages.filter(url__in=urls[:5]).delete()
    product.pages.filter(url=urls[-1]).update(retired=True)
    api.add_urls(product, "https://shop.example/late")
    rest, cursor = read_all(client, first["next"])
    assert [row["url"] for row in first["items"] + rest] == [*urls[:-1], "https://shop.example/late"]
    assert read_all(client, f"/api/v1/urls?product={product.pk}&cursor={cursor}") == ([], cursor)
    assert [row["url"] for row in read_all(client, "/api/v1/urls?retired=1")[0]] == urls[-1:]


def test_links_are_paged_by_link_and_shown_to_members_only(make_product, site, member):
    for number, count in enumerate((230, 0, 70, 100, 5)):
        site.routes[f"/{number}"] = html("Links", body="".join(f'<a href="/to/{n}">{n}</a>' for n in range(count)))
    product = make_product(urls=[site.url(f"/{number}") for number in range(5)], check_links="none")
    api.crawl(product)
    client = reader(member("Viewer", product).user)
    assert len(client.get("/api/v1/links").json()["items"]) == 100
    rows, cursor = read_all(client, "/api/v1/links?product=shop")
    assert len(rows) == 405
    assert sorted(rows, key=str) == sorted(exported("links"), key=str)
    assert read_all(client, f"/api/v1/links?cursor={cursor}")[0] == []
    assert len(read_all(client, f"/api/v1/links?q={site.url('/3')}")[0]) == 100
    assert read_all(reader(member("Editor").user), "/api/v1/links")[0] == []
    assert reader(member("", product).user).get("/api/v1/links").status_code == 403


def test_the_lists_filters_and_search_and_a_range_select_rows(broken_shop, admin_user):
    client = reader(admin_user)

    def count(query):
        return len(read_all(client, f"/api/v1/{query}")[0])

    errors = Finding.objects.open_errors().count()
    assert 0 < errors < Finding.objects.count()
    assert count("findings?severity=error&state=open") == count("findings?severity__exact=error") == errors
    assert (count("urls?q=商品"), count("results?answer=2xx"), count("results?answer=4xx")) == (1, 6, 0)
    api.name_group("acorn-shop", "Items", "/items/*")
    assert count(f"urls?product=acorn-shop&group={broken_shop.product.page_groups.get(name='Items').pk}") == 2
    assert (count("results?since=1 hour ago"), count("results?until=1 hour ago")) == (6, 0)


def test_a_finding_comes_again_after_the_cursor_when_it_changes(broken_shop, admin_user):
    client = reader(admin_user)
    rows, cursor = read_all(client, "/api/v1/findings?severity=error")
    accept(Finding.objects.filter(pk=rows[0]["id"]))
    again, cursor = read_all(client, f"/api/v1/findings?severity=error&cursor={cursor}")
    assert again == [rows[0] | {"state": "accepted"}]
    broken_shop.deploy()
    broken_shop.crawl()
    again, cursor = read_all(client, f"/api/v1/findings?severity=error&cursor={cursor}")
    assert {row["id"]: row["state"] for row in again} == {row["id"]: "resolved" for row in rows}
    assert read_all(client, f"/api/v1/findings?severity=error&cursor={cursor}")[0] == []


def test_bad_input_is_refused_with_its_cause(make_product, admin_user):
    make_product()
    client = reader(admin_user)
    for query, status, words in [
        ("findings?stat=open", 400, "no filter “stat”"),
        ("findings?p=2", 400, "no filter “p”"),
        ("findings?state=opne", 400, "one of: open, resolved"),
        ("findings?code=nothing", 400, "code=nothing"),
        ("findings?cursor=-1", 400, "cursor"),
        ("findings?since=soon", 400, "soon"),
        ("findings?q=%00", 400, "q=%00"),
        ("findings?product=a%00", 400, "product"),
        ("findings?product=shop&product=other", 400, "once"),
        ("results?run=" + "9" * 30 + "x", 400, "run="),
        ("products?secret_value__startswith=a", 400, "no filter"),
        ("findings?product=nobody", 404, "no such"),
        ("findings?product=", 404, "no such"),
        ("users", 404, "no such"),
        ("", 404, "no such"),
    ]:
        answer = client.get(f"/api/v1/{query}")
        assert (answer.status_code, words in answer.json()["error"]) == (status, True), query
    assert client.post("/api/v1/findings").status_code == 405


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer knugi_wrong", "Basic YTpi", "Bearer é"])
def test_neither_a_wrong_token_nor_a_session_opens_it(boss, header):
    answer = boss.get("/api/v1/products", headers={"Authorization": header})
    assert (answer.status_code, answer["WWW-Authenticate"]) == (401, "Bearer")
    assert "no-store" in answer["Cache-Control"]


def test_the_rate_limit_is_per_user(admin_user, member):
    first, second, other = reader(admin_user), reader(admin_user), reader(member("Viewer").user)
    assert {first.get("/api/v1/products?cursor=x").status_code for _ in range(300)} == {400}
    refused = second.get("/api/v1/products")
    assert (refused.status_code, 0 < int(refused["Retry-After"]) <= 60) == (429, True)
    assert other.get("/api/v1/products").status_code == 200


def test_commands_do_not_import_the_library(installation):
    code = "import sys; from django.urls import reverse; reverse('admin:index'); print(sorted(sys.modules))"
    modules = installation.run("shell", "-c", code).stdout
    assert "'knugi.admin.api_access'" in modules
    assert not re.search("'ninja|'pydantic", modules)
