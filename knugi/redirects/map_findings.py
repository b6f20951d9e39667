"""The findings about a kept map. Their subject is a row's old address, or the origin of a host that cannot be seen."""

from collections.abc import Collection, Iterable, Sequence

from django.db.models import Max, QuerySet
from django.utils import timezone

from knugi.audit import Problem
from knugi.audit.codes.redirects import BAD_TARGET, NOT_SEEN, REDIRECTS, UNREACHABLE
from knugi.findings.store import FindingBatch, Subject, resolve
from knugi.links.checking import has_pages_on
from knugi.models import Finding, Product
from knugi.models.redirects import RedirectMap, RedirectRow
from knugi.net.urls import host_of, normalise, origin_of, readable


def findings_of(product: Product) -> QuerySet[Finding]:
    """The open and the accepted ones."""
    return product.findings.lasting_about(Finding.Kind.REDIRECT)


def record_hosts(redirect_map: RedirectMap, problems: Iterable[Problem], answering: Collection[str]) -> None:
    """Call it inside `exclusive()`. The crawl tells of the outage of a host on which the product has pages."""
    product = redirect_map.product
    lasting = findings_of(product).filter(code__in=NOT_SEEN)
    resolve(lasting.filter(key__in=list(map(readable, answering))))
    for problem in problems:
        origin = origin_of(normalise(problem.key))
        if problem.code == UNREACHABLE and has_pages_on(product, host_of(f"{origin}/")):
            continue
        good_at = redirect_map.rows.at(origin).aggregate(at=Max("good_at"))["at"]
        batch = FindingBatch(lasting.filter(subject=origin))
        subject = Subject(product.pk, Finding.Kind.REDIRECT, subject=origin)
        batch.reconcile(
            subject, [problem], (), timezone.now(), superseded=NOT_SEEN, first=not good_at, last_good_at=good_at
        )
        batch.save()


def record_rows(product: Product, rows: Sequence[RedirectRow]) -> None:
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
    """Rows whose fault only follows from an open error of their target."""
    targets = {row.new for row in rows if row.fault == BAD_TARGET and row.good_at}
    errors = Finding.objects.open_errors().filter(page__in=product.pages.filter(url__in=targets))
    failing = set(errors.filter(from_first_crawl=False).values_list("page__url", flat=True))
    return {row.pk for row in rows if row.fault == BAD_TARGET and row.new in failing}
