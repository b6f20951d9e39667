"""Delete old results, runs, ended findings and other activity, in batches."""

from collections import Counter
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knugi.crawl.superseded import superseded
from knugi.db.bulk import batched
from knugi.exports.batches import id_batches
from knugi.exports.moments import before
from knugi.exports.tables import TABLES, Table
from knugi.findings.incidents.recording import record_incidents
from knugi.jobs.kinds.base import SINCE, UNTIL, Kind, Option, range_of
from knugi.messages import Message
from knugi.models import Facts, Finding, Pass, Product, Result, SiteChange, Task
from knugi.models.fields import as_validation_error
from knugi.models.findings import UNALERTED_ERRORS, UNALERTED_FIXES
from knugi.models.jobs import Job
from knugi.models.notices import LONGEST_BETWEEN_RUN_DAYS, Notice
from knugi.models.sources import Upload
from knugi.models.tasks import LIVE
from knugi.monthly_report.changes import keep_reported
from knugi.page_texts.html_copies import ended_html
from knugi.page_texts.versions import replaced_versions
from knugi.tasks.work import Work
from knugi.totals.days import update_totals

_BREATH_SECONDS = 0.02
# The latest task of each sort stays. An export's cursor and window go on from it, and a source shows its last sync.
_SORT = (
    *("kind", "job", "product", "state", "by_hand"),
    *(f"options__{name}" for name in ("table", "incremental", "sync", "keep", "dry_run", "replay")),
)


class Delete(Kind):
    options = {
        "older_than": Option(
            forms.CharField(
                label=_("Older than"),
                help_text=_(
                    "Such as 90 days, 6 months or 1 year. With an age, other activity goes too: "
                    "imports, exports, deletions, and queries with their reports."
                ),
            ),
            "--older-than",
            metavar="AGE",
        ),
        "since": SINCE,
        "until": UNTIL,
        "ended_findings": Option(
            forms.BooleanField(
                label=_("Also delete the findings that ended in that time"),
                help_text=_("Those that were fixed or closed. Incidents and monthly reports stay as they are."),
            ),
            "--ended-findings",
        ),
        "dry_run": Option(forms.BooleanField(label=_("Only count, and delete nothing")), "--dry-run"),
    }

    def check(self, job: Job) -> None:
        super().check(job)
        if not job.options.keys() & {"older_than", "since", "until"}:
            raise ValidationError({"older_than": _("A deletion needs an age or a time range.")})
        if age := job.options.get("older_than"):
            with as_validation_error("older_than"):
                before(timezone.now(), age)

    def prepare(self, job: Job, task: Task) -> None:
        if age := task.options.get("older_than"):
            # Never from a time to come, which would take rows that are not that old yet.
            limit = before(min(task.scheduled_at or task.created_at, task.created_at).astimezone(job.zone), age)
            task.options["until"] = min(limit, range_of(task)[1] or limit).isoformat()


KIND = Delete()


def deletions_of(job: Job) -> list[Job]:
    """The jobs that would delete something for good if this one were run now."""
    return [each for each in job.chain() if each.kind == Task.Kind.DELETE and not each.options.get("dry_run")]


def perform(work: Work) -> None:
    task = work.task
    dry_run = bool(task.options.get("dry_run"))
    products = Product.objects.filter(pk=task.product_id) if task.product_id else Product.objects.kept()
    if not dry_run:
        update_totals(products)
    _delete_site_changes(work, dry_run)
    runs = _delete_runs(work, _delete_results(work, dry_run), dry_run)
    counts = {"results": task.done, "runs": runs}
    if dry_run:
        work.log(Message("Dry run. Results that would be deleted: %(results)s. Runs: %(runs)s.", **counts))
    else:
        work.log(Message("Results deleted: %(results)s. Runs deleted: %(runs)s.", **counts))
    if task.options.get("ended_findings"):
        for product in products.select_related("schedule"):
            record_incidents(product, recount=True)
        work.log(
            Message("Findings that ended in that time: %(count)s.", count=_delete_all(work, _ended(task), dry_run))
        )
    old_texts = (select(task.product, *range_of(task)) for select in (replaced_versions, ended_html))
    if texts := sum(_delete_all(work, rows, dry_run) for rows in old_texts):
        work.log(Message("Old versions of pages’ text, and HTML of ended causes: %(count)s.", count=texts))
    # An age is a rule for keeping history. A range alone picks out some crawls, and leaves the record of other work.
    if "older_than" in task.options:
        others = sum(_delete_all(work, rows, dry_run) for rows in (_old_tasks(task), _old_passes(task)))
        if others:
            work.log(Message("Other tasks and passes of that age: %(count)s.", count=others))


