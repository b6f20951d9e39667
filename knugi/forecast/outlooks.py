"""A forecast as it is shown: each product's month and the verdict on them all, in words."""

from dataclasses import dataclass, field
from datetime import date, datetime

from knugi.forecast.simulation.passes import Day, Progress
from knugi.messages import Message
from knugi.models import Product, Schedule
from knugi.timing.days import format_days

_NAMED = 3


def _named(products: list[Product]) -> Message | str:
    names = ", ".join(product.name for product in products[:_NAMED])
    if len(products) > _NAMED:
        return Message("%(names)s and %(count)s more", names=names, count=len(products) - _NAMED)
    return names


@dataclass
class Outlook:
    """One product's month. `state` is `finishes`, `short` or `idle`, and `summary` says it in words."""

    product: Product
    state: str
    summary: Message
    pages: int | None = None
    passes: int = 0
    finishes_at: datetime | None = None
    left: int = 0
    takers: list[tuple[Product, int]] = field(default_factory=list)
    empty_days: list[date] = field(default_factory=list)
    left_without_today: int = 0
    beyond_any_cap: bool = False
    better_days: list[int] = field(default_factory=list)
    in_first_crawl: bool = False

    @property
    def notes(self) -> list[Message]:
        notes = []
        if self.takers:
            notes.append(Message("Its share goes to %(names)s.", names=_named([each for each, _ in self.takers])))
        if self.empty_days and self.left != self.pages:
            days = format_days({day.day for day in self.empty_days})
            notes.append(Message("It gets nothing on these run days: %(days)s.", days=days))
        if self.left_without_today and not self.left:
            words = Message("That is thanks to today: in an ordinary month, %(left)s would be left.")
            if self.in_first_crawl:
                words = Message("In an ordinary month after it, %(left)s would be left.")
            notes.append(words.filled(left=f"{self.left_without_today:,}"))
        if self.beyond_any_cap:
            notes.append(Message("No cap is enough for it: it needs more days, more hours or a shorter interval."))
        if self.better_days:
            notes.append(Message("It would finish with these run days: %(days)s.", days=format_days(self.better_days)))
        return notes


@dataclass
class Forecast:
    """`smallest_cap` reaches, in a month of whole days, every page of each product that any cap is enough for."""

    cap: int
    until: date
    calendar: list[Day]
    outlooks: list[Outlook]
    smallest_cap: int | None

    @property
    def short(self) -> list[Outlook]:
        return [outlook for outlook in self.outlooks if outlook.state == "short"]

    @property
    def leans_on_today(self) -> bool:
        return any(outlook.left_without_today for outlook in self.outlooks)

    @property
    def verdict(self) -> Message:
        if short := self.short:
            return Message(
                "%(names)s will not finish by %(date)s. Pages left: %(pages)s.",
                date=self.until.isoformat(),
                names=_named([outlook.product for outlook in short]),
                pages=f"{sum(outlook.left for outlook in short):,}",
            )
        if self.leans_on_today:
            return Message("Every scheduled page is reached this time, but would not be in an ordinary month.")
        if any(outlook.state == "finishes" for outlook in self.outlooks):
            return Message("Every scheduled page is reached in the coming month.")
        return Message("Nothing will be crawled by %(date)s.", date=self.until.isoformat())

    @property
    def advice(self) -> Message | None:
        if self.smallest_cap is None:
            return None
        cap = f"{self.smallest_cap:,}"
        if any(outlook.beyond_any_cap for outlook in self.outlooks):
            return Message("For the products that a cap can help, the smallest that will do is %(cap)s.", cap=cap)
        return Message("The smallest cap that reaches every page within a month is %(cap)s.", cap=cap)


def outlook_of(schedule: Schedule, progress: Progress | None, now: datetime) -> Outlook:
    product = schedule.product
    if progress is None or (progress.product.hosts and not (schedule.days or progress.run_days)):
        why = Message("No run day is ticked.") if schedule.enabled else Message("Automatic runs are off.")
        return Outlook(product, "idle", why)
    pages = progress.product.pages
    if not progress.product.hosts:
        return Outlook(product, "idle", Message("It has no pages."), pages)
    if not progress.run_days:
        day = next(day for day in schedule.next_run_days(now, 2) if day > schedule.today(now))
        return Outlook(product, "idle", Message("Its next run day is %(date)s.", date=day.isoformat()), pages)
    if not pages:
        return Outlook(product, "idle", Message("No page is due on its next run day."), pages)
    return Outlook(
        product,
        "short" if progress.left else "finishes",
        _summary(progress),
        pages,
        progress.passes,
        progress.finishes_at,
        progress.left,
        empty_days=[day.date for day in progress.run_days if day.is_ticked and day.left and not day.pages],
        in_first_crawl=progress.product.in_first_crawl,
    )


def _summary(progress: Progress) -> Message:
    if not (end := progress.finishes_at):
        return Message(
            "Pages left: %(left)s of %(pages)s.", left=f"{progress.left:,}", pages=f"{progress.product.pages:,}"
        )
    when = f"{end:%Y-%m-%d %H:%M %Z}"
    if progress.product.in_first_crawl:
        return Message("Its first crawl finishes at about %(time)s.", time=when)
    if not progress.passes:
        return Message("Every page has been crawled today, or is in the queue.")
    return Message("Finishes at about %(time)s. Passes needed: %(passes)s.", time=when, passes=progress.passes)
