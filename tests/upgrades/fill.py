"""Some use of Knugi, for `record.py`. It runs on the release that is being recorded."""

import json
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import time_machine
from django.conf import settings
from django.contrib.auth.models import Group, User
from django.test import Client, override_settings
from django.utils import timezone
from listings import printed

from knugi import api, products
from knugi.alerts.channels import add_channel
from knugi.history.recording import acting_as
from knugi.models import Run
from tests.support.crawling import Gate
from tests.support.installation import ROOT, eventually
from tests.support.sites import Answer, html, redirect, text

DESCRIPTION = '<meta name="description" content="Tea from Uji.">'
NOINDEX = '<meta name="robots" content="noindex">'
ITEMS = [f"/item/{number}" for number in range(6)]
TEAS = {f"/tea/{number}": name for number, name in enumerate(["Sencha", "Matcha", "Hojicha", "Gyokuro", "Bancha"])}
STYLESHEET = '<link rel="stylesheet" href="/site.css">'
TAG = '<script src="https://www.googletagmanager.com/gtag/js?id=G-ABCDE12345"></script>'
MENU = '<a href="/">Home</a><a href="/about">About us</a><a href="/access">Access</a><a href="/hours">Hours</a>'


def page(title, head=DESCRIPTION, body=""):
    return html(title, head, f"<h1>{title}</h1>{body}")


def json_ld(**item):
    return f'<script type="application/ld+json">{json.dumps({"@context": "https://schema.org", **item})}</script>'


def item(path, price, head=DESCRIPTION):
    offer = {"@type": "Offer", "price": price, "priceCurrency": "JPY"}
    data = json_ld(**{"@type": "Product", "name": path, "offers": offer})
    return page(path, f'{head}<link rel="canonical" href="{path}">{data}', f'<p class="price">{price}</p>')


def store_page(title, body="", head=TAG, price=None):
    """It has a menu, a stylesheet and text of its own."""
    if price is not None:
        offer = {"@type": "Offer", "price": price, "priceCurrency": "JPY"}
        head += json_ld(**{"@type": "Product", "name": title, "image": "/tea.svg", "offers": offer})
    own_text = " ".join(f"{title} note {number}." for number in range(14))
    return html(title, DESCRIPTION + STYLESHEET + head, f"{MENU}<h1>{title}</h1><p>{own_text}</p>{body}")


def sitemap(site, paths):
    urls = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in paths)
    body = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>'
    return Answer(body.encode(), headers={"Content-Type": "application/xml"})


def post(user, path, **values):
    client = Client(SERVER_NAME="localhost")
    client.force_login(user)
    assert client.post(path, values).status_code == 302, path


def accept(user, product, code, url):
    finding = api.findings(product).get(code=code, page__url=url)
    post(user, "/admin/inbox/accept/", product_id=product.pk, do="accept-finding", code=code, finding=finding.pk)


def fill(shop, staging, down, blog, receiver, store, preview, news):
    """Each argument is a site. Returns what only the user keeps: the shop's deploy token and a token for the API."""
    admin = User.objects.get()
    _shop(shop, receiver, admin)
    _staging_and_down(staging, down)
    _people(admin)
    _jobs(shop)
    token = printed("hook", "create", "shop").split()[0]
    _store_in_an_ended_month(store, receiver, admin)
    _store_today(store, admin)
    _comparison(store, preview)
    _pages_that_leave(store, news)
    _killed_pass(blog, receiver)
    with override_settings(KNUGI_MAIL_SERVER={"host": "127.0.0.1"}):
        add_channel("staging", "email", "seo@example.com, web@example.com", "ja")
        api.create_job("monthly", "0 9 1 * *", "report", product="store", to="client@example.com", language="ja")
    return {"token": token, "api_token": api.create_token("viewer", "dashboards")}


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
    accept(admin, shop, "became_noindex", site.url("/meant"))
    post(admin, "/admin/inbox/accept/", product_id=shop.pk, do="accept-code", code="title_long")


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
    with acting_as(admin):
        api.set_schedule(paused, interval_seconds=1717)
    with acting_as(leaver):
        api.set_schedule(paused, interval_seconds=2828)
        api.set_cap(616)
    api.set_schedule(paused, interval_seconds=3131)
    api.set_cap(717)
    leaver.delete()


def _jobs(shop):
    api.create_job("reload", "0 3 * * *", "load", product="shop", source=shop.url("/sitemap.xml"), paused=True)
    api.create_job("key_pages", "", "crawl", product="shop", after="reload", pattern=["/item/*"], owner="editor")
    api.create_job("tidy", "0 4 * * SUN", "delete", older_than="1 year", paused=True)
    api.create_job("count", "", "query", sql="SELECT count(*) AS results FROM v_results")
    api.run_job("count")


