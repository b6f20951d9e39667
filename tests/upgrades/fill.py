"""A day of using Knugi, for `record.py`. It runs on the release that is being recorded."""

import json
import subprocess
import sys

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.test import Client, override_settings
from listings import printed

from knugi import api, products
from knugi.alerts.channels import add_channel
from knugi.models import Run
from tests.support.crawling import Gate
from tests.support.installation import ROOT, eventually
from tests.support.sites import Answer, html, redirect, text

DESCRIPTION = '<meta name="description" content="Tea from Uji.">'
NOINDEX = '<meta name="robots" content="noindex">'
ITEMS = [f"/item/{number}" for number in range(6)]


def page(title, head=DESCRIPTION, body=""):
    return html(title, head, f"<h1>{title}</h1>{body}")


def json_ld(**item):
    return f'<script type="application/ld+json">{json.dumps({"@context": "https://schema.org", **item})}</script>'


def item(path, price, head=DESCRIPTION):
    offer = {"@type": "Offer", "price": price, "priceCurrency": "JPY"}
    data = json_ld(**{"@type": "Product", "name": path, "offers": offer})
    return page(path, f'{head}<link rel="canonical" href="{path}">{data}', f'<p class="price">{price}</p>')


def sitemap(site, paths):
    urls = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in paths)
    body = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>'
    return Answer(body.encode(), headers={"Content-Type": "application/xml"})


def post(user, path, **values):
    client = Client(SERVER_NAME="localhost")
    client.force_login(user)
    assert client.post(path, values).status_code == 302, path


def fill(shop, staging, down, blog, receiver):
    """Each argument is a site. Returns what only the user keeps: the shop's deploy token."""
    admin = User.objects.get()
    _shop(shop, receiver, admin)
    _staging_and_down(staging, down)
    _people(admin)
    _jobs(shop)
    token = printed("hook", "create", "shop").split()[0]
    _killed_pass(blog, receiver)
    with override_settings(KNUGI_MAIL_SERVER={"host": "127.0.0.1"}):
        add_channel("staging", "email", "seo@example.com, web@example.com", "ja")
    return token


def _shop(site, receiver, admin):
    """Three crawls: a first one, one after a bad deploy, and one after some of that is mended."""
    names = ["", "%E8%8C%B6", "gone", "mended", "hidden", "meant", "moved", "alias", "barred", "leaves", "long"]
    site.routes |= {f"/{name}": page(f"Page {name}") for name in names}
    site.routes |= {path: item(path, 1200) for path in [*ITEMS, "/plain"]}
    site.routes |= {"/always-gone": text("Gone", 410), "/private": page("Private", NOINDEX)}
    site.routes |= {"/twin/1": page("Twin"), "/twin/2": page("Twin"), "/long": page("Long " * 20)}
    site.routes["/event"] = page("Event", DESCRIPTION + json_ld(**{"@type": "Event", "name": "Tasting"}))
    paths = list(site.routes)
    site.routes["/sitemap.xml"] = sitemap(site, paths)

    post(admin, "/admin/knugi/product/add/", name="shop")
    shop = api.Product.objects.find("shop")
    products.change_product(shop, address=site.url("/"), days="all", interval_seconds=0, retries=0)
    shop.watched_fields.create(name="Price", selector=".price")
    api.import_urls(shop, site.url("/sitemap.xml"), keep=True)
    receiver.routes |= {"/webhook": text("ok"), "/everything": text("ok")}
    add_channel(shop, "webhook", receiver.url("/webhook"))
    add_channel(None, "webhook", receiver.url("/everything"))
    api.crawl(shop)

    site.routes |= {path: item(path, 1500, head="") for path in ITEMS}
    site.routes |= {"/gone": text("Not found", 404), "/mended": text("Oops", 500), "/moved": redirect("/", 301)}
    site.routes |= {f"/{name}": page(f"Page {name}", DESCRIPTION + NOINDEX) for name in ("hidden", "meant")}
    site.routes["/alias"] = page("Page alias", f'{DESCRIPTION}<link rel="canonical" href="/">')
    site.routes["/plain"] = page("お茶", f'{DESCRIPTION}<script type="application/ld+json">{{,}}</script>')
    site.routes["/robots.txt"] = text("User-agent: Googlebot\nDisallow: /barred\n")
    site.routes["/leaves"] = text("Not found", 404)
    site.routes["/sitemap.xml"] = sitemap(site, [path for path in paths if path != "/leaves"])
    api.import_urls(shop, site.url("/sitemap.xml"), keep=True)
    api.create_job("ship", "", "export", product=shop, incremental="cursor", result_url="{task}.jsonl", confined=True)
    api.run_job("ship")
    api.run_pass()
    api.crawl(shop)

    site.routes["/mended"] = page("Page mended")
    api.crawl(shop, [site.url("/mended")])
    meant = api.findings(shop).get(code="became_noindex", page__url=site.url("/meant"))
    accept = {"user": admin, "path": "/admin/inbox/accept/", "product_id": shop.pk}
    post(**accept, do="accept-finding", code=meant.code, finding=meant.pk)
    post(**accept, do="accept-code", code="title_long")


