"""Retiring pages: they keep their history, and are crawled no more."""

from collections.abc import Mapping

from django.db.models import Q, QuerySet

from knugi.audit import Observation, Problem
from knugi.findings.store import close
from knugi.models import Finding, Page
from knugi.net.fetch import Fetch
from knugi.net.urls import target_of


def is_gone(fetch: Fetch) -> bool:
    """Whether the site says that the page is no more, or has moved for good. Any other failure may pass."""
    if fetch.challenge:
        return False
    if fetch.ok and fetch.final_url != fetch.url:
        # Servers often send a whole site to www or https with a temporary redirect.
        return fetch.status in (301, 308) or target_of(fetch.final_url) == target_of(fetch.url)
    return fetch.final_status in (404, 410)


def last_crawls(crawled: Mapping[int, Observation]) -> dict[int, list[Problem]]:
    """By id, those of the pages that retire with what was just seen of them, and the problems that they leave with.

    Call this before the pages are brought up to date.
    """
    unlisted = Page.objects.filter(Q(leaving=True) | Q(held=True, from_source=True), pk__in=crawled)
    last = {}
    for page in unlisted.only("held", "checked_at", "good_at"):
        seen = crawled[page.pk]
        if is_gone(seen) if page.held else not seen.challenge:
            # Such as the target of a mistyped link. That it still fails is no news.
            never_worked = page.held and page.checked_at and not page.good_at
            last[page.pk] = [] if never_worked else _failure(seen)
    return last


def retire(pages: QuerySet[Page]) -> int:
    """Call this inside `exclusive()`. Nothing will look at the pages again, so their findings are closed."""
    close(Finding.objects.filter(page__in=pages))
    return pages.update(retired=True, leaving=False, held=False)


def _failure(seen: Observation) -> list[Problem]:
    if seen.outcome not in ("timeout", "error") and (seen.final_status or 0) < 400:
        return []
    return [Problem("removed_failing", "", {"url": seen.url, "cause": seen.cause, "status": seen.final_status})]