def _store_in_an_ended_month(site, receiver, admin):
    """Seventy days ago its teas were noindex from 11:00 to 14:00, and a page went 404, which was accepted."""
    shelf = "".join(f'<a href="{path}">{name}</a>' for path, name in TEAS.items())
    site.routes |= {path: store_page(name, '<img src="/tea.svg" alt="Tea">', price=900) for path, name in TEAS.items()}
    site.routes |= {f"/{name}": store_page(name.title()) for name in ("access", "hours", "sale", "spring", "summer")}
    site.routes |= {"/": store_page("Store", shelf), "/about": store_page("About", '<a href="/map.pdf">Map</a>')}
    site.routes["/sitemap.xml"] = sitemap(site, list(site.routes))
    site.routes["/robots.txt"] = text(f"Sitemap: {site.url('/sitemap.xml')}\n")
    for path, kind in (("/site.css", "text/css"), ("/tea.svg", "image/svg+xml"), ("/map.pdf", "application/pdf")):
        site.routes[path] = Answer(b"tea", headers={"Content-Type": kind})
    receiver.routes["/store"] = text("ok")

    morning = timezone.localtime().replace(hour=9, minute=0) - timedelta(days=70)
    with time_machine.travel(morning) as clock:
        store = api.add_product("store", address=site.url("/"), interval_seconds=0, retries=0)
        add_channel(store, "webhook", receiver.url("/store"))
        api.import_urls(store, site.url("/sitemap.xml"), keep=True)
        api.crawl(store)

        clock.shift(timedelta(hours=2))
        sound = {path: site.routes[path] for path in TEAS}
        site.routes |= {path: _edited(answer, "</head>", f"{NOINDEX}</head>") for path, answer in sound.items()}
        del site.routes["/sale"]
        api.crawl(store)

        clock.shift(timedelta(hours=3))
        site.routes |= sound
        api.crawl(store)
        accept(admin, store, "http_error", site.url("/sale"))


def _store_today(site, admin):
    """A bad deploy, of which some is accepted and crawled again; groups; a redirect map; and a spot check."""
    store = api.Product.objects.find("store")
    api.name_group(store, "Seasons", "/s*")
    api.mark_key_pages(store, site.url("/access"))
    api.set_severity(store, "page_unlinked", "notice")

    site.routes |= {f"/old/{number}": redirect(f"/tea/{number}", 301) for number in range(3)}
    rows = Path(settings.DATA_DIR, "map.csv")
    rows.write_text("Old URL,New URL\n" + "".join(f"/old/{number},/tea/{number}\n" for number in range(3)))
    api.redirects(store, rows, keep=True)
    del site.routes["/old/2"]

    site.routes["/tea/0"] = _edited(site.routes["/tea/0"], TAG, "")
    site.routes["/tea/1"] = _edited(site.routes["/tea/1"], "900", "0")
    site.routes["/tea/2"] = _edited(site.routes["/tea/2"], "</body>", '<a href="/recipes">Recipes</a></body>')
    site.routes["/access"] = html("Not found", TAG, f"{MENU}<h1>Page not found</h1>")
    site.routes["/hours"] = html("Maintenance", TAG, f"{MENU}<h1>Under maintenance</h1>")
    del site.routes["/tea.svg"]
    api.crawl(store)
    for code, path in (("tag_lost", "/tea/0"), ("price_zero", "/tea/1"), ("maintenance_page", "/hours")):
        accept(admin, store, code, site.url(path))
    api.crawl(store)

    api.set_schedule(store, days="all", spot_checks=True)
    api.run_pass()


def _edited(answer, old, new):
    return Answer(answer.body.replace(old.encode(), new.encode()))


def _comparison(store, preview):
    preview.routes |= {path: answer for path, answer in store.routes.items() if path not in ("/sitemap.xml", "/tea/4")}
    api.set_staging("store", hosts=[preview.origin])
    assert api.compare("store", preview.origin).why_failing()


def _pages_that_leave(store, news):
    """One of the store's has been removed and one is about to be. Three of the news left together, and are held."""
    listed = ["/", "/about", "/access", "/hours", "/sale", *TEAS]
    del store.routes["/spring"]
    store.routes["/sitemap.xml"] = sitemap(store, [*listed, "/summer"])
    api.import_urls("store", store.url("/sitemap.xml"), keep=True)
    api.crawl("store", store.url("/spring"))
    store.routes["/sitemap.xml"] = sitemap(store, listed)
    api.import_urls("store", store.url("/sitemap.xml"), keep=True)

    paths = [f"/news/{number}" for number in range(5)]
    news.routes |= {path: page(path) for path in paths}
    api.add_product("news", days="all", interval_seconds=0, retries=0)
    for kept in (paths, paths[:2]):
        news.routes["/sitemap.xml"] = sitemap(news, kept)
        api.import_urls("news", news.url("/sitemap.xml"), keep=True)
        api.crawl("news")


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
