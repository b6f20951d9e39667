"""Rendering, beside a plain Playwright loop. The loop and `always` take a sample, since each page costs them alike."""

import json
import os
import re
import shutil
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.harness import Knugi, measure, report
from knugi.extract import read_page
from tests.support.apps import drawn, served
from tests.support.processes import descendants
from tests.support.sites import Site

GROUPS = ("app", "item", "news", "blog", "shop", "help", "event", "staff", "guide", "brand")
PAGES_PER_GROUP = 60
SAMPLED = 30


def rendering(options: Namespace) -> None:
    paths = [[f"/{group}/{number}" for number in range(PAGES_PER_GROUP)] for group in GROUPS]
    with Site() as site:
        plain = [url for group in paths[1:] for url in served(site, group)]
        urls = drawn(site, paths[0]) + plain
        sample = urls[:: len(urls) // SAMPLED]
        with Knugi() as knugi:
            (listed := knugi.folder / "sample.txt").write_text("\n".join(sample))
            script, output = Path(__file__).with_name("browser_loop.py"), knugi.folder / "loop.json"
            with peak_memory() as peak:
                measure([sys.executable, script, shutil.which("chromium"), listed, output])
            loop = json.loads(output.read_text())
        loop_rate = len(sample) / loop["seconds"]
        report("Playwright loop", f"{loop_rate:.2f} pages/s in {peak[0]:.0f} MB")
        headers = [("Content-Type", "text/html; charset=utf-8")]
        expected = {url: read_page(url, headers, html.encode()).facts for url, html in loop["pages"].items()}

        for mode, pages, goal in (("auto", urls, 5), ("always", sample, 1)):
            rate, figures, facts, _ = _crawl(mode, pages)
            same = sum(facts[url] == expected[url] for url in sample)
            words = f"{rate / loop_rate:.2f} times the loop; {figures}; the same facts on {same} of {len(sample)}"
            report(mode, words, rate >= goal * loop_rate and same == len(sample))
        _, figures, _, count = _crawl("auto", plain)
        report("auto, where no group needs it", figures, count <= 3 * (len(GROUPS) - 1))


def _crawl(mode: str, urls: Sequence[str]) -> tuple[float, str, dict[str, object], int]:
    """Pages a second, the figures in words, each page's facts, and the number of renderings."""
    with Knugi() as knugi:
        knugi.add(urls)
        knugi.output("product", "set", "site", "--render", mode, "--check-links", "none")
        with peak_memory() as peak:
            rate = len(urls) / knugi("run_cron").seconds
        knugi.expect_results(len(urls))
        rows = knugi.sql("SELECT url, data FROM pages JOIN facts ON facts.id = facts_id")
        count = knugi.sql("SELECT count(*) FROM page_renderings")[0][0]
    figures = f"{rate:.2f} pages/s in {peak[0]:.0f} MB, with {count} of {len(urls)} pages rendered"
    return rate, figures, {url: json.loads(data) for url, data in rows}, count


@contextmanager
def peak_memory(cpu: dict[int, float] | None = None) -> Iterator[list[float]]:
    """Megabytes of all that this process starts. Chromium's processes share much, so shares (PSS) are summed.

    `cpu` gets each process's seconds, since nobody here waits for those in Chromium's sandbox.
    """
    peak, done = [0.0], threading.Event()

    def watch() -> None:
        while not done.wait(1 if cpu is None else 0.25):
            family = descendants(os.getpid())
            peak[0] = max(peak[0], sum(map(_kilobytes, family)) / 1024)
            for pid in family if cpu is not None else ():
                with suppress(psutil.Error):
                    cpu[pid] = sum(psutil.Process(pid).cpu_times()[:2])

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()


def _kilobytes(pid: int) -> int:
    with suppress(OSError):
        if found := re.search(r"^Pss:\s*(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE):
            return int(found[1])
    return 0