def _delete_site_changes(work: Work, dry_run: bool) -> None:
    old = Table(SiteChange, "seen_at", ()).select(work.task.product, *range_of(work.task))
    if not dry_run:
        keep_reported(old)
    if count := _delete_all(work, old, dry_run):
        work.log(Message("Site changes of that time: %(count)s.", count=count))


def _delete_results(work: Work, dry_run: bool) -> Counter[int]:
    """Returns how many of each run's results a dry run has left in place."""
    task = work.task
    spared: Counter[int] = Counter()
    if dry_run:
        task.done = 0
    for ids in id_batches(TABLES["results"].select(task.product, *range_of(task))):
        with work.transaction():
            going = list(superseded(Result.objects.filter(pk__in=ids)).values_list("pk", "run", "facts"))
            if dry_run:
                spared.update(run for _pk, run, _facts in going)
            else:
                Result.objects.filter(pk__in=[pk for pk, _run, _facts in going]).only("pk").delete()
                Facts.forget(facts for _pk, _run, facts in going)
            task.done += len(going)
        work.sleep(_BREATH_SECONDS)
    return spared


def _delete_runs(work: Work, spared: Counter[int], dry_run: bool) -> int:
    """Those that have ended and have no result left."""
    ended = TABLES["runs"].select(work.task.product, *range_of(work.task)).exclude(state__in=LIVE)
    count = _delete_all(work, ended.filter(results=None), dry_run)
    for ids in batched(spared):
        sizes = ended.filter(pk__in=ids).annotate(size=Count("results")).values_list("pk", "size")
        count += sum(size == spared[run] for run, size in sizes)
    return count


def _delete_all(work: Work, rows: QuerySet[Any], dry_run: bool) -> int:
    if dry_run:
        return rows.count()
    count = 0
    for ids in id_batches(rows):
        with work.transaction():
            count += rows.filter(pk__in=ids).delete()[1].get(rows.model._meta.label, 0)
        work.sleep(_BREATH_SECONDS)
    return count


def _ended(task: Task) -> QuerySet[Finding]:
    """Ended findings, except those that an alert or an incident that goes on has yet to count."""
    since, until = range_of(task)
    ended = TABLES["findings"].select(task.product).filter(resolved_at__lt=until or task.created_at)
    if since:
        ended = ended.filter(resolved_at__gte=since)
    is_recorded = Q(incident__ended_at__isnull=False) | Q(incident=None, severity=Finding.Severity.NOTICE)
    return ended.filter(is_recorded).exclude(UNALERTED_ERRORS | UNALERTED_FIXES)


def _old_tasks(task: Task) -> QuerySet[Task]:
    """Work other than runs, except what is still needed."""
    others = Task.objects.filter(run=None).exclude(state__in=LIVE)
    # A file that was imported by its path may later be kept as the source, which then takes over its pages.
    by_path = others.filter(options__file__startswith="/").values("product", "options__file")
    needed = Q(pk__in=_latest(others.values(*_SORT))) | Q(pk__in=_latest(by_path))
    # A later task that only wrote an old file again holds no cursor.
    needed |= Q(pk__in=_latest(others.filter(output__has_key="cursor").values(*_SORT)))
    needed |= Q(pk__in=Upload.objects.values("task"))  # a preview that can still be confirmed
    needed |= Q(Exists(Notice.objects.filter(task=OuterRef("pk"), alerted=False)))
    old = TABLES["tasks"].select(task.product, *range_of(task)) & others.exclude(needed)
    return old & Task.objects.visible_to(task.owner) if task.owner else old


def _latest(groups: QuerySet[Any, Any]) -> list[int]:
    return list(groups.annotate(latest=Max("pk")).values_list("latest", flat=True))


def _old_passes(task: Task) -> QuerySet[Pass]:
    """They belong to no product. The recent ones stay, as they explain a run day that was missed."""
    since, until = range_of(task)
    if task.product or not until:
        return Pass.objects.none()
    old = Pass.objects.filter(started_at__lt=min(until, task.created_at - LONGEST_BETWEEN_RUN_DAYS))
    return old.filter(started_at__gte=since) if since else old
