"""A fall of the site's clicks against the same weekdays."""

from collections.abc import Mapping
from datetime import date, timedelta
from statistics import median_low

from django.utils import timezone

from knugi.audit import Problem
from knugi.findings.store import FindingBatch, Subject
from knugi.models import Finding, Product
from knugi.models.search_figures import OLD_AFTER
from knugi.search_console import thresholds

_CODE = "clicks_fell"
_WEEK = timedelta(weeks=1)
_YEAR = timedelta(weeks=52)
# The clicks of each final day.
Days = Mapping[date, int]


def judge_fall(product: Product) -> None:
    """Call this inside `exclusive()`. A lasting fall is held against the weeks before it, and never becomes usual."""
    days = dict(product.search_days.filter(is_final=True).values_list("day", "clicks"))
    now = timezone.now()
    if not days or (end := max(days)) < now.date() - OLD_AFTER:
        return
    known = product.findings.lasting().filter(page=None, code=_CODE)
    since = next((date.fromisoformat(each.values["since"]) for each in known), None)
    start = _latest(end)[0]
    has_fallen = is_fall(days, end) and not _is_yearly(days, end)
    is_further = bool(since and has_fallen and start >= since + thresholds.USUAL_WEEKS * _WEEK)
    if has_fallen and (is_further or not since):
        since = start
    if not since or not (pairs := _against_usual(days, end, before=since)):
        return
    clicks, usual = map(sum, zip(*pairs, strict=True))
    values = {"since": str(since), "start": str(start), "end": str(end), "clicks": f"{clicks:,}", "usual": f"{usual:,}"}
    problems = [Problem(_CODE, "", values)] if clicks < usual * thresholds.RECOVERED_SHARE else []
    findings = FindingBatch(known)
    subject = Subject(product.pk, Finding.Kind.PRODUCT)
    findings.reconcile(subject, problems, [_CODE], now, outgrown=[_CODE] if is_further else ())
    findings.save()


def is_fall(days: Days, end: date) -> bool:
    """Whether the few days up to `end` show one."""
    pairs = _against_usual(days, end, before=_latest(end)[0])
    is_enough = sum(usual for _, usual in pairs) >= thresholds.FALL_CLICKS
    return is_enough and all(clicks <= usual * thresholds.FALL_SHARE for clicks, usual in pairs)


def _is_yearly(days: Days, end: date) -> bool:
    """Whether the same days fell a year before, as over the New Year. A holiday keeps its date or its weekday."""
    return any(is_fall(days, end - _YEAR - timedelta(days=shift)) for shift in range(3))


def _latest(end: date) -> list[date]:
    return [end - timedelta(days=back) for back in reversed(range(thresholds.FALL_DAYS))]


def _against_usual(days: Days, end: date, *, before: date) -> list[tuple[int, int]]:
    """The clicks of each of the latest days, and what was usual for its weekday. Empty unless all are known."""
    pairs = []
    for day in _latest(end):
        last = before - timedelta(days=(before - day).days % 7 or 7)
        past = [days[each] for week in range(thresholds.USUAL_WEEKS) if (each := last - week * _WEEK) in days]
        if day not in days or len(past) < thresholds.LEAST_WEEKS:
            return []
        pairs.append((days[day], median_low(past)))
    return pairs
