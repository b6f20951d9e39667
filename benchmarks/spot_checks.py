"""Spot checks: planning them for a large installation, and what they cost and bring beside a daily crawl."""

import time
from argparse import Namespace
from contextlib import ExitStack
from statistics import median

from benchmarks.harness import Knugi, report
from benchmarks.large import MILLION, PAGES_EACH, large
from benchmarks.rendering import peak_memory
from tests.support.apps import script
from tests.support.sites import Answer, Site, html, text

_GROUPS_EACH = 40
# The sites whose browser checks are measured. Each page loads all of its site's scripts and stylesheets.
SITES, _GROUPS, _FILES = 30, 7, 10

_PLAN = """
import time
from django.db import transaction
from django.utils import timezone
from knugi.spot_checks.starting import start_spot_checks
from knugi.tasks.heartbeat import Heartbeat
for _ in range({rounds}):
    with transaction.atomic():
        started, cpu = time.perf_counter(), time.process_time()
        assert len(start_spot_checks(timezone.now(), Heartbeat())) == {products}
        print(time.perf_counter() - started, time.process_time() - cpu)
        transaction.set_rollback(True)
"""


def spot_planning(options: Namespace) -> None:
    products = MILLION // PAGES_EACH
    with large(MILLION, MILLION) as knugi:
        knugi.sql("UPDATE cron_schedule SET spot_checks = 1")
        knugi.sql("DELETE FROM page_groups")
        knugi.sql(
            "INSERT INTO page_groups (id, product_id, name, pattern, example) "
            f"SELECT id, (id - 1) / {_GROUPS_EACH} + 1, '', '/' || id || '/*', '' FROM pages "
            f"WHERE id <= {products * _GROUPS_EACH}"
        )
        knugi.sql(f"UPDATE pages SET group_id = (product_id - 1) * {_GROUPS_EACH} + id % {_GROUPS_EACH} + 1")
        times = knugi.output("shell", "-v0", "-c", _PLAN.format(rounds=options.rounds, products=products)).split()
    seconds, cpu = (median(map(float, times[start::2])) for start in (0, 1))
    report(f"spot checks of {products} products", f"planned in {seconds:.2f} s ({cpu:.2f} s of CPU)", seconds < 2)


def spot_alert(options: Namespace) -> None:
    """A site of 1,000 pages in 10 groups, at the default interval of 1 s. One group turns noindex."""
    with Site(1) as site, Site(2) as webhook, Knugi() as knugi:
        webhook.routes["/"] = text("ok")
        knugi.add([url for group in "abcdefghij" for url in site.fill(100, f"/{group}/")])
        knugi.output("crawl", "site")
        crawl = len(site.log)
        knugi.output("alerts", "add", "webhook", webhook.url("/"), "--all")
        knugi.output("product", "set", "site", "--days", "none", "--interval", 1, "--spot-checks", "--no-browser-check")
        site.log.clear()
        knugi("run_cron")
        quiet = len(site.log)

        site.routes |= {f"/a/{n}": html(f"/a/{n}", '<meta name="robots" content="noindex">') for n in range(100)}
        knugi.sql("UPDATE spot_states SET started_at = NULL")
        site.log.clear()
        started = time.monotonic()
        knugi("run_cron")
        if not webhook.log:
            raise SystemExit("The break was not alerted.")
        seconds, loud = webhook.log[0].time - started, len(site.log)
    report("a quiet spot check", f"{quiet} requests: {24 * quiet} a day, and {crawl} for a daily crawl", quiet <= 40)
    report("a break", f"alerted {seconds:.0f} s after the next hourly pass began, in {loud} requests", loud <= 120)


def browser_check(options: Namespace) -> None:
    """The same pass without the browser check, in a quiet hour with it, and in the hour of its daily visits."""
    with ExitStack() as stack, Knugi() as knugi:
        sites = [stack.enter_context(Site(number)) for number in range(1, SITES + 1)]
        values = "days='all', interval_seconds=0, spot_checks=True"
        adding = (f"add_urls(add_product('site {n}', {values}), {_fill(site)!r})" for n, site in enumerate(sites))
        knugi.output("shell", "-c", "\n".join(adding))
        knugi("run_cron")

        def next_pass(statement: str) -> tuple[float, float, float, int]:
            """Its seconds, its seconds of CPU with the browser's, its megabytes, and the most requests to a site."""
            knugi.sql("UPDATE spot_states SET started_at = NULL")
            knugi.sql(statement)
            for site in sites:
                site.log.clear()
            used: dict[int, float] = {}
            with peak_memory(used) as peak:
                cost = knugi("run_cron")
            return (
                cost.seconds,
                max(cost.cpu_seconds, sum(used.values())),
                peak[0],
                max(len(site.log) for site in sites),
            )

        next_pass("SELECT 1")  # the first pass may have ended its spot checks before there were groups
        quiet = next_pass("SELECT 1")
        daily = next_pass("UPDATE browser_checks SET visited_at = NULL")
        [(pages,)] = knugi.sql("SELECT count(*) FROM browser_checks WHERE visited_at IS NOT NULL AND sound IS NOT NULL")
        without = next_pass("UPDATE cron_schedule SET browser_check = 0")
    if pages < SITES * (_GROUPS + 1):
        raise SystemExit(f"The browser opened only {pages} pages.")
    for name, (seconds, cpu, megabytes, requests) in {"without it": without, "quiet": quiet, "daily": daily}.items():
        figures = f"{seconds:.0f} s, {cpu:.0f} s of CPU, {megabytes:.0f} MB, {requests} requests to a site"
        report(f"spot checks of {SITES} sites, {name}", figures)
    requests = daily[3] - without[3] + 23 * max(0, quiet[3] - without[3])
    cpu = daily[1] - without[1] + 23 * max(0, quiet[1] - without[1])
    words = f"{pages} pages, {cpu:.0f} s of CPU, and {requests} requests to each site"
    report("a quiet day's browser checks", words, requests <= 300)


def _fill(site: Site) -> list[str]:
    """A front page and groups of five pages, each with 30 paragraphs."""
    head = "".join(f'<link rel="stylesheet" href="/{n}.css"><script src="/{n}.js"></script>' for n in range(_FILES))
    for n in range(_FILES):
        rules = "".join(f".p{n}{m}{{padding:{m}px;color:#{m:03}}}" for m in range(200))
        site.routes[f"/{n}.css"] = Answer(rules.encode(), headers={"Content-Type": "text/css"})
        site.routes[f"/{n}.js"] = script("".join(f"function f{n}_{m}(a){{return a+{m}}}" for m in range(500)))
    paths = ["/", *(f"/{group}s/{n}" for group in "abcdefghij"[:_GROUPS] for n in range(5))]
    for path in paths:
        body = "".join(f'<p class="p1{n}">Paragraph {n} of {path}, which says a little.</p>' for n in range(30))
        site.routes[path] = html(path, head, body)
    return [site.url(path) for path in paths]