def _staging_and_down(staging, down):
    staging.routes["/"] = page("Staging")
    secret = {"secret_kind": "basic", "secret_name": "preview", "secret_value": "open sesame"}
    daily = {"days": "all", "interval_seconds": 0, "retries": 0}
    api.add_product("staging", address=staging.url("/"), ignore_robots=True, user_agent="Preview/1", **secret, **daily)
    api.add_urls("staging", [staging.url("/")])
    for answer in (text("", 503), text("User-agent: *\nDisallow: /\n")):
        staging.routes["/robots.txt"] = answer
        api.crawl("staging")

    down.routes["/"] = page("Down")
    api.add_urls(api.add_product("止まった店", **daily), [down.url("/")])
    for status in (404, 503):
        down.routes["/robots.txt"] = text("", status)
        api.crawl("止まった店")

    api.add_product("paused", enabled=False, days="1,15", timezone="Europe/Paris", hours_from=1, hours_until=5)


def _people(admin):
    shop, paused = map(api.Product.objects.find, ["shop", "paused"])
    for name, group in (("editor", "Editor"), ("viewer", "Viewer"), ("leaver", "Editor")):
        user = User.objects.create_user(name, is_staff=True)
        user.groups.add(Group.objects.get(name=group))
        shop.members.add(user)
    leaver = User.objects.get(username="leaver")
    products.set_schedule(paused, by=admin, interval_seconds=1717)
    products.set_schedule(paused, by=leaver, interval_seconds=2828)
    api.set_schedule(paused, interval_seconds=3131)
    products.change_settings(by=leaver, cron_max_urls_per_run=616)
    api.set_cap(717)
    leaver.delete()


def _jobs(shop):
    api.create_job("reload", "0 3 * * *", "load", product="shop", source=shop.url("/sitemap.xml"), paused=True)
    api.create_job("key_pages", "", "crawl", product="shop", after="reload", pattern=["/item/*"], owner="editor")
    api.create_job("tidy", "0 4 * * SUN", "delete", older_than="1 year", paused=True)
    api.create_job("count", "", "query", sql="SELECT count(*) AS results FROM v_results")
    api.run_job("count")


def _killed_pass(site, receiver):
    """It leaves a run under way, a lease, and a message that its channel has not taken."""
    paths = [f"/post/{number}" for number in range(5)]
    site.routes |= {path: page(path) for path in paths}
    blog = api.add_product("blog", days="all", interval_seconds=0, retries=0)
    add_channel(blog, "slack", receiver.url("/slack"))
    receiver.routes["/slack"] = text("Busy", 503)
    api.add_urls(blog, [site.url("/lost")])
    api.crawl(blog)

    api.add_urls(blog, map(site.url, paths))
    site.routes[paths[2]] = gate = Gate()
    with subprocess.Popen([sys.executable, ROOT / "manage.py", "run_cron"], cwd=settings.DATA_DIR) as process:
        gate.wait()
        eventually(lambda: api.results(blog).count() == 3 and Run.objects.live().count() == 1)
        process.kill()
    gate.open()
    site.routes[paths[2]] = page(paths[2])
    receiver.routes["/slack"] = text("ok")
