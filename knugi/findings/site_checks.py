"""The checks that need a whole site. They read outside the write lock, and write in batches."""

from django.db.models import QuerySet
from django.utils import timezone

from knugi.audit import Problem
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.extract import Watch
from knugi.findings.shared_titles import check_titles
from knugi.findings.spread import raise_launch_mistake, raise_widespread
from knugi.findings.store import close, reconcile_product, resolve
from knugi.groups.repeated_text import learn_repeated_text
from knugi.groups.sorting import join_known_groups, sort_into_groups
from knugi.models import Finding, Page, Product, Run, Task
from knugi.models.pages import Outcome
from knugi.totals.today import record_today

# A run of up to so many pages, on a site of more than so many, has only its own pages looked at.
_FEW_PAGES = 100
_SMALL_SITE = 500


def check_site(run: Run) -> None:
    """When a run ends, and now and then during a long one. Any number of workers may do this at once."""
    product = run.product
    pages = Page.objects.current().filter(pk__in=run.results.values("page"))
    if is_whole := _looks_at_all_pages(run):
        sort_into_groups(product)
        check_titles(run)
        _check_watches(product)
        _check_scripts(product)
    else:
        join_known_groups(product, pages)
        check_titles(run, pages)
        _check_watches(product, pages)
    learn_repeated_text(product)
    _check_hosts(product)
    if is_whole or Finding.objects.lasting().filter(page__in=pages, last_good_at__isnull=False).exists():
        raise_widespread(product)
    raise_launch_mistake(product)
    if is_whole:
        record_today(product)


def _looks_at_all_pages(run: Run) -> bool:
    """A run day's first run does, however small, or a site that is crawled a few pages at a time never would."""
    if run.done > _FEW_PAGES or not run.product.pages.current()[_SMALL_SITE:].exists():
        return True
    if run.trigger != Task.Trigger.CRON or not run.done:
        return False
    today = Run.objects.filter(created_at__gte=run.product.schedule.start_of_today(run.created_at), pk__lt=run.pk)
    return not today.filter(product=run.product_id, trigger=run.trigger, done__gt=0).exists()


def _check_watches(product: Product, among: QuerySet[Page] | None = None) -> None:
    """Watched fields that match on no page. A look `among` some pages can only show that one does match."""
    unmatched = {Watch(field.name, field.selector, field.attribute) for field in product.watched_fields.all()}
    names = {watch.name for watch in unmatched}
    tried: set[Watch] = set()
    known = product.findings.lasting_about(Finding.Kind.PRODUCT).filter(code="watch_unmatched")
    close(known.exclude(key__in=names))
    if not names:
        return
    pages = (product.pages.current() if among is None else among).exclude(facts=None)
    for ids in batched(list(pages.values_list("pk", flat=True))):
        for readings in Page.objects.filter(pk__in=ids).values_list("facts__data__watched", flat=True):
            values = {Watch(each["name"], each["selector"], each["attribute"]): each["value"] for each in readings}
            tried.update(values)
            unmatched -= {watch for watch, value in values.items() if value}
        if not unmatched:
            break
    resolve(known.exclude(key__in=[watch.name for watch in unmatched]))
    if among is not None:
        return
    # One that used to match has findings of its own.
    lost = set(product.findings.lasting().filter(code="watch_lost").values_list("key", flat=True)) if unmatched else ()
    tried = {watch for watch in tried if watch.name not in lost}
    problems = [Problem("watch_unmatched", watch.name, {"selector": watch.selector}) for watch in unmatched & tried]
    with exclusive():
        reconcile_product(product.pk, known, problems, (), timezone.now())


def _check_scripts(product: Product) -> None:
    """One finding stands for all the pages that are sent as empty shells."""
    shells = product.pages.current().filter(text__drawn_by_script=True)
    example = shells.order_by("pk").values_list("url", flat=True).first()
    problems = [Problem("drawn_by_script", "", {"url": example, "count": shells.count()})] if example else []
    known = product.findings.lasting_about(Finding.Kind.PRODUCT).filter(code="drawn_by_script")
    if problems or known.exists():
        with exclusive():
            reconcile_product(product.pk, known, problems, ["drawn_by_script"], timezone.now(), first=True)


def _check_hosts(product: Product) -> None:
    """Hosts that the product has left, and firewalls that have let all its pages through again."""
    of_hosts = product.findings.lasting_about(Finding.Kind.HOST)
    for finding in list(of_hosts):
        pages = product.pages.current().filter(url__startswith=finding.subject)
        if not pages.exists():
            close(of_hosts.filter(pk=finding.pk))
        elif finding.code == "host_challenged":
            is_lifted = not pages.filter(outcome=Outcome.CHALLENGED).exists()
            if is_lifted and pages.filter(checked_at__gt=finding.opened_at).exists():
                resolve(of_hosts.filter(pk=finding.pk))
