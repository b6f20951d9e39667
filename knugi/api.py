"""What `manage.py shell` imports. A product is given as its name, its id or itself."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db.models import QuerySet

from knugi import products
from knugi.cause_work import checking
from knugi.cause_work.assigning import add_note, assign, link_ticket
from knugi.cause_work.checking import CheckOutcome
from knugi.comparisons.outcome import ComparisonOutcome
from knugi.comparisons.starting import change_staging, start_comparison
from knugi.crawl.runs import pages_at, start_run
from knugi.exports.exporting import export_table
from knugi.extract import soup_of
from knugi.findings.accepting import accept, reopen, set_false_alarm
from knugi.findings.priorities import set_code_severity, set_key_pages
from knugi.groups import naming
from knugi.groups.sizes import GroupSize, group_sizes
from knugi.hosts.polite import PoliteFetcher, unfetched
from knugi.jobs.editing import create_job, delete_job, list_jobs, update_job
from knugi.jobs.history import job_history
from knugi.messages import Refusal
from knugi.models import Change, Finding, PageGroup, Pass, Product, Result, Run, Schedule
from knugi.monthly_report.agency import set_agency, set_report_comment
from knugi.monthly_report.document import report
from knugi.net.urls import normalise
from knugi.onboarding.importing import import_products
from knugi.passes.summary import Line, preview
from knugi.products import add_product
from knugi.redirects.maps import add_map, drop_map, keep_map, start_check
from knugi.redirects.outcome import MapOutcome
from knugi.search_console.download import import_download
from knugi.search_console.google import connecting
from knugi.sources import syncing
from knugi.sources.formats import MAX_BYTES
from knugi.sources.import_request import ImportRequest
from knugi.sources.pages import add_pages
from knugi.sources.summary import ImportSummary
from knugi.sources.syncing import start_sync
from knugi.storage import read_bytes
from knugi.tasks.heartbeat import Heartbeat
from knugi.web_api.tokens import create_token, list_tokens, revoke_tokens
from knugi.workers.cron_pass import make_pass
from knugi.workers.foreground import hold, require_success, run_now, wait, working
from knugi.workers.importing import import_now
from knugi.workers.run_job import run_job

if TYPE_CHECKING:
    from bs4 import BeautifulSoup

__all__ = [
    "accept",
    "add_note",
    "add_product",
    "add_urls",
    "assign",
    "changes",
    "check_again",
    "compare",
    "crawl",
    "create_job",
    "create_token",
    "delete_job",
    "drop_redirects",
    "export_table",
    "fetch_soup",
    "findings",
    "import_products",
    "import_urls",
    "job_history",
    "link_ticket",
    "list_jobs",
    "list_tokens",
    "mark_key_pages",
    "name_group",
    "page_groups",
    "preview_pass",
    "redirects",
    "remove_group",
    "reopen",
    "report",
    "results",
    "retire_missing",
    "revoke_tokens",
    "run_job",
    "run_pass",
    "search_console",
    "set_agency",
    "set_cap",
    "set_days",
    "set_false_alarm",
    "set_report_comment",
    "set_schedule",
    "set_severity",
    "set_staging",
    "update_job",
]

ProductRef = Product | str | int


def _several(urls: Iterable[str]) -> Iterable[str]:
    """One URL may be given without a list around it."""
    return [urls] if isinstance(urls, str) else urls


def add_urls(product: ProductRef, urls: Iterable[str]) -> int:
    """Returns how many were new."""
    return add_pages(Product.objects.find(product), _several(urls))


def import_urls(product: ProductRef, source: str | Path, **how: Any) -> ImportSummary:
    """From a file, a sitemap, a feed or a site. `how` may hold column, encoding, follow_links, keep and dry_run."""
    request = ImportRequest(Product.objects.find(product), str(source), files=True, **how)
    return ImportSummary.of(require_success(import_now(request.start)))


def retire_missing(product: ProductRef) -> int:
    """Confirm that the pages which left the source may be retired, and read it again. Returns how many were retired."""
    found = Product.objects.find(product)
    count = syncing.retire_missing(found)
    require_success(run_now(lambda: start_sync(found)))
    return count


def set_schedule(product: ProductRef, **values: Any) -> Schedule:
    """Any of `products.SCHEDULE_FIELDS`, such as enabled, days, interval_seconds and spot_checks."""
    return products.set_schedule(Product.objects.find(product), **values)


def set_days(product: ProductRef, days: str | Iterable[int]) -> Schedule:
    return set_schedule(product, days=days)


def set_cap(cap: int) -> None:
    products.change_settings(cron_max_urls_per_run=cap)


def preview_pass() -> list[Line]:
    """What a pass would do now: a line per product, then the total."""
    return preview()


def run_pass() -> Pass:
    return make_pass(sys.stdout)


def crawl(product: ProductRef, urls: Iterable[str] | None = None, *, interval: int | None = None) -> Run:
    """Crawl now, and return the run when it has ended."""
    found = Product.objects.find(product)
    pages = None if urls is None else pages_at(found, _several(urls))
    return require_success(run_now(lambda: start_run(found, pages, interval=interval)))


def redirects(product: ProductRef, file: str | Path, *, keep: bool = False, encoding: str = "") -> MapOutcome:
    """Check a map of old and new addresses now. With `keep`, it is checked on run days too."""
    found, data = Product.objects.find(product), read_bytes(str(file), settings.DATA_DIR, limit=MAX_BYTES)
    redirect_map = add_map(found, Path(file).name, data, encoding)
    if keep:
        keep_map(redirect_map)
    require_success(run_now(lambda: start_check(redirect_map)))
    return MapOutcome(redirect_map)


def drop_redirects(product: ProductRef) -> None:
    """Stop checking the kept redirect map."""
    drop_map(Product.objects.find(product))


def search_console(
    product: ProductRef,
    file: str | Path | None = None,
    *,
    key: str | Path | None = None,
    property: str = "",
    disconnect: bool = False,
) -> str:
    """Read a download of the Performance report, connect with a service account's key file, or disconnect."""
    found = Product.objects.find(product)
    if [file is not None, key is not None, disconnect].count(True) != 1 or (property and key is None):
        raise Refusal("Give one of a FILE, --key and --disconnect. --property goes with --key.")
    if disconnect:
        return str(connecting.disconnect(found))
    data = read_bytes(str(file if key is None else key), settings.DATA_DIR, limit=MAX_BYTES)
    return str(import_download(found, data) if key is None else connecting.connect(found, data, property))


