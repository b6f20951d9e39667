"""The coming month of this installation: who finishes when, who does not, and what would help."""

from collections import Counter
from datetime import datetime, timedelta

from django.utils import timezone

from knugi.forecast.inputs import read_products
from knugi.forecast.outlooks import Forecast, outlook_of
from knugi.forecast.simulation.passes import simulate
from knugi.forecast.simulation.remedies import better_days, smallest_cap
from knugi.forecast.simulation.workload import Period
from knugi.messages import Refusal
from knugi.models import AppSettings, Schedule
from knugi.models.installation import MAX_CAP


def make_forecast(now: datetime, cap: int | None = None) -> Forecast:
    """Under the saved cap, or under `cap`, where 0 means none. It only reads."""
    settings, zone = AppSettings.load(), timezone.get_default_timezone()
    cap = settings.cron_max_urls_per_run if cap is None else cap
    if not 0 <= cap <= MAX_CAP:
        raise Refusal("The cap must be from 1 to %(most)s, or 0 for none.", most=f"{MAX_CAP:,}")
    fair = settings.share_order == AppSettings.Order.FAIR
    schedules = Schedule.of_all_products()
    scheduled = read_products(schedules, now)
    coming = simulate(Period.coming_month(scheduled, zone, now), cap or None, fair=fair)

    # Advice has to hold next month too, so it is tried on whole days, without what is left of today.
    month = Period.whole_days(scheduled, zone, now.astimezone(zone).date() + timedelta(days=1), coming.period.last)
    ordinary = simulate(month, cap or None, fair=fair, until_finished=True)
    at_largest_cap = simulate(month, MAX_CAP, fair=fair, until_finished=True)
    goals = {pk: 0 for pk, progress in at_largest_cap.products.items() if progress.passes and not progress.left}
    enough = smallest_cap(month, goals, MAX_CAP, fair=fair) if goals else None
    days, takers = better_days(ordinary), coming.takers()
    left, hopeless = ordinary.shortfalls(), at_largest_cap.shortfalls()

    products = {schedule.product_id: schedule.product for schedule in schedules}
    outlooks = [outlook_of(schedule, coming.products.get(schedule.product_id), now) for schedule in schedules]
    for outlook in outlooks:
        pk = outlook.product.pk
        outlook.takers = [(products[other], pages) for other, pages in takers.get(pk, Counter()).most_common()]
        outlook.beyond_any_cap = bool(cap) and pk in hopeless
        outlook.left_without_today = left.get(pk, 0)
        outlook.better_days = sorted(days.get(pk, ()))
    return Forecast(cap, month.last, coming.calendar(), outlooks, enough)
