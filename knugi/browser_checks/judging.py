"""One visit beside a sound one. Nothing is stored or fetched here."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from knugi.audit import Problem
from knugi.audit import thresholds as text
from knugi.audit.spelling import same_page, site_of
from knugi.browser_checks import thresholds
from knugi.net.urls import bare_host_of, defanged, readable
from knugi.rendering.visit import EMBEDDED, HIT, INLINE, Visit

# The part of a file's name that a build changes: one with a digit, or of both cases.
_VERSION = re.compile(r"[^\W_]*\d[^\W_]*|(?<=[.-])(?=[\w-]*[A-Z])[\w-]{8}(?=\.)")


class SiteContext(NamedTuple):
    """What is known of a page's site."""

    repeated: Collection[str] = ()  # the pieces of text that pages of other groups show too
    failing_files: Collection[str] = ()  # the addresses of stylesheets and scripts that have a finding of their own
    is_own: Callable[[str], bool] = lambda url: False  # tells an address on another of the site's hosts


def judge(before: Visit, now: Visit, site: SiteContext) -> list[Problem] | None:
    """The one problem that explains the rest, if any. None when the visit tells nothing."""
    if now.failure:
        return None if now.was_kept_out else [Problem("browser_failed", "", {"failure": now.failure})]
    if problem := _redirect(before, now, site) or _refusal(before, now, site):
        return [problem]
    if not (code := loss(before, now, site)):
        return []
    failed = _new(before.failed, now.failed)
    if _new(before.denied, now.denied) or any(url in site.failing_files for url, _ in failed):
        return None
    error = next(iter([*(message for *_, message in _new_refusals(before, now)), *now.errors]), "")
    return [Problem(code, "", {"diagnosis": [error, next(iter(failed), [])]})]


def moves_on(visit: Visit) -> bool:
    """A page that reloads itself, or adds to its query, stays the page."""
    path, _, query = visit.url.partition("?")
    to_path, _, to_query = visit.leads_to.partition("?")
    stays = same_page(path, to_path) and {*query.split("&")} - {""} <= {*to_query.split("&")}
    return bool(visit.leads_to) and not stays


def _redirect(before: Visit, now: Visit, site: SiteContext) -> Problem | None:
    if not moves_on(now):
        return None
    host, own = f".{bare_host_of(now.leads_to)}", f".{bare_host_of(now.url)}"
    if host.endswith(own) or own.endswith(host) or site.is_own(now.leads_to):
        return None if moves_on(before) else Problem("script_moves_on", "", {"url": readable(now.leads_to)})
    if site_of(before.leads_to) == site_of(now.leads_to):
        return None
    return Problem("script_sends_away", "", {"url": defanged(now.leads_to), "host": site_of(now.leads_to)})


def _refusal(before: Visit, now: Visit, site: SiteContext) -> Problem | None:
    """What is refused from the moment that it is added has never run, and so is not lost."""
    lost = _tally(before.ran) - _tally(now.ran)
    is_counted = [any(kind == HIT for kind, _ in visit.ran) for visit in (before, now)]
    for kind, url, message in _new_refusals(before, now):
        if kind == HIT:
            is_lost = is_counted == [True, False]
        else:
            is_barred_anew = url in (INLINE, EMBEDDED) and now.policy != before.policy
            is_lost = is_barred_anew or any(name in lost for name in _names(kind, url))
        if is_lost and url not in site.failing_files:
            return Problem("browser_refuses", "", {"message": message})
    return None


def _new_refusals(before: Visit, now: Visit) -> Iterator[list[str]]:
    known = Counter((kind, _unversioned(url)) for kind, url, _ in before.refused)
    for kind, url, message in now.refused:
        known[kind, _unversioned(url)] -= 1
        if known[kind, _unversioned(url)] < 0:
            yield [kind, url, message]


def _tally(ran: list[list[str]]) -> Counter[tuple[str, str]]:
    return Counter(name for kind, url in ran for name in _names(kind, url))


def _names(kind: str, url: str) -> set[tuple[str, str]]:
    """A file that has moved keeps its name, and one that was renamed keeps its host."""
    return {(kind, _unversioned(url).rpartition("/")[2]), (kind, site_of(url) or url)}


def _unversioned(url: str) -> str:
    folder, slash, name = url.partition("?")[0].rpartition("/")
    return folder + slash + _VERSION.sub("*", name)


def _new(before: list[list[str]], now: list[list[str]]) -> list[list[str]]:
    """Of two lists of requests."""
    known = {_VERSION.sub("*", url.partition("?")[0]) for url, _ in before}
    return [each for each in now if _VERSION.sub("*", each[0].partition("?")[0]) not in known]


def is_behind_notice(before: Visit, now: Visit) -> bool:
    """Whether a new notice hides the page until it is answered."""
    return now.has_notice and not before.has_notice and now.shown < before.shown


def loss(before: Visit, now: Visit, site: SiteContext) -> str:
    """The code of what a visitor has lost. Text that has left the HTML is the crawl's to judge."""
    unsent = before.sent - now.sent
    if is_behind_notice(before, now):
        return ""
    is_blank = now.shown <= min(text.EMPTY_TEXT, before.shown * text.EMPTY_SHARE)
    is_sent = now.sent >= text.LEAST_TEXT or unsent < before.shown * thresholds.LOST_IN_HTML
    if is_blank and is_sent and before.shown >= text.LEAST_SHOWN:
        return "browser_blank"
    had, has = (
        sum(size for piece, size in each.pieces.items() if piece not in site.repeated) for each in (before, now)
    )
    is_notice = has <= text.LOST_TEXT and now.shown <= before.shown * text.EMPTY_SHARE
    is_lost = is_notice or has <= min(had * text.LOST_SHARE, text.NOTICE_TEXT)
    # A listing may only have come to show what another page shows.
    unshown = min(had - has, sum(before.pieces.values()) - sum(now.pieces.values()))
    if is_lost and had >= text.LEAST_TEXT and max(unsent, 0) < unshown * thresholds.LOST_IN_HTML:
        return "browser_text_lost"
    is_bare = len(now.styles) <= len(before.styles) * thresholds.STYLES_LEFT
    is_redesigned = len({*now.styles} - {*before.styles}) > len(now.styles) * thresholds.STYLES_NEW
    # A page with much less in it needs fewer styles, and an error page has none.
    is_as_full = unsent <= before.sent * thresholds.LOST_IN_HTML or (now.sent > text.NOTICE_TEXT and not now.styles)
    return "browser_styles_lost" if before.styles and is_bare and is_as_full and not is_redesigned else ""
