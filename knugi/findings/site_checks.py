"""The checks that need a whole site. They read outside the write lock, and write in batches."""

from django.db.models import Count, Exists, OuterRef, Q
from django.utils import timezone

from knugi.audit import Problem
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.extract import Watch
from knugi.findings.store import FindingBatch, Subject, close, resolve
from knugi.models import Finding, Page, Product, Result, Run


def check_site(run: Run) -> None:
    """Any number of workers may do this at once."""
    _check_titles(run)
    _check_watches(run.product)
    _forget_former_hosts(run)


def _check_titles(run: Run) -> None:
    """Titles that indexable pages share."""
    titled = run.product.pages.current().filter(indexable_when_read=True).exclude(title="")
    sharing = titled.filter(title__in=titled.values("title").annotate(n=Count("pk")).filter(n__gt=1).values("title"))
    known = run.product.findings.lasting().filter(code="title_shared")
    close(known.exclude(page__in=titled))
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


def _check_watches(product: Product) -> None:
    """Watched fields that match on no page."""
    unmatched = {Watch(field.name, field.selector, field.attribute) for field in product.watched_fields.all()}
    names = {watch.name for watch in unmatched}
    tried: set[Watch] = set()
    known = product.findings.lasting().filter(page=None, code="watch_unmatched")
    close(known.exclude(key__in=names))
    if not names:
        return
    pages = product.pages.current().exclude(facts=None)
    for ids in batched(list(pages.values_list("pk", flat=True))):
        for readings in Page.objects.filter(pk__in=ids).values_list("facts__data__watched", flat=True):
            values = {Watch(each["name"], each["selector"], each["attribute"]): each["value"] for each in readings}
            tried.update(values)
            unmatched -= {watch for watch, value in values.items() if value}
        if not unmatched:
            break
    resolve(known.exclude(key__in=[watch.name for watch in unmatched]))
    problems = [Problem("watch_unmatched", watch.name, {"selector": watch.selector}) for watch in unmatched & tried]
    with exclusive():
        findings = FindingBatch(known)
        findings.reconcile(Subject.product(product), problems, (), timezone.now())
        findings.save()


def _forget_former_hosts(run: Run) -> None:
    of_hosts = run.product.findings.lasting().filter(page=None, subject_kind=Finding.Kind.HOST)
    for pk, address in of_hosts.values_list("pk", "subject"):
        if not run.product.pages.current().filter(url__startswith=address).exists():
            close(of_hosts.filter(pk=pk))
