"""Titles that indexable pages share."""

from django.db.models import Count, F, Max, Q
from django.utils import timezone

from knugi.audit import Problem
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.findings.store import FindingBatch, Subject, close, resolve
from knugi.models import Change, Finding, Page, Result, Run


def check_titles(run: Run) -> None:
    lasting = run.product.findings.lasting()
    titled = run.product.pages.current().filter(indexable_when_read=True).exclude(title="")
    # These share a title for a reason that has a finding of its own.
    placeholders = lasting.filter(code="placeholder").exclude(page=None).values("page")
    titled = titled.exclude(text__drawn_by_script=True).exclude(pk__in=placeholders)
    sharing = titled.filter(title__in=titled.values("title").annotate(n=Count("pk")).filter(n__gt=1).values("title"))
    known = lasting.filter(code="title_shared")
    close(known.exclude(page__in=titled))
    resolve(known.exclude(page__in=sharing))
    unreviewed = sharing.filter(Q(checked_at__gte=run.created_at) | ~Q(pk__in=known.values("page")))
    for ids in batched(list(unreviewed.values_list("pk", flat=True))):
        _report(ids)


def _report(page_ids: list[int]) -> None:
    """It is a regression only of the page whose title has just changed, and not of the one that had it first."""
    earlier = Result.objects.filter(page__in=page_ids, checked_at__lt=F("page__checked_at"))
    seen_before = dict(earlier.values_list("page").annotate(Max("checked_at")))
    changes = Change.objects.filter(page__in=page_ids, field="title", seen_at=F("page__checked_at"))
    retitled = set(changes.values_list("page", flat=True))
    with exclusive():
        findings = FindingBatch(Finding.objects.filter(page__in=page_ids, code="title_shared"))
        for page in Page.objects.current().filter(pk__in=page_ids).only("product", "title", "checked_at"):
            findings.reconcile(
                Subject.page(page),
                [Problem("title_shared", "", {"title": page.title})],
                (),
                page.checked_at if page.checked_at and page.pk in retitled else timezone.now(),
                first=page.pk not in seen_before,
                last_good_at=seen_before.get(page.pk) if page.pk in retitled else None,
            )
        findings.save()
