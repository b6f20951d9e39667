"""Giving a crawled shop something to show on the screens of its groups, links, spot checks and releases."""

import io
from datetime import timedelta

from django.utils import timezone

from knugi import api
from knugi.models import SpotState
from knugi.workers.cron_pass import make_pass
from tests.support.sites import html, redirect, text

LONG = "long" * 23


def fill(shop, sites, folder):
    product, site, staging, cdn = shop.product, shop.site, sites(2), sites(3)
    api.name_group(product, f"acorn {LONG}", "/items/*")
    api.set_severity(product, "h1_missing", "error")

    links = f'<a href="/{LONG}">Acorns on sale</a><a href="/news">News</a><img src="{cdn.url("/a.png")}" alt="">'
    site.routes |= {"/": html("Acorns", body=f'<h1>Acorns</h1><a href="/items/1">One</a>{links}'), "/news": html()}
    api.add_urls(product, [site.url("/")])
    shop.crawl()

    site.routes |= {"/old/1": redirect("/items/1", 301), "/old/2": redirect("/items/2")}
    (folder / "acorn.csv").write_text(f"/old/1,/items/1\n/old/2,/items/2\n/old/{LONG},/items/2\n")
    api.redirects(product, folder / "acorn.csv", keep=True)

    staging.routes |= site.routes | {"/items/1": html(LONG), "/items/2": text("Gone", 404)}
    api.compare(product, staging.origin)

    api.set_schedule(product, days=[], spot_checks=True)
    for barred in ("/cart", f"/acorn/{LONG}"):
        site.routes["/robots.txt"] = text(f"User-agent: *\nDisallow: {barred}\n")
        SpotState.objects.update(started_at=timezone.now() - timedelta(hours=1))
        make_pass(io.StringIO())
