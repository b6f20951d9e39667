"""Crawling: speed beside Scrapy, keeping to intervals, memory, small runs, database growth and Celery."""

import subprocess
import sys
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.harness import Cost, Knugi, measure, report
from benchmarks.pages import NEW_PAGES
from benchmarks.server import Hosts

PAGES = 2000


def speed(options: Namespace) -> None:
    costs: dict[str, list[Cost]] = {"Knugi": [], "Scrapy": []}
    with Hosts(20, options.pages or "generated") as hosts:
        for _ in range(options.rounds):
            with Knugi() as knugi:
                knugi.add(hosts.urls(PAGES))
                costs["Knugi"].append(knugi("run_cron"))
                knugi.expect_results(PAGES)
                rows, spider = knugi.folder / "scrapy.jsonl", Path(__file__).with_name("spider.py")
                costs["Scrapy"].append(measure([options.scrapy_python, spider, knugi.folder / "urls.txt", rows]))
                with rows.open() as lines:
                    if sum(1 for _ in lines) != PAGES:
                        raise SystemExit("Scrapy lost pages.")
    rate = {name: PAGES / median(cost.seconds for cost in runs) for name, runs in costs.items()}
    memory = {name: median(cost.megabytes for cost in runs) for name, runs in costs.items()}
    for name, runs in costs.items():
        times = ", ".join(f"{cost.seconds:.1f}" for cost in runs)
        cpu = median(cost.cpu_seconds for cost in runs)
        report(name, f"{rate[name]:.0f} pages/s in {memory[name]:.0f} MB and {cpu:.1f} s of CPU ({times} s)")
    faster, larger = rate["Knugi"] / rate["Scrapy"], memory["Knugi"] / memory["Scrapy"]
    report("speed", f"{faster:.2f} times Scrapy's, in {larger:.2f} times its memory", faster >= 3 and larger <= 1)


def intervals(options: Namespace) -> None:
    for count, each, interval, slack in ((100, 20, 1, 0.08), (1000, 20, 5, 0.25)):
        with Hosts(count) as hosts, Knugi() as knugi:
            knugi.add(hosts.urls(count * each), interval)
            cost = knugi("run_cron")
            knugi.expect_results(count * each)
            seen, ideal = hosts.figures(), (each - 1) * interval
        report(
            f"{count} hosts of {each} pages at {interval} s",
            f"{seen['span'] / ideal - 1:.1%} over {ideal} s from first to last request, "
            f"{cost.seconds / ideal - 1:.1%} with start-up; smallest gap {seen['gap']:.3f} s; "
            f"{cost.threads} threads, {seen['connections']} connections, {cost.cpu_seconds:.0f} s of CPU",
            cost.seconds <= ideal * (1 + slack) and seen["gap"] >= interval,
        )


def memory(options: Namespace) -> None:
    peaks = []
    with Hosts(20, "tiny") as hosts:
        for count in (20_000, 200_000):
            with Knugi() as knugi:
                knugi.add(hosts.urls(count))
                cost = knugi("run_cron")
                knugi.expect_results(count)
            report(f"{count} small pages", f"{cost.megabytes:.0f} MB, {count / cost.seconds:.0f} pages/s")
            peaks.append(cost.megabytes)
    report("memory", f"{peaks[1] / peaks[0]:.2f} times for ten times the pages", peaks[1] <= 1.5 * peaks[0])


def small_runs(options: Namespace) -> None:
    costs = {count: _small_runs(count, options.rounds) for count in (1000, 50_000)}
    for name, small in costs[1000].items():
        large = costs[50_000][name]
        report(name, f"{small:.2f} s of CPU among 1,000 pages, {large:.2f} s among 50,000", large <= 1.5 * small)


def _small_runs(count: int, rounds: int) -> dict[str, float]:
    with Hosts(1, "linked") as hosts, Knugi() as knugi:
        origin, urls = hosts.origins[0], hosts.urls(count)
        knugi.add([f"{origin}/", *urls[1:]])
        knugi.output("product", "set", "site", "--check-links", "own")
        knugi.output("run_cron")

        def crawl_new(number: int) -> float:
            new = [f"{origin}/p/{NEW_PAGES + 5 * number + n}" for n in range(5)]
            (knugi.folder / "new.txt").write_text("\n".join(new))
            knugi.output("import_urls", "site", knugi.folder / "new.txt")
            return knugi("crawl", "site", *new).cpu_seconds

        costs = {
            "five unchanged pages": median(knugi("crawl", "site", *urls[100:105]).cpu_seconds for _ in range(rounds)),
            "five new pages, unlinked and with a dead link": median(map(crawl_new, range(rounds))),
        }
        if knugi.sql("SELECT count(*) FROM findings WHERE code = 'page_unlinked'") != [(5 * rounds,)]:
            raise SystemExit("The new pages were not found to be unlinked.")
        knugi.output("product", "set", "site", "--days", "none", "--spot-checks", "--no-browser-check")
        return costs | {"a pass with a spot check": knugi("run_cron").cpu_seconds}


def growth(options: Namespace) -> None:
    with Hosts(20, options.pages or "generated") as hosts, Knugi() as knugi:
        knugi.add(hosts.urls(PAGES))
        sizes = [knugi.used_bytes()]
        for _ in range(4):
            knugi.output("crawl", "site")
            sizes.append(knugi.used_bytes())
        knugi.expect_results(4 * PAGES)
    # The second crawl is the first that knows the page groups, and keeps one page's HTML for each.
    first, again = (sizes[2] - sizes[0]) / PAGES, (sizes[4] - sizes[2]) / 2 / PAGES
    report("growth", f"{again:.0f} bytes per unchanged page; {first:.0f} for its first two crawls", again < 400)


def celery(options: Namespace) -> None:
    from tests.support.installation import eventually
    from tests.support.postgres import Postgres
    from tests.support.redis import Redis

    seconds = []
    with Hosts(32, latency=0.2) as hosts, Postgres() as database, Redis() as broker, ExitStack() as stack:
        services = {"KNUGI_DATABASE_URL": database.url, "KNUGI_BROKER_URL": broker.url}
        knugi = stack.enter_context(Knugi(KNUGI_THREADS="8", **services))
        knugi.add(hosts.urls(1920))
        for count in (1, 2):
            command = [sys.executable, "-m", "celery", "-q", "-A", "knugi", "worker", "-c1", f"-nbench{count}"]
            worker = stack.enter_context(subprocess.Popen(command, env=knugi.env, stderr=subprocess.DEVNULL))
            stack.callback(worker.terminate)
            eventually(lambda count=count: broker.listeners() == count)
            seconds.append(knugi("crawl", "site").seconds)
            if hosts.figures()["pages"] != 1920:
                raise SystemExit("The workers did not fetch each page once.")
    gain = seconds[0] / seconds[1]
    report("celery", f"{seconds[0]:.1f} s with one worker, {seconds[1]:.1f} s with two: {gain:.2f} times", gain >= 1.8)
