"""Whether an old address is one permanent hop to its target, and the target can be indexed. No network."""

from collections.abc import Callable
from typing import Any, NamedTuple

from knugi.audit import Problem
from knugi.audit.codes.redirects import BAD_TARGET
from knugi.audit.spelling import same_url
from knugi.messages import Message
from knugi.net.client import MAX_REDIRECTS
from knugi.net.urls import is_front_page, readable

_PERMANENT, _GONE = (301, 308), (404, 410)


class Answer(NamedTuple):
    """What one request showed, without following a redirect."""

    status: int | None = None
    location: str = ""
    # Why the address cannot be indexed, if it cannot.
    obstacle: Message | None = None
    bars_googlebot: bool = False
    # Why its answer could not be seen, if it could not.
    unseen: Problem | None = None


def judge(old: str, new: str, site: str, ask: Callable[[str], Answer]) -> Problem | None:
    """The first fault that a visitor to `old` meets. `site` is the product's address."""

    def fault(code: str, **values: Any) -> Problem:
        return Problem(code, "", {"target": readable(new), **values})

    first = ask(old)
    if first.unseen:
        return fault("redirect_blocked") if first.bars_googlebot else first.unseen
    if not first.location:
        if first.status in _GONE:
            return fault("redirect_not_found", status=first.status)
        if first.obstacle and not 200 <= (first.status or 0) < 300:
            return fault("redirect_error", reason=first.obstacle.dump())
        if same_url(old, new):  # maps of a whole site also list the addresses that stay
            return fault(BAD_TARGET, reason=first.obstacle.dump()) if first.obstacle else None
        return fault("redirect_missing", status=first.status)

    route = [first.location]
    while route[-1] not in (old, *route[:-1]) and len(route) <= MAX_REDIRECTS and (onward := ask(route[-1]).location):
        route.append(onward)
    shown = " → ".join(map(readable, route))
    if route[-1] in (old, *route[:-1]) or len(route) > MAX_REDIRECTS:
        return fault("redirect_loop", route=shown)
    last = ask(route[-1])
    if not any(same_url(url, new) for url in route):
        to_front = is_front_page(route[-1], site) and not is_front_page(new, site)
        return fault("redirect_front_page" if to_front else "redirect_wrong_target", url=readable(route[-1]))
    if len(route) > 1:
        return fault("redirect_hops", hops=len(route), route=shown)
    if first.status not in _PERMANENT:
        return fault("redirect_temporary", status=first.status)
    if last.obstacle:
        return fault(BAD_TARGET, reason=last.obstacle.dump())
    return fault("redirect_blocked") if first.bars_googlebot else last.unseen
