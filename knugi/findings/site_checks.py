"""Findings that no single page shows: those about a host, and titles that pages share."""

from django.db.models import Count, Exists, OuterRef, Q
from django.utils import timezone

from knugi.audit import Problem
from knugi.db.bulk import batched
from knugi.findings.store import Ledger
from knugi.models import Finding, Page, Result, Run


def review_site(run: Run) -> None:
    """After a run: titles that indexable pages share, and findings about hosts that the product has left."""
    now, product_id = timezone.now(), run.product.pk
    pages = Page.objects.filter(product=product_id).current()
    lasting = Finding.objects.filter(product=product_id).lasting()

    titled = pages.filter(indexable_when_read=True).exclude(title="")
    sharing = titled.filter(title__in=titled.values("title").annotate(n=Count("pk")).filter(n__gt=1).values("title"))
    known = lasting.filter(code="title_shared")
    known.exclude(page__in=sharing).update(state=Finding.State.RESOLVED, resolved_at=now)
    unreviewed = sharing.filter(Q(checked_at__gte=run.created_at) | ~Q(pk__in=known.values("page")))
    for ids in batched(unreviewed.values_list("pk", flat=True)):
        ledger = Ledger(Finding.objects.filter(page__in=ids, code="title_shared"))
        seen_before = Exists(Result.objects.filter(page=OuterRef("pk"), checked_at__lt=OuterRef("checked_at")))
        for page, title, is_old in Page.objects.filter(pk__in=ids).values_list("pk", "title", seen_before):
            problem = Problem("title_shared", "", {"title": title})
            ledger.reconcile(product_id, page, [problem], (), now, first_crawl=not is_old)
        ledger.save()

    for finding in lasting.filter(page=None):
        if not pages.filter(url__startswith=f"{finding.key}/").exists():
            lasting.filter(pk=finding.pk).update(state=Finding.State.RESOLVED, resolved_at=now)
