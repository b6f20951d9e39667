"""What a page says only until some date."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from email.utils import parsedate_to_datetime

from knugi.audit.faults import Fault
from knugi.audit.formats import day_of
from knugi.audit.graph import Graph
from knugi.audit.records import Problem
from knugi.extract import Facts

_UNAVAILABLE_AFTER = re.compile(r"unavailable_after: ?(.+)")


def expired_prices(graph: Graph, now: datetime) -> Iterator[Fault]:
    for node in graph.nodes:
        if "priceValidUntil" in node.properties and _has_passed(until := node.text("priceValidUntil"), now):
            yield Fault(Problem("price_expired", "", {"value": until}), node, "priceValidUntil", until)


def unavailable_since(facts: Facts, now: datetime) -> str:
    """The date of an `unavailable_after` rule that has passed, which Google takes for noindex; else ""."""
    dates = (match[1] for rule in facts["robots"] if (match := _UNAVAILABLE_AFTER.match(rule)))
    return next((text.upper() for text in dates if _has_passed(text, now)), "")


def _has_passed(text: str, now: datetime) -> bool:
    """With a day's grace, so that it has in every time zone."""
    day = _day(text)
    return day is not None and day < now.astimezone(UTC).date() - timedelta(days=1)


def _day(text: str) -> date | None:
    """Of an ISO 8601, RFC 822 or RFC 850 date. A bare year or month names no day."""
    if len(text) >= len("YYYYMMDD") and (day := day_of(text)):
        return day
    try:
        return parsedate_to_datetime(text).date()
    except (ValueError, OverflowError):
        return None