def compare(
    product: ProductRef, address: str, *, limit: int | None = None, ignore_robots: bool = False
) -> ComparisonOutcome:
    """What would break if the staging site at `address` went live. Its `why_failing()` is None when nothing would."""
    found = Product.objects.find(product)
    return ComparisonOutcome(
        run_now(lambda: start_comparison(found, address, limit=limit, ignore_robots=ignore_robots))
    )


def set_staging(product: ProductRef, **values: Any) -> None:
    """Any of: hosts, ignore_robots, secret_kind, secret_name, secret_value."""
    change_staging(Product.objects.find(product), **values)


def results(product: ProductRef) -> QuerySet[Result]:
    """The newest first."""
    return Product.objects.find(product).results.select_related("page").order_by("-id")


def findings(product: ProductRef) -> QuerySet[Finding]:
    """The open ones."""
    return Product.objects.find(product).findings.filter(state=Finding.State.OPEN).select_related("page").order_by("id")


def check_again(findings: QuerySet[Finding]) -> CheckOutcome:
    """Look at their cause now, and say whether it `is_fixed`."""
    with working() as worker:
        work = checking.start_check(findings)
        tasks = checking.tasks_of(work)
        wait(worker, lambda: not hold(worker, tasks), tasks)
    return checking.outcome_of(work)


def changes(product: ProductRef) -> QuerySet[Change]:
    """The newest first."""
    return Product.objects.find(product).changes.select_related("page").order_by("-id")


def page_groups(product: ProductRef) -> list[GroupSize]:
    return group_sizes(Product.objects.find(product))


def name_group(product: ProductRef, name: str, pattern: str) -> PageGroup:
    """Add a group, or give the one of this name another pattern."""
    found = Product.objects.find(product)
    group_id = found.page_groups.named().filter(name=name.strip()).values_list("pk", flat=True).first()
    return naming.name_group(found, name, pattern, group_id)


def remove_group(product: ProductRef, name: str) -> None:
    naming.remove_group(Product.objects.find(product), name)


def mark_key_pages(product: ProductRef, urls: Iterable[str], *, marked: bool = True) -> int:
    """Returns how many pages this changed."""
    pages = pages_at(Product.objects.find(product), _several(urls))
    return set_key_pages(pages, marked=marked)


def set_severity(product: ProductRef, code: str, severity: str | None) -> None:
    """error, warning or notice. None makes it automatic again."""
    set_code_severity(Product.objects.find(product), code, severity)


def fetch_soup(url: str, product: ProductRef | None = None) -> "BeautifulSoup":
    """One page, through the guard and under its host's lease, as `product` would ask for it. Nothing is recorded."""
    heartbeat = Heartbeat()
    try:
        with PoliteFetcher(heartbeat, None if product is None else Product.objects.find(product)) as fetcher:
            fetch = fetcher.get_page(normalise(url))
    finally:
        heartbeat.leave()
    if not fetch.ok:
        raise unfetched(fetch)
    return soup_of(fetch.headers, fetch.body)
