"""Delete old results and runs, in batches."""

import calendar
import re
import unicodedata
from collections import Counter
from datetime import datetime, timedelta

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knugi.exports.batches import id_batches
from knugi.exports.tables import TABLES
from knugi.jobs.kinds.base import SINCE, UNTIL, Kind, Option, range_of
from knugi.messages import Message, Refusal
from knugi.models import Facts, Result, Run, Task
from knugi.models.fields import as_validation_error
from knugi.models.jobs import Job
from knugi.models.pages import Outcome
from knugi.models.tasks import LIVE
from knugi.tasks.work import Work

_AGE = re.compile(r"([0-9]{1,5}) *(h|hours?|d|days?|w|weeks?|months?|y|years?|)")
_BREATH_SECONDS = 0.02


class Delete(Kind):
    options = {
        "older_than": Option(
            forms.CharField(label=_("Older than"), help_text=_("Such as 90 days, 6 months or 1 year.")),
            "--older-than",
            metavar="AGE",
        ),
        "since": SINCE,
        "until": UNTIL,
        "dry_run": Option(forms.BooleanField(label=_("Only count, and delete nothing")), "--dry-run"),
    }

    def check(self, job: Job) -> None:
        super().check(job)
        if not job.options.keys() & {"older_than", "since", "until"}:
            raise ValidationError({"older_than": _("A deletion needs an age (--older-than) or a time range.")})
        if age := job.options.get("older_than"):
            with as_validation_error("older_than"):
                before(timezone.now(), age)

    def prepare(self, job: Job, task: Task) -> None:
        if age := task.options.get("older_than"):
            # Never from a time to come, which would take rows that are not that old yet.
            limit = before(min(task.scheduled_at or task.created_at, task.created_at).astimezone(job.zone), age)
            task.options["until"] = min(limit, range_of(task)[1] or limit).isoformat()


KIND = Delete()


def before(moment: datetime, age: str) -> datetime:
    """A bare number counts days."""
    match = _AGE.fullmatch(unicodedata.normalize("NFKC", age).lower())
    number, unit = (int(match[1]), match[2][:1] or "d") if match else (0, "")
    if not unit or number > {"y": 100, "m": 1200, "w": 5200}.get(unit, number):
        raise Refusal("“%(text)s” is not an age. Write it like 90 days, 6 months or 1 year.", text=age)
    if unit in "hdw":
        return moment - timedelta(hours=number * {"h": 1, "d": 24, "w": 168}[unit])
    year, month = divmod(moment.year * 12 + moment.month - 1 - number * (12 if unit == "y" else 1), 12)
    return moment.replace(year, month + 1, min(moment.day, calendar.monthrange(year, month + 1)[1]))


def perform(work: Work) -> None:
    task, dry_run = work.task, work.task.options.get("dry_run")
    spared_by_dry_run: Counter[int] = Counter()
    if dry_run:
        task.done = 0
    for ids in id_batches(TABLES["results"].select(task.product, *range_of(task))):
        with work.transaction():
            going = list(_superseded(Result.objects.filter(pk__in=ids)).values_list("pk", "run", "facts"))
            if dry_run:
                spared_by_dry_run.update(run for _pk, run, _facts in going)
            else:
                Result.objects.filter(pk__in=[pk for pk, _run, _facts in going]).only("pk").delete()
                Facts.forget(facts for _pk, _run, facts in going)
            task.done += len(going)
        work.sleep(_BREATH_SECONDS)

    runs = 0
    for ids in id_batches(TABLES["runs"].select(task.product, *range_of(task))):
        ended = Run.objects.filter(pk__in=ids).exclude(state__in=LIVE)
        if dry_run:
            sizes = ended.annotate(size=Count("results")).values_list("pk", "size")
            runs += sum(size == spared_by_dry_run[run] for run, size in sizes)
        else:
            with work.transaction():
                runs += ended.filter(results=None).delete()[1].get(Run._meta.label, 0)
        work.sleep(_BREATH_SECONDS)

    counts = {"results": task.done, "runs": runs}
    if dry_run:
        work.log(Message("Dry run. Results that would be deleted: %(results)s. Runs: %(runs)s.", **counts))
    else:
        work.log(Message("Results deleted: %(results)s. Runs deleted: %(runs)s.", **counts))


def _superseded(results: QuerySet[Result]) -> QuerySet[Result]:
    """All but a page's latest result, its latest answer, its latest 2xx and the one whose facts it is compared with."""
    later = Result.objects.filter(page=OuterRef("page"), pk__gt=OuterRef("pk"))
    good = Q(outcome=Outcome.FETCHED, final_status__range=(200, 299))
    baseline = Q(facts__isnull=False, page__facts__isnull=False, facts=F("page__facts"))
    return results.exclude(run__state__in=LIVE).filter(
        Exists(later),
        Q(status=None) | Exists(later.exclude(status=None)),
        ~good | Exists(later.filter(good)),
        ~baseline | Exists(later.filter(facts=OuterRef("facts"))),
    )
