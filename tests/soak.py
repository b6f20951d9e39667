"""A bounded, seeded soak: crawl loopback hosts while passes, Celery workers and Redis are killed at random.

python -m tests.soak threads
python -m tests.soak celery
"""

import argparse
import json
import random
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from tests.support.crawling import gaps
from tests.support.installation import Installation
from tests.support.postgres import Postgres
from tests.support.redis import Redis
from tests.support.sites import Site, html

INTERVAL = 1


@dataclass
class Figures:
    pages: int
    recorded_once: int
    results: int
    fetches: int
    smallest_gap: float
    kills: dict
    seconds: int

    @property
    def holds(self):
        return self.pages == self.recorded_once == self.results and self.smallest_gap >= INTERVAL


def soak(driver, pages=5000, hosts=20, kills=30, seed=1):
    chance, started = random.Random(seed), time.monotonic()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sites = [stack.enter_context(Site(number + 1)) for number in range(hosts)]
        urls = [url for site in sites for url in _fill_slowly(site, pages // hosts, chance)]
        broker = stack.enter_context(Redis()) if driver == "celery" else None
        database = stack.enter_context(Postgres()).url if broker else ""
        knugi = stack.enter_context(Installation(folder / "data", database))
        knugi.env |= {"KNUGI_ALLOW_NETWORKS": "127.0.0.0/8", "KNUGI_BROKER_URL": broker.url if broker else ""}
        _prepare(knugi, folder, urls)

        starters = {"pass": lambda: knugi.start("run_cron")}
        if broker:
            starters |= {name: lambda name=name: knugi.start_celery(name) for name in ("worker-1", "worker-2")}
        running = {name: start() for name, start in starters.items()}
        killed = Counter()
        while not any(site.hits() for site in sites) and time.monotonic() < started + 120:
            time.sleep(0.1)
        for _ in range(kills):
            time.sleep(chance.uniform(0.5, 1.5) * INTERVAL * pages / hosts / (kills + 1))
            victim = chance.choice([*running, "redis"] if broker else [*running])
            killed[victim.partition("-")[0]] += 1
            if victim == "redis":
                broker.kill()
                time.sleep(chance.uniform(0, 3))
                broker.start()
            else:
                knugi.kill(running[victim])
                running[victim] = starters[victim]()
        running["pass"].communicate(timeout=300 + 3 * INTERVAL * pages / hosts)
        assert running["pass"].returncode == 0

        rows = [json.loads(line) for line in knugi.run("export", "results", "--format", "jsonl").stdout.splitlines()]
        counts = Counter(row["url"] for row in rows if row["status"] == 200)
        return Figures(
            pages=len(urls),
            recorded_once=sum(counts[url] == 1 for url in urls),
            results=len(rows),
            fetches=sum(len(site.hits()) for site in sites),
            smallest_gap=round(min(gap for site in sites for gap in gaps(site.hits())), 4),
            kills=dict(killed),
            seconds=round(time.monotonic() - started),
        )


def _fill_slowly(site, count, chance):
    """Pages that take a moment, so that kills find some in flight."""
    urls = site.fill(count)
    for path in site.routes:
        delay = chance.uniform(0, 0.2)
        site.routes[path] = lambda request, delay=delay: time.sleep(delay) or html(request.path)
    return urls


def _prepare(knugi, folder, urls):
    (folder / "urls.txt").write_text("\n".join(urls))
    around_noon = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"  # so that no new run day begins
    for command in (
        ("setup",),
        ("product", "add", "soak", "--days", "all", "--interval", INTERVAL, "--timezone", around_noon),
        ("import_urls", "soak", folder / "urls.txt"),
        ("config", "cron_max_urls_per_run", 0),
    ):
        done = knugi.run(*command)
        assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("driver", choices=["threads", "celery"])
    for option in ("pages", "hosts", "kills", "seed"):
        parser.add_argument(f"--{option}", type=int, default=argparse.SUPPRESS)
    figures = soak(**vars(parser.parse_args()))
    print(figures)
    raise SystemExit(not figures.holds)
