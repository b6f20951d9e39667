"""The checks that need a whole site. They read outside the write lock, and write in batches."""

from django.db.models import Count, Exists, OuterRef, Q
from django.utils import timezone

from knugi.audit import Problem
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.findings.store import FindingBatch, Subject, resolve
from knugi.models import Finding, Page, Result, Run


def check_site(run: Run) -> None:
    """Any number of workers may do this at once."""
    _check_titles(run)
    _forget_former_hosts(run)


def _check_titles(run: Run) -> None:
    """Titles that indexable pages share."""
    titled = run.product.pages.current().filter(indexable_when_read=True).exclude(title="")
    sharing = titled.filter(title__in=titled.values("title").annotate(n=Count("pk")).filter(n__gt=1).values("title"))
    known = run.product.findings.lasting().filter(code="title_shared")
    resolve(known.exclude(page__in=sharing))
    unreviewed = sharing.filter(Q(checked_at__gte=run.created_at) | ~Q(pk__in=known.values("page")))
    seen_before = Exists(Result.objects.filter(page=OuterRef("pk"), checked_at__lt=OuterRef("checked_at")))
    for ids in batched(list(unreviewed.values_list("pk", flat=True))):
        with exclusive():
            findings = FindingBatch(Finding.objects.filter(page__in=ids, code="title_shared"))
            pages = Page.objects.current().filter(pk__in=ids)
            old = set(pages.filter(seen_before).values_list("pk", flat=True))
            for page in pages.only("product", "title"):
                problem = Problem("title_shared", "", {"title": page.title})
                findings.reconcile(Subject.page(page), [problem], (), timezone.now(), first=page.pk not in old)
            findings.save()


def _forget_former_hosts(run: Run) -> None:
    of_hosts = run.product.findings.lasting().filter(page=None, subject_kind=Finding.Kind.HOST)
    for pk, address in of_hosts.values_list("pk", "subject"):
        if not run.product.pages.current().filter(url__startswith=address).exists():
            resolve(of_hosts.filter(pk=pk))
