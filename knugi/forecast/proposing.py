"""Run days for products that nobody has chosen any for."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count

from django.utils import timezone

from knugi.forecast.inputs import read_products, scheduled_product
from knugi.forecast.simulation.passes import simulate
from knugi.forecast.simulation.remedies import spread_days
from knugi.forecast.simulation.workload import HostPages, Period, ScheduledProduct
from knugi.models import AppSettings, Schedule

# What a site without pages is taken to have, unless one pass takes fewer.
_ASSUMED_PAGES = 1000


def propose_days(schedules: Sequence[Schedule], now: datetime, *, beside: Sequence[Schedule] = ()) -> list[list[int]]:
    """For each schedule, stored or not, the days on which it fits the cap with all others. It only reads.

    `beside` are further schedules that are not stored yet, and that keep their days.
    """
    if not schedules:
        return []
    settings, zone, stored = AppSettings.load(), timezone.get_default_timezone(), Schedule.of_all_products()
    others = {product.id: product for product in read_products(stored, now)}
    new_ids = count(1 + max((each.product_id for each in stored), default=0))
    assumed = min(settings.cap or _ASSUMED_PAGES, _ASSUMED_PAGES)

    def taken_out(schedule: Schedule) -> ScheduledProduct:
        return others.pop(schedule.product_id, None) or scheduled_product(schedule, next(new_ids))

    def sized(product: ScheduledProduct) -> ScheduledProduct:
        return product if product.hosts else replace(product, hosts=(HostPages(-product.id, assumed, undated=assumed),))

    products = [sized(taken_out(schedule)).with_every_page_due() for schedule in schedules]
    fixed = [sized(each) for each in (*others.values(), *map(taken_out, beside))]
    first = (now.astimezone(zone).date().replace(day=1) + timedelta(days=31)).replace(day=1)
    month = Period.whole_days(fixed, zone, first, first.replace(day=28))
    days = spread_days(simulate(month, settings.cap, fair=settings.share_order == AppSettings.Order.FAIR), products)
    return [sorted(days[product.id]) for product in products]
