"""A large installation: an idle pass, planning, importing and exporting."""

from argparse import Namespace
from statistics import median

from benchmarks.harness import Knugi, report
from benchmarks.large import MILLION, large

_PLAN = """
import time
from django.db import transaction
from knugi.passes.planning import Planner
from knugi.tasks.heartbeat import Heartbeat
for _ in range(21):
    with transaction.atomic():
        arguments, planner = (Pass.objects.create(cap=500), Heartbeat()), Planner(AppSettings.load())
        started = time.perf_counter()
        planner.spend(*arguments)
        print(time.perf_counter() - started)
        assert QueuedPage.objects.count() == 500
        transaction.set_rollback(True)
"""


def idle(options: Namespace) -> None:
    with large(MILLION, MILLION) as knugi:
        pairs = [(knugi("config", "cron_max_urls_per_run"), knugi("run_cron")) for _ in range(options.rounds)]
        knugi.expect_results(MILLION)
    bare, whole = (median(cost.seconds for cost in costs) for costs in zip(*pairs, strict=True))
    report("idle pass", f"{whole:.2f} s, which is {whole - bare:.2f} s over bare start-up", whole - bare < 1)


def planning(options: Namespace) -> None:
    costs = []
    for pages in (10_000, MILLION):
        with large(pages, 5 * pages) as knugi:
            knugi.output("config", "cron_max_urls_per_run", 500)
            knugi.sql("UPDATE pages SET checked_at = datetime(checked_at, '-1 day')")
            costs.append(median(map(float, knugi.output("shell", "-v0", "-c", _PLAN).split())))
            whole = median(knugi("run_cron").seconds for _ in range(options.rounds))
        report(f"500 of {pages} pages", f"planned in {costs[-1] * 1000:.0f} ms; the whole pass takes {whole:.2f} s")
    report("planning", f"{costs[1] / costs[0]:.2f} times the cost", costs[1] <= 1.5 * costs[0])


def transfer(options: Namespace) -> None:
    costs = []
    for count in (100_000, MILLION):
        with Knugi() as knugi:
            with (knugi.folder / "urls.txt").open("w") as file:
                file.writelines(f"https://shop.example/items/{number}\n" for number in range(count))
            knugi.output("product", "add", "site")
            costs.append(cost := knugi("import_urls", "site", file.name))
        met = cost.seconds < 10 and cost.megabytes < 200 if count < MILLION else None
        report(f"importing {count} URLs", f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB", met)
    report("importing", f"{costs[1].seconds / costs[0].seconds:.1f} times as long for ten times the URLs")
    for count in (100_000, MILLION):
        with large(count, count) as knugi:
            cost = knugi("export", "results", "--output", knugi.folder / "results.csv")
        report(f"exporting {count} results", f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB")
