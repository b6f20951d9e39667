"""What a crawl does for the browser check: it notes when a page's code changes, and asks before it calls a tag lost."""

import threading
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import closing, suppress
from functools import cached_property
from typing import NamedTuple

from cachetools import TTLCache

from knugi.audit.records import Observation
from knugi.child_process import ChildPool
from knugi.db.clock import Clock
from knugi.extract import PageFacts
from knugi.extract.fingerprint import fingerprint
from knugi.hosts.client import PoliteClient, make_client
from knugi.hosts.reading import TooComplex
from knugi.models import Host, Page, Product
from knugi.models.browser_checks import BrowserCheck, PageFingerprint
from knugi.net.budget import Budget, OverBudget
from knugi.net.fetch import Fetch
from knugi.rendering import limits
from knugi.rendering.installation import CannotStart, has_browser_check, what_to_install
from knugi.rendering.visiting import VisitRequests, visit_page

# By task, its budget for asking about tags, and what the browser has answered for each group.
_asked: TTLCache[Hashable, tuple[Budget, dict[Hashable, list[str]]]] = TTLCache(1000, limits.CACHE_SECONDS)
_lock = threading.Lock()


class _Known(NamedTuple):
    group: int | None
    fingerprint: int | None
    tags: list[str] | None
    lost_tags: list[str] | None


class PageCode:
    """For a product without the browser check it does nothing."""

    def __init__(self, product: Product, client: PoliteClient, reader: ChildPool) -> None:
        self._product, self._client, self._reader = product, client, reader
        self._known: dict[str, _Known] = {}

    @cached_property
    def _is_wanted(self) -> bool:
        return has_browser_check(self._product)

    def prepare(self, urls: Sequence[str]) -> None:
        """No other method needs the database."""
        if not self._is_wanted:
            return
        if not self._known:
            self._clock = Clock()
            self._scripted: defaultdict[int | None, set[str]] = defaultdict(set)
            checks = BrowserCheck.objects.filter(product=self._product.pk)
            for group, tags in checks.values_list("page__group", "sound__scripted_tags"):
                self._scripted[group].update(tags or ())
        pages = Page.objects.filter(product=self._product.pk, url__in=urls)
        columns = "url", "group", "fingerprint__value", "facts__data__tags", "memory__was__tags"
        self._known |= {url: _Known(*known) for url, *known in pages.values_list(*columns)}

    def read(self, host: Host, url: str, fetch: Fetch, facts: PageFacts, seen: Observation) -> None:
        """Gives `seen` a fingerprint that is new, and `facts` the page's former tags that its scripts now load."""
        if not (known := self._known.get(url)):
            return
        if (value := self._reader.call(fingerprint, fetch.body, facts)) != known.fingerprint:
            seen.fingerprint = value, None if known.fingerprint is None else value - known.fingerprint
        sent, loaded = {*facts.get("tags", ())}, self._scripted[known.group]
        if {*(known.tags or ())} - sent - loaded:
            loaded = loaded.union(self._ask_browser(host, fetch, known.group))
        if kept := loaded & {*(known.tags or ()), *(known.lost_tags or ())}:
            facts["tags"] = sorted(sent | kept)

    def _ask_browser(self, host: Host, fetch: Fetch, group: int | None) -> list[str]:
        """Once for each group in a run, outside the budget of a spot check."""
        task = self._client.task
        with _lock:
            budget, answers = _asked.setdefault(task, (Budget(limits.REQUESTS), {}))
        if group not in answers and not what_to_install():
            answers[group] = []
            with closing(make_client()) as client, suppress(CannotStart, OverBudget, TooComplex):
                polite = PoliteClient(task, client, self._product, self._client.interval, self._clock)
                if visit := visit_page(
                    fetch, VisitRequests(polite, host, fetch.final_url, budget, task), self._product
                ):
                    answers[group] = visit.scripted_tags
        return answers.get(group, [])


def record_fingerprints(pages: Sequence[tuple[Page, Observation]]) -> None:
    rows = [
        PageFingerprint(page=page, product_id=page.product_id, value=seen.fingerprint[0], change=seen.fingerprint[1])
        for page, seen in pages
        if seen.fingerprint
    ]
    changing = ["value", "change"]
    PageFingerprint.objects.bulk_create(rows, update_conflicts=True, unique_fields=["page"], update_fields=changing)
