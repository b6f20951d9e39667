"""What staging sites have and production will not: a noindex or a Disallow on everything, and their own analytics."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from knugi.audit import Observation, Problem, thresholds
from knugi.comparisons.sampling import SampledPage
from knugi.extract.headers import values_of
from knugi.extract.robots import robots_rules
from knugi.messages import Message
from knugi.net.fetch import Fetch

_HEADER = "x-robots-tag"
_SERVICE = re.compile(r"[^ -]+")


def drop_noindex_header(fetch: Fetch) -> None:
    """So that the page is read without it. Otherwise it would hide a noindex or a nofollow in some pages' HTML."""
    fetch.headers = [each for each in fetch.headers if each[0].lower() != _HEADER or not _says_noindex([each[1]])]


def _says_noindex(headers: list[str]) -> bool:
    return "noindex" in robots_rules((), headers)


class StagingOnly:
    """Pages are judged without their noindex. When all have been seen, it is known whether that was a break."""

    def __init__(self, *, disallows_all: bool) -> None:
        self.disallows_all = disallows_all
        self._indexable: set[SampledPage] = set()
        self._by_header: set[SampledPage] = set()
        self._by_tag: set[SampledPage] = set()
        self._own_tags: set[str] = set()

    def without(self, staging: Observation, production: Observation) -> Observation:
        """Staging's observation, with production's values in the place of those that only staging has."""
        if self.disallows_all:
            staging = replace(
                staging, googlebot_blocked=production.googlebot_blocked, barred_target=production.barred_target
            )
        if not (staging.facts and production.facts):
            return staging
        facts, live = staging.facts.copy(), production.facts
        if facts["noindex"] or (live["noindex"] and _says_noindex(values_of(staging.headers, _HEADER))):
            facts["noindex"], facts["robots"] = live["noindex"], live["robots"]
        if "tags" in facts:
            own = set(facts["tags"]).difference(live.get("tags", ()))
            services = {_SERVICE.findall(tag)[0] for tag in own}
            replaced = {tag for tag in live.get("tags", ()) if _SERVICE.findall(tag)[0] in services} - {*facts["tags"]}
            self._own_tags |= own if replaced else set()
            facts["tags"] = sorted(replaced.union(facts["tags"]) - (own if replaced else set()))
        return replace(staging, facts=facts)

    def count(self, page: SampledPage, staging: Observation) -> None:
        """For each page that is indexable on production, and that staging shows."""
        if staging.facts and staging.facts["html"]:
            self._indexable.add(page)
            if _says_noindex(values_of(staging.headers, _HEADER)):
                self._by_header.add(page)
            if staging.facts["noindex"]:
                self._by_tag.add(page)

    @cached_property
    def is_all_noindex(self) -> bool:
        """Ask only when all pages are counted."""
        return bool(self._indexable) and self._is_everywhere(self._by_header | self._by_tag)

    def _is_everywhere(self, closed: set[SampledPage]) -> bool:
        """A noindex for the site may miss the odd page that is cached or static, but no key page and no whole group."""
        missed = self._indexable - closed
        groups = {None, *(page.group for page in closed)}
        is_nearly_all = len(closed) >= len(self._indexable) * thresholds.LAUNCH_SHARE
        return is_nearly_all and all(page.group in groups and not page.is_key for page in missed)

    def breaks(self) -> Iterator[tuple[SampledPage, Problem]]:
        """Where one way of saying noindex covers the site, the other is still a break if it covers only some pages."""
        partial = [pages for pages in (self._by_header, self._by_tag) if not self._is_everywhere(pages)]
        if len(partial) == 1 or not self.is_all_noindex:
            for page in sorted(set().union(*partial), key=lambda page: page.url):
                yield page, Problem("became_noindex", "", {})

    def reminders(self) -> Iterator[Message]:
        if self.is_all_noindex:
            yield Message("Staging says noindex across the site. Remove that at launch.")
        if self.disallows_all:
            yield Message("Staging’s robots.txt bars the whole site. Remove that at launch.")
        if self._own_tags:
            yield Message(
                "Staging has analytics ids of its own: %(tags)s. Use production’s at launch.",
                tags=", ".join(sorted(self._own_tags)[:10]),
            )
