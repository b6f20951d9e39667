"""Reporting the products that got no page of the cap on a run day and still had pages due, with the reason."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from django.db.models import Count, F, Min, Q, QuerySet, Sum
from django.utils import timezone

from knugi.crawl.due import wanted_pages
from knugi.db.locking import exclusive
from knugi.forecast.inputs import read_products
from knugi.forecast.simulation.passes import simulate
from knugi.forecast.simulation.remedies import smallest_cap
from knugi.forecast.simulation.workload import Period, full_hours
from knugi.messages import Message
from knugi.models import AppSettings, Notice, Page, Pass, Result, Run, Schedule, Task
from knugi.models.installation import MAX_CAP
from knugi.tasks.faults import contained
from knugi.timing.days import day_span, run_days, within_hours

# The cause of a notice, before its date.
_MISSED = "missed:"
_STEP = Message("Looking for missed run days")


@dataclass
class _Miss:
    """Of the `expected` hourly passes, `passes` were made. Without an `obstacle`, others used up the cap in each."""

    schedule: Schedule
    day: date
    pages: int  # still due when the day ended
    spot_checked: int
    passes: int
    expected: int
    obstacle: Message | None


def last_run_day(schedule: Schedule, now: datetime) -> date | None:
    """The latest run day that is over, unless the schedule has been changed since."""
    day = next(run_days(schedule.days if schedule.enabled else (), schedule.today(now) - timedelta(days=1), -1), None)
    return day if day and day >= schedule.today(schedule.changed_at) else None


def expected_passes(schedule: Schedule, day: date, since: datetime) -> int:
    """How many passes an hourly cron makes for it on a run day, from `since` on."""
    start, end = day_span(day, schedule.zone)
    hours = full_hours(max(start, since), end, timezone.get_default_timezone())
    return sum(_in_hours(schedule, moment) for moment in hours)


def _wanted_on(schedule: Schedule, day: date) -> QuerySet[Page]:
    """The pages that a past run day was for."""
    start, end = day_span(day, schedule.zone)
    pages = wanted_pages(schedule, start).filter(added_at__lt=end)
    return pages.exclude(lastmod__gte=end, good_at__isnull=False) if schedule.product.incremental else pages


def report_missed_days(now: datetime) -> list[Message]:
    """Review each product's last run day, once. Returns what it raised a notice about."""
    schedules = Schedule.of_all_products()
    days: dict[Schedule, date] = {}
    misses: list[_Miss] = []
    for schedule in schedules:
        with contained(schedule.product, _STEP):
            if (day := last_run_day(schedule, now)) and (schedule.reviewed_on or date.min) < day:
                misses += filter(None, [_review(schedule, day)])
                days[schedule] = day
    if not days:
        return []
    caps = {}
    with contained(None, _STEP):
        caps = _caps_that_would_do([miss for miss in misses if not miss.obstacle], schedules)
    words = {miss.schedule: _words(miss, caps) for miss in misses}
    reported = []
    with exclusive():
        for schedule, day in days.items():
            # Of passes that overlap, only the first finds the day unreviewed.
            is_ours = Schedule.objects.filter(pk=schedule.pk).exclude(reviewed_on__gte=day).update(reviewed_on=day)
            if is_ours and (message := words.get(schedule)):
                Notice.objects.create(product=schedule.product, cause=f"{_MISSED}{day}", message=message.dump())
                reported.append(message)
    return reported


def reported_reasons() -> defaultdict[int, dict[date, Message]]:
    """Why each missed day was missed, by product."""
    reasons: defaultdict[int, dict[date, Message]] = defaultdict(dict)
    notices = Notice.objects.filter(cause__startswith=_MISSED)
    for product, cause, words in notices.values_list("product", "cause", "message"):
        reasons[product][date.fromisoformat(cause.removeprefix(_MISSED))] = Message.load(words).values["reason"]
    return reasons


def _in_hours(schedule: Schedule, moment: datetime) -> bool:
    return within_hours(moment.astimezone(schedule.zone).hour, schedule.hours_from, schedule.hours_until)


