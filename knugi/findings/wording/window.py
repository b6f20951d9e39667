"""When something broke, in words."""

from datetime import datetime, timedelta, tzinfo

from django.utils import timezone

from knugi.messages import Message

_WEEKDAYS = (
    Message("Mon %(time)s"),
    Message("Tue %(time)s"),
    Message("Wed %(time)s"),
    Message("Thu %(time)s"),
    Message("Fri %(time)s"),
    Message("Sat %(time)s"),
    Message("Sun %(time)s"),
)


def window_words(start: datetime | None, end: datetime, zone: tzinfo, *, dated: bool = False) -> Message:
    """Without a `start`, only the first sight of it is known. The last six days go by their weekdays unless `dated`."""
    first, last = (start or end).astimezone(zone), end.astimezone(zone)
    dated = dated or timezone.localdate(timezone=zone) - first.date() > timedelta(days=6)
    with_zone = "%H:%M %Z"
    if not start:
        return Message("since %(time)s", time=_moment(last, with_zone, dated))
    if f"{first:%F %R %z}" == f"{last:%F %R %z}":
        return Message("around %(time)s", time=_moment(last, with_zone, dated))
    return Message(
        "between %(start)s and %(end)s",
        start=_moment(first, "%H:%M" if first.tzname() == last.tzname() else with_zone, dated),
        end=last.strftime(with_zone) if first.date() == last.date() else _moment(last, with_zone, dated),
    )


def _moment(local: datetime, clock: str, dated: bool) -> Message | str:
    time = local.strftime(clock)
    return f"{local:%Y-%m-%d} {time}" if dated else _WEEKDAYS[local.weekday()].filled(time=time)
