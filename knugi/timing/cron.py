"""Cron expressions: five fields, an alias, or Quartz's form with seconds and an optional year."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo

from cronsim import CronSim, CronSimError

from knugi.messages import Message, Refusal

ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
YEARS = range(1970, 2200)

_SECOND = timedelta(seconds=1)
_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)
_FIELD_RULES = (
    Message("a second (0-59)"),
    Message("a minute (0-59)"),
    Message("an hour (0-23)"),
    Message("a day of the month (1-31, L or LW)"),
    Message("a month (1-12 or JAN-DEC)"),
    Message("a weekday (MON-SUN or 0-7, where 1 is Monday)"),
)


class Cron:
    """One that names its hours follows the wall clock. One for every hour follows real time, and never pauses."""

    def __init__(self, text: str, zone: tzinfo) -> None:
        fields = ALIASES.get(text.lower(), text).upper().split()
        if len(fields) == 5:
            if "?" in text:
                raise Refusal("With “?”, write six fields, seconds first. Every five minutes is “0 */5 * * * ?”.")
            fields.insert(0, "0")
        if len(fields) not in (6, 7):
            raise Refusal(
                "“%(text)s” is not a schedule. Write five cron fields (0 3 * * *), six or seven with seconds first "
                "(0 0 3 * * ?), an alias (@daily) or an interval (35 minutes).",
                text=text,
            )
        self._zone = zone
        self._years = _years(fields.pop() if len(fields) == 7 else "*")
        self._expression = " ".join(_checked(index, field) for index, field in enumerate(fields))
        try:
            self._every_hour = len(CronSim(self._expression, _ANY_TIME).hours) == 24
        except CronSimError:
            raise Refusal("“%(text)s” never fires: that month has no such day.", text=text) from None

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        for local in self._matches(moment.astimezone(self._zone)):
            # Several times in a skipped hour come to one, and a repeated hour can lead back into the past.
            if (time := local.astimezone(UTC) if self._every_hour else on_the_wall(local, self._zone)) > moment:
                moment = time
                yield time

    def _matches(self, start: datetime) -> Iterator[datetime]:
        if not self._every_hour:
            start = start.replace(tzinfo=None)
        for year in (year for year in self._years if year >= start.year):
            before = start if year == start.year else start.replace(year, 1, 1, 0, 0, 0, 0) - _SECOND
            for match in CronSim(self._expression, before):
                if match.year > year:
                    break
                yield match
            else:
                return  # cronsim found nothing in fifty years


def on_the_wall(local: datetime, zone: tzinfo) -> datetime:
    """The moment at which a zone's clocks first show this time, or jump past it."""
    while (moment := local.replace(tzinfo=zone, fold=0).astimezone(UTC)).astimezone(zone).replace(tzinfo=None) != local:
        local = local.replace(second=0) + timedelta(minutes=1)
    return moment


def _checked(index: int, field: str) -> str:
    plain = "*" if field == "?" and index in (3, 5) else re.sub(r"(?<!SUN)(?<!0)-SUN", "-7", field)
    try:
        CronSim(" ".join(plain if place == index else "*" for place in range(6)), _ANY_TIME)
    except CronSimError:
        raise Refusal("In the schedule, “%(field)s” is not %(rule)s.", field=field, rule=_FIELD_RULES[index]) from None
    return plain


def _years(field: str) -> list[int]:
    years: set[int] = set()
    for part in field.split(","):
        match = re.fullmatch(r"(?:\*|([0-9]{4})(?:-([0-9]{4}))?)(?:/([1-9][0-9]*))?", part)
        if match:
            first = int(match[1] or YEARS[0])
            last = int(match[2] or (first if match[1] and not match[3] else YEARS[-1]))
        if not match or not YEARS[0] <= first <= last <= YEARS[-1]:
            raise Refusal(
                "In the schedule, “%(field)s” is not %(rule)s.", field=field, rule=Message("a year (1970-2199)")
            )
        years.update(range(first, last + 1, int(match[3] or 1)))
    return sorted(years)