def _review(schedule: Schedule, day: date) -> _Miss | None:
    if schedule.last_triggered_date == day:
        return None
    start, end = day_span(day, schedule.zone)
    results = Result.objects.filter(product=schedule.product_id, checked_at__gte=start, checked_at__lt=end)
    pages = _wanted_on(schedule, day).exclude(pk__in=results.values("page"))
    due = pages.aggregate(n=Count("*"), since=Min("added_at"))
    if not due["n"] or results.filter(run__trigger=Task.Trigger.CRON).exists():
        return None
    since = max(start, schedule.changed_at, due["since"])
    made = Pass.objects.filter(started_at__gte=since, started_at__lt=end)
    # What went to first crawls between their run days was left over, and so was taken from nobody.
    of_run_days = Q(runs__options__first_crawl__isnull=True)
    spent = Sum(F("runs__total") - F("runs__postponed"), filter=of_run_days, default=0)
    passes = [each for each in made.annotate(spent=spent) if _in_hours(schedule, each.started_at)]
    expected = expected_passes(schedule, day, since)
    ended_later = Q(finished_at=None) | Q(finished_at__gte=start)
    crawls = Run.objects.without_spot_checks().filter(product=schedule.product_id)
    runs = list(crawls.filter(ended_later, created_at__lt=end).order_by("id"))
    own = [run for run in runs if run.trigger == Task.Trigger.CRON and run.created_at >= start and run.total]
    if not (passes or expected) or any(run.done or run.is_live for run in own):
        return None
    # A long crawl that was started by hand leaves passes nothing to top up.
    if passes and all(any(_was_at_work(run, each.started_at) for run in runs if run.done) for each in passes):
        return None
    obstacle = None
    if own:
        obstacle = _why_fruitless(own[-1])
    elif not passes:
        obstacle = Message("Cron made no pass while it was due. Check the crontab line and cron.log.")
    elif roomy := [each for each in passes if not 0 < each.cap <= each.spent]:
        obstacle = _why_passed_over(pages, roomy)
        if not obstacle:  # then its pages came due only after those passes, through a later import, say
            return None
    spot_checked = results.filter(run__trigger=Task.Trigger.SPOT).values("page").distinct().count()
    return _Miss(schedule, day, due["n"], spot_checked, len(passes), expected, obstacle)


def _why_fruitless(run: Run) -> Message:
    if run.down_origins:
        return Message("Its host was down: %(hosts)s", hosts=", ".join(run.down_origins))
    if run.state == Task.State.CANCELLED:
        return Message("Its run was cancelled.")
    return Message.load(run.error) if run.error else Message("Its host had asked for a pause.")


def _why_passed_over(pages: QuerySet[Page], passes: Sequence[Pass]) -> Message | None:
    """Why passes with room to spare did not take these pages."""
    outages = Run.objects.filter(cron_pass__in=passes, postponed__gt=0).values_list("down_origins", flat=True)
    origins = sorted({origin for each in outages for origin in each})
    if down := [origin for origin in origins if pages.filter(url__startswith=f"{origin}/").exists()]:
        return Message("Its host was down: %(hosts)s", hosts=", ".join(down))
    if pages.filter(host__paused_until__gt=min(each.started_at for each in passes).timestamp()).exists():
        return Message("Its host had asked for a pause.")
    if not all(each.finished_at for each in passes):
        return Message("A pass ended before it came to this product. Check cron.log.")
    return None


def _was_at_work(run: Run, moment: datetime) -> bool:
    return run.created_at <= moment and (run.finished_at is None or moment < run.finished_at)


def _caps_that_would_do(misses: list[_Miss], schedules: list[Schedule]) -> dict[Schedule, int | None]:
    """One cap for all who missed the same day: the smallest that gives them as much as any cap could, or None."""
    by_day = defaultdict(list)
    for miss in misses:
        by_day[miss.day].append(miss.schedule)
    caps: dict[Schedule, int | None] = dict.fromkeys(miss.schedule for miss in misses)
    zone = timezone.get_default_timezone()
    for day, missed in by_day.items():
        fair = AppSettings.load().share_order == AppSettings.Order.FAIR
        period = Period.whole_days(read_products(schedules, day_span(day, zone)[0]), zone, day, day)
        at_most = simulate(period, MAX_CAP, fair=fair).products
        helped = [each for each in missed if (most := at_most[each.product_id]).got_a_share or not most.left]
        goals = {schedule.product_id: at_most[schedule.product_id].left for schedule in helped}
        caps |= dict.fromkeys(helped, smallest_cap(period, goals, MAX_CAP, fair=fair))
    return caps


def _words(miss: _Miss, caps: Mapping[Schedule, int | None]) -> Message:
    words = Message("%(product)s got no page on its run day %(day)s. Pages due: %(pages)s. %(reason)s")
    if miss.spot_checked:
        words = Message(
            "%(product)s got no page on its run day %(day)s but the %(seen)s that spot checks saw."
            " Pages still due: %(pages)s. %(reason)s"
        )
    return words.filled(
        product=miss.schedule.product.name,
        day=miss.day.isoformat(),
        seen=miss.spot_checked,
        pages=miss.pages,
        reason=miss.obstacle or _blame_the_cap(miss, caps),
    )


def _blame_the_cap(miss: _Miss, caps: Mapping[Schedule, int | None]) -> Message:
    if miss.schedule not in caps:
        return Message("Other products used up the cap.")
    if (cap := caps[miss.schedule]) is None:
        return Message("Other products used up the cap, and would use up any. Give it other days or a higher priority.")
    if miss.passes < miss.expected:
        return Message(
            "Cron made only %(passes)s of %(expected)s passes, and other products used those up."
            " With a pass every hour, a cap of %(cap)s would do.",
            passes=miss.passes,
            expected=miss.expected,
            cap=cap,
        )
    return Message("Other products used up the cap. Over a whole day, a cap of %(cap)s would do.", cap=cap)
