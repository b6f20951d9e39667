"""The database's work grows in step with a site. It is counted in SQLite's own steps, which no busy machine changes."""

import re
import sys
from collections import Counter
from pathlib import Path

import pytest
from django.db import connection
from django.db.backends.signals import connection_created

from knugi import api
from knugi.exports.exporting import EXPORTS
from knugi.findings import site_checks
from knugi.groups import repeated_text
from knugi.models.alerts import Channel
from knugi.products import delete_product
from knugi.workers import reviews
from tests.admin.walking import addresses, with_product
from tests.support.linked import CSS, PNG
from tests.support.sites import Answer, html, text

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="counts SQLite's steps")

SMALL, LARGE = 60, 240
STEPS_PER_TICK = 100
PROJECT = str(Path(api.__file__).parent)


class StepCounter:
    """Counts the steps of every connection, by its last statement and the line of Knugi that sent it."""

    def __init__(self):
        self.steps = Counter()

    def watch(self, connection, **signal):
        last = None

        def note(execute, sql, *rest):
            nonlocal last
            frame = sys._getframe()
            while frame.f_back and not frame.f_code.co_filename.startswith(PROJECT):
                frame = frame.f_back
            last = f"{frame.f_code.co_filename}:{frame.f_lineno}", re.sub(r"[(), ]*%s[(), %s]*", " … ", sql)
            return execute(sql, *rest)

        connection.execute_wrappers[:] = [note]
        connection.connection.set_progress_handler(lambda: self.steps.update({last: STEPS_PER_TICK}), STEPS_PER_TICK)

    def take(self):
        taken, self.steps = self.steps, Counter()
        return taken


@pytest.fixture
def counter(transactional_db):
    counter = StepCounter()
    connection.ensure_connection()
    counter.watch(connection)
    connection_created.connect(counter.watch)
    yield counter
    connection_created.disconnect(counter.watch)
    connection.execute_wrappers.clear()
    connection.connection.set_progress_handler(None, 0)


def publish(site, count, broken=False):
    """Pairs of pages share a title, and each has an image and a dead link. `broken` harms each section in its way."""
    paths = [f"/{('items', 'news', 'help', 'jobs', 'shops')[n % 5]}/{n}" for n in range(count)]
    entries = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in ["/", *paths])
    sitemap = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
    site.routes = {"/sitemap.xml": Answer(sitemap.encode(), headers={"Content-Type": "application/xml"})}
    site.routes |= {"/site.css": CSS, "/": html("Home", body=f'<a href="{paths[0]}">First</a>')}
    for n, path in enumerate(paths):
        head = '<link rel="stylesheet" href="/site.css">'
        body = f'<h1>Page {n}</h1><p>{f"All about {n}. " * 30}</p><img src="/img/{n}.png"><a href="/gone/{n}">Old</a>'
        body += f'<a href="/">Home</a><a href="{paths[(n + 1) % count]}">Next</a>'
        harms = [
            text("Oops", 404),
            html(f"Title {n // 2}", head + '<meta name="robots" content="noindex">', body),
            html("Shop", head, body),
            html(f"Title {n // 2}", head.replace("site", "lost")),
            html(f"Other {n}", head, f"<h1>Other {n}</h1><p>{f'Something else than {n}. ' * 30}</p>"),
        ]
        site.routes[path] = harms[n % 5] if broken else html(f"Title {n // 2}", head, body)
        site.routes[f"/img/{n}.png"] = PNG


def live_through_a_break(site, hook, count, client, folder):
    product = api.add_product("shop", days="all", interval_seconds=0, retries=0)
    Channel.objects.create(product=product, kind="webhook", target=hook.url("/"))
    publish(site, count)
    api.import_urls(product, site.url("/sitemap.xml"), keep=True)
    api.run_pass()
    for broken in (True, False, True):
        publish(site, count, broken)
        api.crawl(product)
        api.run_pass()
        assert (product.findings.open_errors().count() >= count // 2) == broken
    for _, address in addresses():
        client.get(with_product(address, product))
    api.report(product, f"{product.findings.first().opened_at:%Y-%m}", output=folder / f"{count}.html")
    for table in EXPORTS:
        api.export_table(table, folder / f"{table}-{count}.csv", product=product)
    publish(site, count * 9 // 10)
    api.import_urls(product, site.url("/sitemap.xml"), keep=True)
    api.run_pass()
    delete_product(product)
    api.run_pass()


def test_no_statement_does_work_that_grows_with_the_square_of_the_site(counter, sites, admin_client, tmp_path):
    api.set_cap(0)
    hook = sites(3)
    hook.routes["/"] = text("ok")
    live_through_a_break(sites(1), hook, SMALL, admin_client, tmp_path)
    small = counter.take()
    live_through_a_break(sites(2), hook, LARGE, admin_client, tmp_path)
    large = counter.take()
    # Four times the pages take 16 times the steps where the work is quadratic. Statements that do little are left out.
    heavy = {sent: (small[sent], steps) for sent, steps in large.items() if steps > LARGE * LARGE}
    assert heavy
    assert not {sent: steps for sent, steps in heavy.items() if steps[1] > 8 * steps[0]}


def steps_of_small_runs(site, count, counter):
    product = api.add_product("shop", days="none", interval_seconds=0, retries=0)
    publish(site, count)
    api.import_urls(product, site.url("/sitemap.xml"), keep=True)
    product.watched_fields.create(name="price", selector=".price")
    api.crawl(product)
    product.pages.filter(url=site.url("/items/5")).update(group=None, is_sorted=False)
    counter.take()
    api.crawl(product, [site.url(path) for path in ("/items/0", "/items/5")])
    steps = counter.take()
    delete_product(product)
    api.run_pass()
    return steps


def test_checking_a_site_after_a_few_pages_costs_the_same_at_any_size(counter, sites, monkeypatch):
    monkeypatch.setattr(site_checks, "_SMALL_SITE", 10)
    monkeypatch.setattr(repeated_text, "SAMPLE", 2)
    monkeypatch.setattr(reviews, "review_links", lambda run, keep_alive: True)  # which has its own such test
    small, large = (steps_of_small_runs(sites(n), count, counter) for n, count in ((1, SMALL), (2, 10 * SMALL)))
    # Reading every page takes several steps for each.
    assert not {sent: steps for sent, steps in large.items() if steps > small[sent] + 3 * 10 * SMALL}
