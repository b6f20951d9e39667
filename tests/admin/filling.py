"""A crawled shop with something to show on the screens of its groups, links, spot checks and releases."""

import io
from datetime import timedelta

import pytest
from django.utils import timezone

from knugi import api
from knugi.models import SpotState
from knugi.workers.cron_pass import make_pass
from tests.support.sites import html, redirect, text

LONG = "long" * 23


@pytest.fixture
def filled_shop(broken_shop, sites, tmp_path, monkeypatch):
    monkeypatch.setattr("knugi.audit.thresholds.SECOND_LOOK_SECONDS", 0)
    product, site, staging, cdn = broken_shop.product, broken_shop.site, sites(2), sites(3)
    api.name_group(product, f"acorn {LONG}", "/items/*")
    api.set_severity(product, "h1_missing", "error")

    posts = [f"/acorn/posts/{n}" for n in range(5)]
    api.add_urls(product, map(site.url, posts))
    for version in ("Acorn", LONG):
        site.routes |= {path: html(f"{version} {path}", body=f"<h1>{version}</h1>") for path in posts}
        api.crawl(product, map(site.url, posts))

    links = f'<a href="/{LONG}">Acorns on sale</a><a href="/news">News</a><img src="{cdn.url("/a.png")}" alt="">'
    site.routes |= {"/": html("Acorns", body=f'<h1>Acorns</h1><a href="/items/1">One</a>{links}'), "/news": html()}
    api.add_urls(product, [site.url("/")])
    broken_shop.crawl()

    site.routes |= {"/acorn/old/1": redirect("/items/1", 301), "/acorn/old/2": redirect("/items/2")}
    (tmp_path / "acorn.csv").write_text(f"/acorn/old/1,/items/1\n/acorn/old/2,/items/2\n/acorn/old/{LONG},/items/2\n")
    api.redirects(product, tmp_path / "acorn.csv", keep=True)

    staging.routes |= site.routes | {"/items/1": html(LONG), "/items/2": text("Gone", 404)}
    api.compare(product, staging.origin)

    api.set_schedule(product, days=[], spot_checks=True)
    for barred in ("/cart", f"/acorn/{LONG}"):
        site.routes["/robots.txt"] = text(f"User-agent: *\nDisallow: {barred}\n")
        SpotState.objects.update(started_at=timezone.now() - timedelta(hours=1))
        make_pass(io.StringIO())
    return broken_shop
