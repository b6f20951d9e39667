"""The findings about the rows of a kept map. Their subject is the old address."""

from collections.abc import Sequence

from django.db.models import QuerySet
from django.utils import timezone

from knugi.audit import Problem
from knugi.audit.codes.redirects import BAD_TARGET, NOT_SEEN, REDIRECTS, UNREACHABLE
from knugi.findings.store import FindingBatch, Subject
from knugi.links.checking import has_pages_on
from knugi.models import Finding, Product
from knugi.models.redirects import RedirectRow
from knugi.net.urls import host_of, normalise


def findings_of(product: Product) -> QuerySet[Finding]:
    """The open and the accepted ones."""
    return product.findings.lasting().filter(page=None, subject_kind=Finding.Kind.REDIRECT)


def record_findings(product: Product, rows: Sequence[RedirectRow]) -> None:
    """Call it inside `exclusive()`. A row that could not be seen resolves nothing."""
    by_subject = {row.old: row for row in rows}
    lasting = findings_of(product).filter(subject__in=by_subject)
    batch, now = FindingBatch(lasting), timezone.now()
    told_by_crawl = _told_by_crawl(product, rows)
    for subject, row in by_subject.items():
        if row.pk in told_by_crawl:
            continue
        problems = [Problem(row.fault, row.key, row.values)] if row.fault else []
        superseded = NOT_SEEN if row.fault in NOT_SEEN else REDIRECTS if row.fault else ()
        batch.reconcile(
            Subject(product.pk, Finding.Kind.REDIRECT, subject=subject),
            problems,
            () if row.fault else REDIRECTS,
            now,
            superseded=superseded,
            first=not row.good_at,
            last_good_at=row.good_at,
        )
    batch.save()


def _told_by_crawl(product: Product, rows: Sequence[RedirectRow]) -> set[int]:
    """Rows whose fault only follows from a crawled host that is down, or from an open error of their target."""
    down = {row.key: host_of(normalise(row.key)) for row in rows if row.fault == UNREACHABLE}
    crawled = {key for key, host in down.items() if has_pages_on(product, host)}
    targets = {row.new for row in rows if row.fault == BAD_TARGET and row.good_at}
    errors = Finding.objects.open_errors().filter(page__in=product.pages.filter(url__in=targets))
    failing = set(errors.filter(from_first_crawl=False).values_list("page__url", flat=True))
    return {row.pk for row in rows if row.key in crawled or (row.fault == BAD_TARGET and row.new in failing)}
