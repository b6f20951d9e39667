"""Taking a host, keeping to its pace, and letting it go. What writes must be called inside `exclusive()`."""

from collections.abc import Iterable, Sequence

from django.utils import timezone

from knugi.db.bulk import batched, insert_rows, update_rows
from knugi.hosts.outages import note_recovery
from knugi.models import Host
from knugi.net.fetch import Fetch
from knugi.net.urls import bare_host_of, origin_of

# A pause up to this long is waited out. After a longer one, the host's pages are left for a later pass.
LONGEST_WAIT = 60.0
LONGEST_PAUSE = 24 * 3600.0


def host_ids(names: Iterable[str]) -> dict[str, int]:
    """The id of each host name. New names get a row."""
    ids: dict[str, int] = {}
    for batch in batched(set(names)):
        ids |= Host.objects.filter(name__in=batch).values_list("name", "pk")
        insert_rows(Host, new := [Host(name=name) for name in batch if name not in ids])
        ids |= {host.name: host.pk for host in new}
    return ids


def next_start(host: Host, interval: float) -> float:
    return max(host.free_at + max(interval, host.crawl_delay), host.paused_until)


def back_off(failures: int) -> float:
    return min(2.0 ** min(failures, 10), LONGEST_WAIT / 2)


def is_paused_long(host: Host, now: float) -> bool:
    return host.paused_until > now + LONGEST_WAIT


def note_answer(host: Host, fetch: Fetch, now: float) -> None:
    """Start the interval, and pause if the host asked for that. `release` saves it."""
    host.free_at = now
    note_recovery(host, fetch)
    pause, is_robots = fetch.retry_after or 0.0, fetch.url.endswith("/robots.txt")
    if fetch.final_status == 429:
        host.refusals += 1
        pause = pause or 2.0 ** min(host.refusals, 12)
    elif not is_robots:
        host.refusals = 0
    # Another site, reached by a redirect, may slow this one down but not stop it.
    is_own = bare_host_of(fetch.final_url) == host.name.removeprefix("www.")
    if pause and (is_own or pause <= LONGEST_WAIT):
        host.paused_until = max(host.paused_until, now + min(pause, LONGEST_PAUSE))
    if is_own and pause > LONGEST_WAIT:
        since = host.unavailable["since"] if host.unavailable else timezone.now().timestamp()
        host.unavailable = {"origin": origin_of(fetch.url), "status": fetch.final_status, "since": since}
    elif not is_robots:  # a site under maintenance may still serve that file
        host.unavailable = None


def lease(host: Host, worker_id: int, in_hand: Iterable[int] = ()) -> None:
    """`in_hand` are the ids of the queued pages that the worker takes. `save_hosts` saves it."""
    host.worker_id, host.in_hand, host.wanted_until = worker_id, list(in_hand), 0


def save_hosts(hosts: Sequence[Host]) -> None:
    update_rows(hosts, ["worker", "in_hand", "due_at", "wanted_until"])


def release(hosts: Sequence[Host]) -> None:
    for host in hosts:
        host.worker_id, host.in_hand = None, []
        host.due_at = host.free_at  # the next claim works out the real time, or that nothing waits
    learnt = [
        "free_at",
        "crawl_delay",
        "paused_until",
        "paused_by",
        "refusals",
        "unavailable",
        "failing",
        "short_outages",
    ]
    update_rows(hosts, ["worker", "in_hand", "due_at", *learnt])
