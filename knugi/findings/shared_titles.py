"""Titles that indexable pages share."""

from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from knugi.audit import Problem
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.findings.store import FindingBatch, Subject, close, resolve
from knugi.models import Change, Finding, Page, Product, Result, Run
from knugi.models.spot_checks import IntruderSign


def check_titles(run: Run, among: QuerySet[Page] | None = None) -> None:
    """Of the whole site, or only the titles that the pages `among` have, or had when they last shared one."""
    pages, known = run.product.pages.all(), run.product.findings.lasting().filter(code="title_shared")
    if among is not None:
        known = Finding.objects.lasting().filter(code="title_shared")
        had = known.filter(page__in=among).values_list("values", flat=True)
        titles = {*among.values_list("title", flat=True), *(values["title"] for values in had)} - {""}
        pages = Page.objects.filter(pk__in=pages.titled(*titles).values("pk"))
        known = known.filter(page__in=pages.values("pk").union(among.values("pk")))
    titled = pages.current().filter(indexable_when_read=True).exclude(title="")
    # These share a title for a reason that has a finding of its own.
    placeholders = Finding.objects.lasting().filter(code="placeholder", page=OuterRef("pk"))
    titled = titled.exclude(text__drawn_by_script=True).exclude(Exists(placeholders))
    sharing = titled.filter(title__in=titled.values("title").annotate(n=Count("pk")).filter(n__gt=1).values("title"))
    close(known.exclude(page__in=titled))
    resolve(known.exclude(page__in=sharing))
    unreviewed = sharing.filter(Q(checked_at__gte=run.created_at) | ~Q(pk__in=known.values("page")))
    for ids in batched(list(_without_an_intruders(run.product, unreviewed).values_list("pk", flat=True))):
        _report(ids)


def _without_an_intruders(product: Product, pages: QuerySet[Page]) -> QuerySet[Page]:
    """Titles that were read before an intruder's were gone belong to that cause."""
    signs = IntruderSign.objects.filter(product=product, kind=IntruderSign.TITLES).unaccepted()
    return pages.exclude(Exists(signs.filter(Q(ended_at=None) | Q(ended_at__gte=OuterRef("checked_at")))))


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
