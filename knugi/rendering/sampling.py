"""Which pages `auto` renders: a few of each group in each run, and all of a group that scripts change."""

import threading
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from cachetools import TTLCache
from django.db.models import Exists, OuterRef
from django.utils import timezone

from knugi.models import Page, PageGroup, PageRendering
from knugi.net.urls import origin_of, target_of
from knugi.rendering import limits

# Beyond this many, the pages that have no group yet are sampled as one.
_MOST_KINDS = 200


@dataclass
class Samples:
    """What this process has seen of one group in one run."""

    tried: int = 0
    plain: int = 0  # those in which scripts changed nothing that matters
    is_scripted: bool = False
    has_screenshot: bool = False
    is_looked_up: bool = False

    @property
    def wants_more(self) -> bool:
        return self.is_scripted or self.tried < limits.SAMPLES


_runs: TTLCache[Hashable, dict[Hashable, Samples]] = TTLCache(maxsize=1000, ttl=24 * 3600)
_lock = threading.Lock()


class Sampler:
    """Samplers with the same `task` share what they have seen."""

    def __init__(self, task: Hashable, product_id: int) -> None:
        self._product_id = product_id
        self._group_of: dict[str, int | None] = {}
        self._scripted: set[str] = set()
        self._failed: set[str] = set()
        with _lock:
            self._groups = _runs.setdefault(task, {})

    def prepare(self, urls: Sequence[str]) -> None:
        """Look up the pages' groups, and what earlier runs found. This alone needs the database."""
        since = timezone.now() - timedelta(days=limits.SCRIPTED_DAYS)
        pages = Page.objects.filter(product=self._product_id, url__in=urls)
        columns = "url", "group", "rendering__differed_at", "rendering__failure"
        for url, group, differed_at, failure in pages.values_list(*columns):
            self._group_of[url] = group
            if differed_at and differed_at > since:
                self._scripted.add(url)
            if failure:
                self._failed.add(url)
        groups = {group: self._groups.setdefault(group, Samples()) for group in self._group_of.values() if group}
        if new := [group for group, samples in groups.items() if not samples.is_looked_up]:
            differing = PageRendering.objects.filter(page__group=OuterRef("pk"), differed_at__gt=since)
            scripted = set(PageGroup.objects.filter(Exists(differing), pk__in=new).values_list("pk", flat=True))
            for group in new:
                groups[group].is_looked_up = True
                groups[group].is_scripted |= group in scripted

    def samples_for(self, url: str, layout: int) -> Samples:
        """A page without a group goes with those that have its first folder and its layout."""
        folder, slash, _ = target_of(url).partition("?")[0].strip("/").partition("/")
        kind = origin_of(url), folder if slash else "", layout
        key = self._group_of.get(url) or (kind if kind in self._groups or len(self._groups) < _MOST_KINDS else None)
        return self._groups.setdefault(key, Samples())

    def was_scripted(self, url: str) -> bool:
        return url in self._scripted

    def has_failed(self, url: str) -> bool:
        return url in self._failed
