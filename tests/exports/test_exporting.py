import csv
import gzip
import io
import json
from datetime import UTC, datetime

import pytest
from django.contrib.auth.models import Permission
from django.core.management import CommandError, call_command

from knugi import api
from knugi.exports import batches
from knugi.exports.tables import TABLES
from knugi.exports.writers import FORMATS
from knugi.models import Page
from knugi.products import delete_product
from tests.support.sites import html, redirect, text


def export(*args):
    out = io.StringIO()
    call_command("export", *map(str, args), stdout=out, stderr=io.StringIO())
    return out.getvalue()


def rows(table, *args):
    return [json.loads(line) for line in export(table, "--format", "jsonl", *args).splitlines()]


def urls(*args):
    return [row["url"] for row in rows("urls", *args)]


def download(client, address):
    return list(csv.DictReader(io.StringIO(client.get(address).getvalue().decode("utf-8-sig"))))


@pytest.fixture
def crawled(make_product, site):
    head = '<link rel="canonical" href="/a"><script type="application/ld+json">{"@context":"https://schema.org",'
    site.routes = {
        "/a": html("=1+1", head + '"@type":"Thing"}</script>', "<h1>見出し</h1>"),
        "/old": redirect("/a", 301),
    }
    product = make_product(urls=map(site.url, ["/a", "/old", "/gone"]))
    api.crawl(product)
    return product


def test_results_hold_the_answer_and_the_facts(crawled, site, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    page, moved, gone = rows("results")
    facts = {"title": "=1+1", "h1": "見出し", "canonical": site.url("/a"), "schema_types": ["Thing"], "noindex": False}
    assert page.items() >= (facts | {"product": "shop", "run": rows("runs")[0]["id"], "description": ""}).items()
    assert page["checked_at"].endswith("+09:00")
    assert (moved["status"], moved["final_url"], moved["final_status"]) == (301, site.url("/a"), 200)
    assert (gone["outcome"], gone["status"], gone["title"], gone["schema_types"]) == ("fetched", 404, "", [])


def test_findings_and_changes_are_put_into_words(crawled, site, make_product, sites):
    site.routes["/a"] = html("New")
    api.crawl(crawled, [site.url("/a")])
    assert ("title", "=1+1", "New") in [(row["field"], row["before"], row["after"]) for row in rows("changes")]
    assert any(row["url"] == site.url("/gone") and "404" in row["detail"] for row in rows("findings"))
    down = sites(2)
    down.routes["/robots.txt"] = text("Oops", 500)
    api.crawl(make_product("down", [down.url("/a")]))
    assert [row["url"] for row in rows("findings", "--product", "down")] == [down.url("/")]


def test_retired_pages_and_deleted_products_are_left_out(make_product):
    make_product(urls=["https://a.test/1", "https://a.test/2"])
    delete_product(make_product("old", ["https://b.test/"]))
    Page.objects.filter(url="https://a.test/1").update(retired=True)
    assert urls() == ["https://a.test/2"]
    assert [(row["kind"], row["product"]) for row in rows("tasks")] == [("purge", "")]


def test_since_is_inclusive_and_until_is_not(make_product, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    make_product(urls=["https://a.test/"]).pages.update(added_at=datetime(2026, 3, 31, 15, tzinfo=UTC))
    assert (urls("--since", "2026/4/1"), urls("--until", "2026/4/1")) == (["https://a.test/"], [])
    with pytest.raises(CommandError, match="must be later"):
        urls("--since", "2026/4/1", "--until", "2026/4/1")


def test_rows_come_oldest_first_while_the_table_is_written_to(make_product, monkeypatch):
    monkeypatch.setattr(batches, "BATCH", 2)
    listed = [f"https://a.test/{name}" for name in "edcba"]
    product, table, seen = make_product(urls=listed), TABLES["urls"], []
    for row in table.rows(table.select(product).order_by("url")):
        seen.append(row[1])
        api.add_urls(product, f"{row[1]}/more")
    assert seen == listed


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_of_urls_imports_again_unchanged(make_product, tmp_path, format):
    listed = ["https://a.test/商品?q=a,b;c", "https://a.test/a'b%20c", "https://日本語.test/(x)", "https://a.test/end."]
    make_product(urls=listed).pages.update(title="https://b.test/", lastmod=datetime(2026, 1, 2, tzinfo=UTC))
    copy = make_product("copy")
    export("urls", "--output", tmp_path / f"urls.{format}")
    call_command("import_urls", "copy", tmp_path / f"urls.{format}", stderr=io.StringIO())
    assert urls("--product", copy.pk) == urls("--product", "shop")


def test_the_files_ending_picks_the_format(make_product, tmp_path):
    make_product(urls=["https://a.test/"])
    export("urls", "--format", "jsonl", "--output", tmp_path / "a.jsonl.gz")
    assert json.loads(gzip.decompress((tmp_path / "a.jsonl.gz").read_bytes()))["url"] == "https://a.test/"
    with pytest.raises(CommandError, match="name says xlsx"):
        export("urls", "--format", "csv", "--output", tmp_path / "a.xlsx")
    assert [file.name for file in tmp_path.iterdir()] == ["a.jsonl.gz"]


def test_standard_output_is_utf_8_whatever_the_locale(crawled, installation):
    done = installation.run("export", "results", LC_ALL="C", PYTHONIOENCODING="ascii")
    assert done.stdout.startswith("\ufeffid,run,product,url")
    assert ",'=1+1," in done.stdout
    assert "見出し" in done.stdout


@pytest.mark.parametrize("model", ["page", "run", "result", "finding", "change", "task"])
def test_every_list_offers_its_rows(crawled, site, admin_client, model):
    site.routes["/a"] = html("New")
    api.crawl(crawled)
    listing = admin_client.get(f"/admin/knugi/{model}/")
    address = f"/admin/knugi/{model}/export/?format=csv"
    assert address in listing.text
    assert len(download(admin_client, address)) == listing.context["cl"].result_count > 0


def test_the_button_honours_filters_search_and_membership(make_product, client, django_user_model):
    own = [make_product(name, [f"https://{name}.test/商品", f"https://{name}.test/x"]) for name in ("a", "b")]
    make_product("secret", ["https://secret.test/商品"])
    user = django_user_model.objects.create(username="viewer", is_staff=True)
    user.products.set(own)
    client.force_login(user)
    address = "/admin/knugi/page/export/?format=csv"
    assert client.get(address).status_code == 403
    user.user_permissions.add(Permission.objects.get(codename="view_page"))
    assert [row["product"] for row in download(client, f"{address}&q=商品")] == ["a", "b"]
    assert [row["product"] for row in download(client, f"{address}&product_id={own[1].pk}")] == ["b", "b"]
    assert client.get(f"{address}&format=exe").status_code == 400
