"""Following new products until each of their pages has been read once."""

from datetime import datetime, timedelta

from django.db.models import Q

from knugi.audit.codes import About, codes_about
from knugi.db.locking import exclusive
from knugi.forecast.proposing import propose_days
from knugi.messages import Message
from knugi.models import Finding, Product, Schedule, Task
from knugi.products import set_schedule
from knugi.tasks.faults import contained

# A first crawl ends without the pages of a host that has been down for this long. They stay due on run days.
_OUTAGE_PATIENCE = timedelta(days=7)
_STEP = Message("Following first crawls")


def review_first_crawls(now: datetime) -> None:
    """Fit the proposed run days to what is now known of the sites' sizes, and end the first crawls that are whole."""
    schedules = list(Schedule.objects.kept().filter(in_first_crawl=True).select_related("product").order_by("product"))
    proposed = [schedule for schedule in schedules if schedule.days_are_proposed]
    proposals = {}
    with contained(None, _STEP):
        proposals = dict(zip(proposed, propose_days(proposed, now), strict=True))
    for schedule in schedules:
        days, stored = proposals.get(schedule, schedule.days), Schedule.objects.kept().filter(pk=schedule.pk)
        with contained(schedule.product, _STEP), exclusive():
            if days != schedule.days and stored.filter(days_are_proposed=True).exists():
                set_schedule(schedule.product, days=days, days_are_proposed=True)
            if _is_read(schedule.product, now):
                stored.update(in_first_crawl=False, days_are_proposed=False)


def _is_read(product: Product, now: datetime) -> bool:
    # An import may yet add pages, and so may the review of a crawl, which finds those that are linked.
    at_work = product.tasks.live().filter(kind__in=(Task.Kind.IMPORT, Task.Kind.CRAWL))
    pages = product.pages.current()
    if at_work.exists() or not pages.exclude(checked_at=None).exists():
        return False
    outages = product.findings.lasting_about(Finding.Kind.HOST).filter(
        code__in=(*codes_about(About.OUTAGE), "host_challenged"), opened_at__lt=now - _OUTAGE_PATIENCE
    )
    given_up = Q(*(Q(url__startswith=root) for root in outages.values_list("subject", flat=True)), _connector=Q.OR)
    return not pages.filter(checked_at=None).exclude(given_up).exists()
