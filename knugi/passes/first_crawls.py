"""Following new products until each of their pages has been read once."""

from datetime import datetime

from django.db.models import Exists, OuterRef

from knugi.db.locking import exclusive
from knugi.forecast.proposing import propose_days
from knugi.models import Page, Schedule, Task
from knugi.products import set_schedule


def review_first_crawls(now: datetime) -> None:
    """Fit the proposed run days to what is now known of the sites' sizes, and end the first crawls that are whole."""
    schedules = list(Schedule.objects.kept().filter(in_first_crawl=True).select_related("product").order_by("product"))
    if not schedules:
        return
    proposed = [schedule for schedule in schedules if schedule.days_are_proposed]
    proposals = propose_days(proposed, now)
    pages = Page.objects.current().filter(product=OuterRef("product"))
    # An import may yet add pages, and so may the review of a crawl, which finds those that are linked.
    at_work = Task.objects.live().filter(product=OuterRef("product"), kind__in=(Task.Kind.IMPORT, Task.Kind.CRAWL))
    with exclusive():
        still_proposed = set(Schedule.objects.kept().filter(days_are_proposed=True))
        for schedule, days in zip(proposed, proposals, strict=True):
            if schedule in still_proposed and days != schedule.days:
                set_schedule(schedule.product, days=days, days_are_proposed=True)
        Schedule.objects.filter(
            Exists(pages), ~Exists(pages.filter(checked_at=None)), ~Exists(at_work), in_first_crawl=True
        ).update(in_first_crawl=False, days_are_proposed=False)
