"""Telling a restart from an outage. A host that fails is paused and asked again, until it has failed for long enough.

What is known is kept in the leased `Host`, which `release` saves.
"""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from knugi.models import Host
from knugi.net.fetch import Fetch
from knugi.net.urls import origin_of

# Announced maintenance is told after this long. It is less than an hour, so that the next pass tells.
MAINTENANCE_SECONDS = 45 * 60
SHORT_OUTAGES_KEPT = timedelta(days=7)
_MOST_SHORT_OUTAGES = 50
# Work waits this long for maintenance. Then the host's pages are left for a later pass.
_MAINTENANCE_WAIT, _LEFT_FOR_LATER = 120.0, 300.0
_SHORTEST_PAUSE, _LONGEST_PAUSE = 5.0, 55.0
# Failures that are further apart than two passes are not one outage.
_LONGEST_GAP = 2 * 3600
_LASTING_CAUSES = ("certificate", "address_blocked", "proxy_denied")


def pause_for(host: Host, witness: Fetch, page: str = "") -> bool:
    """Note that the host has just failed. False when that has lasted, or will not mend by itself, and is to be told.

    `page` is the one that failed, when the `witness` is the front page.
    """
    patience = settings.KNUGI_OUTAGE_SECONDS
    mends = (witness.transient or witness.may_be_outage) and witness.cause not in _LASTING_CAUSES
    if not mends or witness.challenge:
        return False
    now, is_announced = timezone.now().timestamp(), bool(patience) and is_maintenance(witness)
    since = (_current(host, witness) or {"since": now})["since"]
    left = since + (max(patience, MAINTENANCE_SECONDS) if is_announced else patience) - now
    host.failing = {
        "origin": origin_of(witness.url),
        "since": since,
        "seen": now,
        "page": page,
        "answer": describe_failure(witness),
        "is_announced": is_announced,
        "has_lasted": left <= 0,
    }
    if left <= 0:
        return False
    pause = min(max(now - since, _SHORTEST_PAUSE), _LONGEST_PAUSE, left)
    if is_announced and now - since > max(patience, _MAINTENANCE_WAIT):
        pause = _LEFT_FOR_LATER
    host.paused_until = max(host.paused_until, host.free_at + pause)
    return True


def describe_failure(fetch: Fetch) -> dict[str, Any]:
    """The values of an outage's finding."""
    values = {"cause": fetch.cause, "detail": fetch.detail, "status": fetch.final_status}
    return values | {"shown": fetch.shown} if fetch.shown else values


def has_lasted(host: Host, fetch: Fetch) -> bool:
    return bool((outage := _current(host, fetch)) and outage["has_lasted"])


def is_maintenance(fetch: Fetch) -> bool:
    return fetch.final_status == 503 and bool(fetch.retry_after) and not fetch.challenge


def note_recovery(host: Host, fetch: Fetch) -> None:
    """End the host's outage if this answer shows that it is over, and remember one that was too short to tell."""
    if host.failing and not _is_recent(host.failing):
        host.failing = None
    if (
        not (outage := _current(host, fetch))
        or fetch.may_be_outage
        or fetch.transient
        or fetch.url.endswith("/robots.txt")
    ):
        return
    # Where robots.txt never failed, other static files and cached pages may not have either.
    if outage["page"] and fetch.url not in (outage["page"], f"{outage['origin']}/"):
        return
    host.failing, now = None, timezone.now()
    if not (outage["has_lasted"] or outage["is_announced"]):
        recent = [each for each in host.short_outages or () if each[1] > (now - SHORT_OUTAGES_KEPT).timestamp()]
        host.short_outages = [*recent, [outage["origin"], outage["since"], now.timestamp()]][-_MOST_SHORT_OUTAGES:]


def _current(host: Host, fetch: Fetch) -> dict[str, Any] | None:
    """The outage of the fetch's origin, if it was lately seen to go on."""
    outage = host.failing
    return outage if outage and _is_recent(outage) and outage["origin"] == origin_of(fetch.url) else None


def _is_recent(outage: dict[str, Any]) -> bool:
    return bool(0 <= timezone.now().timestamp() - outage["seen"] <= _LONGEST_GAP)
