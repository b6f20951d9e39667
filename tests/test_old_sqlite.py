"""SQLite before 3.35, as on RHEL 9, cannot return the ids of many new rows at once."""

import json

import pytest
from django.db import connection

from knugi import api
from knugi.alerts.channels import add_channel
from tests.support.sites import html, text


@pytest.mark.skipif(connection.vendor != "sqlite", reason="about SQLite")
def test_a_site_is_imported_crawled_and_alerted_without_returning(make_product, site, sites, monkeypatch):
    for feature in ("can_return_columns_from_insert", "can_return_rows_from_bulk_insert"):
        monkeypatch.setattr(type(connection.features), feature, False)
    monkeypatch.delitem(vars(connection.features), "can_return_columns_from_insert", raising=False)
    other, receiver = sites(2), sites(3)
    urls = site.fill(3) + other.fill(2)
    site.routes["/urls.txt"], receiver.routes["/"] = text("\n".join(urls)), text("ok")
    product = make_product()
    add_channel(product, "webhook", receiver.url("/"))
    api.import_urls(product, site.url("/urls.txt"))
    api.crawl(product)
    site.routes["/p/1"], other.routes["/p/1"] = html("Renamed"), text("Gone", 404)
    run = api.crawl(product)

    assert (run.done, run.broken) == (5, 1)
    changes = {(change.result.page.url, change.field, change.after) for change in api.changes(product)}
    assert changes == {(urls[1], "title", "Renamed"), (urls[4], "status", "404")}
    assert [json.loads(hit.body)["sections"][0]["causes"][0]["key"] for hit in receiver.log] == ["404"]
