"""What the forecast is told about each product, and the passes at which each is due."""

import calendar
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Self

from knugi.forecast.simulation.backlog import CrawlOrder
from knugi.timing.days import day_span, within_hours
from knugi.timing.shares import priority_on_day


@dataclass(frozen=True)
class HostPages:
    """A product's pages on one host.

    `pages` are those that its next run day is for, of which some may be `done_today` or `waiting` in the queue.
    Crawled incrementally, it has `undated` pages, due on every run day, and `dated` ones, due now and then.
    The `unread` ones have never been checked, and matter only in a first crawl; their `order` only with spot checks.
    """

    host: int | None  # None stands for many small hosts, which hold nothing up
    pages: int
    crawl_delay: float = 0
    done_today: int = 0
    waiting: int = 0
    undated: int = 0
    dated: int = 0
    unread: int = 0
    order: CrawlOrder | None = None


@dataclass(frozen=True)
class ScheduledProduct:
    """A product whose automatic runs are on. Only an incremental one has `recheck_days`."""

    id: int
    hosts: tuple[HostPages, ...]
    days: frozenset[int]
    zone: tzinfo = UTC
    interval: int = 1
    priority: int = 0
    hours: tuple[int | None, int | None] = (None, None)
    recheck_days: int | None = None
    fetch_seconds: float = 0
    in_first_crawl: bool = False

    @property
    def pages(self) -> int:
        return sum(on_host.pages for on_host in self.hosts)

    def wait(self, on_host: HostPages) -> float:
        return 0 if on_host.host is None else max(self.interval, on_host.crawl_delay)

    def seconds_per_page(self, on_host: HostPages) -> float:
        return 0 if on_host.host is None else self.wait(on_host) + self.fetch_seconds

    def priority_on(self, day: date) -> int:
        return priority_on_day(self.priority, is_run_day=day.day in self.days)

    def with_nothing_begun(self) -> Self:
        hosts = tuple(replace(on_host, done_today=0, waiting=0) for on_host in self.hosts)
        return replace(self, hosts=hosts, in_first_crawl=False)

    def with_every_page_due(self) -> Self:
        return replace(self, hosts=tuple(replace(each, pages=each.undated + each.dated) for each in self.hosts))


class PassGroup(NamedTuple):
    """Passes in a row, on one date of the server, at which the same products are due, each on its own date."""

    times: list[float]  # seconds since the epoch
    due: dict[int, date]
    date: date


@dataclass(frozen=True)
class Period:
    """The hourly passes from `start` until the date `last` has ended for every product.

    Only a product's run days from `first` to `last` count towards its outlook. On a day either side it may still
    compete with products in other zones. `zone` is the server's, on whose full hours cron fires.
    """

    products: tuple[ScheduledProduct, ...]
    zone: tzinfo
    start: datetime
    first: date
    last: date

    @cached_property
    def pass_groups(self) -> list[PassGroup]:
        products, zone = self.products, self.zone
        zones = {zone, *(product.zone for product in products)}
        windows = list({(product.zone, product.hours) for product in products})
        places = [windows.index((product.zone, product.hours)) for product in products]

        def open_dates(moment: datetime) -> tuple[date, list[date | None]]:
            """The server's date, and the date of each window of crawl hours that is open."""
            clocks = {each: moment.astimezone(each) for each in zones}
            dates = [clocks[own].date() if within_hours(clocks[own].hour, *hours) else None for own, hours in windows]
            return clocks[zone].date(), dates

        groups = []
        end = max(day_span(self.last, each)[1] for each in zones)
        for (today, dates), moments in groupby(full_hours(self.start, end, zone), open_dates):
            due = {
                product.id: day
                for product, place in zip(products, places, strict=True)
                if (day := dates[place]) and (day.day in product.days or product.in_first_crawl)
            }
            groups.append(PassGroup([moment.timestamp() for moment in moments], due, today))
        return groups

    @classmethod
    def coming_month(cls, products: Sequence[ScheduledProduct], zone: tzinfo, now: datetime) -> Self:
        """The rest of today, and then a month of whole days."""
        return cls(tuple(products), zone, now, date.min, _month_after(now.astimezone(zone).date()))

    @classmethod
    def whole_days(cls, products: Sequence[ScheduledProduct], zone: tzinfo, first: date, last: date) -> Self:
        start = min(day_span(first, each)[0] for each in {zone, *(product.zone for product in products)})
        return cls(tuple(product.with_nothing_begun() for product in products), zone, start, first, last)


def full_hours(start: datetime, end: datetime, zone: tzinfo) -> Iterator[datetime]:
    """When an hourly cron in `zone` fires, from `start` up to `end`. Counted in UTC, since clocks change."""
    moment = start.astimezone(zone).replace(minute=0, second=0, microsecond=0).astimezone(UTC)
    while moment < end:
        if moment >= start:
            yield moment
        moment += timedelta(hours=1)


def _month_after(day: date) -> date:
    year, month = day.year + day.month // 12, day.month % 12 + 1
    return date(year, month, min(day.day, calendar.monthrange(year, month)[1]))
