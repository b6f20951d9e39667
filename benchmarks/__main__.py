"""Knugi's benchmarks, on loopback. docs/reference/performance.md has the method and the current figures."""

import argparse
import sys

from benchmarks import crawling, links, rendering, scale, screens, spot_checks

ALL = [
    *(crawling.speed, crawling.intervals, crawling.memory, crawling.growth, crawling.celery),
    *(scale.idle, scale.planning, screens.console, screens.forecast, scale.transfer, links.links),
    crawling.small_runs,
    *(spot_checks.spot_planning, spot_checks.spot_alert, spot_checks.browser_check),
    rendering.rendering,
]
BENCHMARKS = {benchmark.__name__: benchmark for benchmark in ALL}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; all by default")
parser.add_argument("--pages", metavar="DIR", help="serve these .html files instead of generated pages")
parser.add_argument("--rounds", type=int, default=5, help="how many runs a median is taken from")
parser.add_argument("--scrapy-python", default=sys.executable, metavar="PATH", help="a Python that has Scrapy")
options = parser.parse_args()
if unknown := set(options.names) - set(BENCHMARKS):
    parser.error(f"there is no benchmark {unknown.pop()}")
for name in options.names or BENCHMARKS:
    BENCHMARKS[name](options)
