"""The database's work grows in step with a site. It is counted in SQLite's own steps, which no busy machine changes."""

import re
import sys
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine
from django.db import connection
from django.db.backends.signals import connection_created

from knugi import api
from knugi.audit import thresholds
from knugi.discovery.patterns import note_patterns
from knugi.exports.exporting import EXPORTS
from knugi.findings import site_checks
from knugi.groups import repeated_text
from knugi.links import index
from knugi.links.search import sought
from knugi.models.alerts import Channel
from knugi.products import delete_product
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


def steps_of_small_runs(site, hook, count, counter, clock):
    """By what each run finds. Every listed page has a finding from the start, and a fifth more are discovered."""
    paths = [f"/{('items', 'news', 'help', 'jobs', 'shops')[n % 5]}/{n}" for n in range(count)]

    def page(n, links=(), head="", title=""):
        body = f'<h1>Page {n}</h1><p>{f"All about {n}. " * 30}</p><img src="/img/{n}.png"><b class="price">{n}</b>'
        site.routes[f"/img/{n}.png"] = PNG
        return html(title or f"Title {n}", head, body + "".join(f'<a href="{to}">Go</a>' for to in ["/", *links]))

    def chained(n, *links, **parts):
        return page(n, [paths[(n + 1) % count], paths[n - 1], *links], **parts)

    def described(n):
        words = " ".join(chr(97 + n * k % 26) * 3 + chr(97 + n // 26 % 26) for k in range(40))
        return html(f"Extra {n}", f'<meta name="description" content="{n} {words}">', f"<h1>{n}</h1><p>{words}</p>")

    site.routes = {"/": html("Home", body=f'<a href="{paths[0]}">First</a>')}
    site.routes |= {path: chained(n, *[f"/tag/{n}"] * (n % 5 == 4)) for n, path in enumerate(paths)}
    site.routes |= {f"/tag/{n}": described(n) for n in range(4, count, 5)}
    product = api.add_product(
        "shop", days="15", interval_seconds=0, retries=0, discover=True, spot_checks=True, browser_check=False
    )
    product.watched_fields.create(name="price", selector=".price")
    Channel.objects.create(product=product, kind="webhook", target=hook.url("/"))
    api.add_urls(product, map(site.url, ["/", *paths]))
    api.crawl(product)
    api.run_pass()
    assert product.pages.filter(discovered=True).count() == count // 5
    note_patterns(product, anew=False)  # once for each page
    product.pages.filter(url=site.url(paths[0])).update(group=None, is_sorted=False)
    site.routes |= {"/linked": described(1000), "/new": described(1001)}
    steps = {}

    def run(name, routes=None):
        """Crawls the changed pages, or without any makes a spot check."""
        counter.take()
        if routes:
            site.routes |= routes
            api.add_urls(product, [site.url("/new")] if "/new" in routes else [])
            api.crawl(product, map(site.url, routes))
        else:
            clock.shift(timedelta(hours=1))
            api.run_pass()
        steps[name] = counter.take()

    run("a quiet spot check")
    run("nothing", {paths[0]: chained(0)})
    run("lost links", {paths[3]: page(3), paths[5]: page(5, [paths[6]])})
    run("a dead link and a new one", {paths[7]: chained(7, "/dead", "/linked")})
    run("new pages", {path: site.routes[path] for path in ("/linked", "/new")})
    run("noindex", {paths[10]: chained(10, head='<meta name="robots" content="noindex">')})
    run("a shared title", {paths[11]: chained(11, title="Title 12")})
    run("pages that are gone", {paths[16]: text("No", 404), "/tag/19": text("No", 404)})
    site.routes["/"] = html("Welcome", body=f'<a href="{paths[0]}">First</a>')
    run("a spot check with news")
    codes = set(product.findings.values_list("code", flat=True))
    assert codes >= {"link_broken", "became_noindex", "title_shared", "http_error"}
    assert set(sought(product).values_list("page__url", flat=True)) == {site.url(paths[4]), site.url("/new")}
    delete_product(product)
    api.run_pass()
    return steps


# What may go through an index of a site's pages or of a cause's findings.
COUNTING = (
    "links/index.py",  # a row for each segment and address
    "discovery/intake.py",  # the pages, for the bound on how many may be discovered
    "findings/wording/reach.py",  # the pages of a group that has a break, as in "3 of 500"
    "findings/incidents/recording.py",  # once in a pass, an incident's findings, in case some were deleted
)


def test_a_run_of_a_few_pages_costs_the_same_on_a_site_of_any_size(counter, sites, monkeypatch):
    monkeypatch.setattr(site_checks, "_SMALL_SITE", 10)
    monkeypatch.setattr(repeated_text, "SAMPLE", 2)
    monkeypatch.setattr(index, "SEGMENT_PAGES", 2 * SMALL)
    monkeypatch.setattr(thresholds, "SECOND_LOOK_SECONDS", 0)
    hook = sites(3)
    hook.routes["/"] = text("ok")
    with time_machine.travel("2030-06-02 00:00 +00:00") as clock:
        small, large = (
            steps_of_small_runs(sites(n), hook, count, counter, clock) for n, count in ((1, 2 * SMALL), (2, 7 * SMALL))
        )
    # Reading every page takes several steps for each.
    growing = {
        (name, *sent): (small[name][sent], steps)
        for name, of_run in large.items()
        for sent, steps in of_run.items()
        if steps > small[name][sent] + 3 * 5 * SMALL and not sent[0].partition(":")[0].endswith(COUNTING)
    }
    assert not growing, "\n".join(f"{steps} {name}: {line}" for (name, line, _), steps in growing.items())
