"""What the answer itself says: failures, statuses, redirects and the verdict."""

from collections.abc import Iterator

from knugi.audit.content import rival_canonical
from knugi.audit.dates import unavailable_since
from knugi.audit.records import Observation, Problem
from knugi.audit.spelling import same_url
from knugi.extract import PageFacts
from knugi.extract.text import MAX_URL, tidy

_CODE_OF_CAUSE = {
    "certificate": "certificate_invalid",
    "redirect_loop": "redirect_broken",
    "bad_redirect": "redirect_broken",
    "too_large": "too_large",
    "address_blocked": "address_blocked",
}


def answer_problems(seen: Observation) -> Iterator[Problem]:
    url = tidy(seen.final_url, MAX_URL)
    if seen.outcome == "robots_blocked":
        if not seen.googlebot_blocked or (seen.redirects and not seen.barred_target):
            yield Problem("knugi_blocked", "", {"url": url})
    elif seen.outcome != "fetched":
        cause = seen.cause or seen.outcome
        values = {"url": url, "cause": cause, "detail": tidy(seen.detail)}
        yield Problem(_CODE_OF_CAUSE.get(cause, "unreachable"), "", values)
    else:
        if (status := _failing_status(seen)) is not None:
            # A failing server wavers between 500, 502 and 503, and that is one problem.
            yield Problem("http_error", "5xx" if status >= 500 else str(status), {"url": url, "status": status})
        if len(seen.redirects) > 1 and redirect_target(seen):
            yield Problem("redirect_chain", "", {"url": url, "hops": len(seen.redirects)})
        if seen.needs_cookie and seen.ok:
            yield Problem("cookie_required", "", {})


def _failing_status(seen: Observation) -> int | None:
    status = seen.final_status or seen.status
    # 204 has no content to index.
    return None if status is None or (200 <= status < 300 and status != 204) else status


def redirect_target(seen: Observation) -> str:
    """Where the page leads, or "". A detour that sets a cookie and comes back leads nowhere."""
    return "" if same_url(seen.final_url, seen.url) else tidy(seen.final_url, MAX_URL)


def canonical_elsewhere(facts: PageFacts, url: str) -> bool:
    """Google ignores canonicals that conflict."""
    return bool(facts["canonical"]) and not same_url(facts["canonical"], url) and not rival_canonical(facts)


def verdict_of(seen: Observation) -> str:
    """The first thing that would stop Googlebot from indexing this address."""
    if seen.googlebot_blocked:
        return "blocked"
    if seen.outcome in ("error", "timeout"):
        return "unreachable"
    if seen.outcome == "fetched" and _failing_status(seen) is not None:
        return "http_error"
    if redirect_target(seen):
        return "redirect"
    if seen.facts is None:
        return "unknown"
    if seen.facts["noindex"] or unavailable_since(seen.facts, seen.checked_at):
        return "noindex"
    if seen.facts["refresh"]:
        return "redirect"
    return "canonical_elsewhere" if canonical_elsewhere(seen.facts, seen.url) else "indexable"
