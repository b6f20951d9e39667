"""Spot checks: planning them for a large installation, and what they cost and bring beside a daily crawl."""

import time
from argparse import Namespace
from statistics import median

from benchmarks.harness import Knugi, report
from benchmarks.large import MILLION, PAGES_EACH, large
from tests.support.sites import Site, html, text

_GROUPS_EACH = 40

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
        knugi.output("product", "set", "site", "--days", "none", "--interval", 1, "--spot-checks")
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
