"""Fetching sitemaps, and the sitemaps that they name."""

from collections import deque
from collections.abc import Iterable

from knugi.hosts.polite import PoliteFetcher, unfetched
from knugi.messages import Message, Refusal
from knugi.net.fetch import Fetch
from knugi.net.urls import readable
from knugi.sources.collector import TooMany, UrlCollector
from knugi.sources.formats import MAX_BYTES

MAX_SITEMAPS = 5000
MAX_DEPTH = 5


class Sitemaps:
    """Each is fetched once, however often it is named."""

    def __init__(self, collector: UrlCollector, fetcher: PoliteFetcher) -> None:
        self.seen: set[str] = set()
        self._collector = collector
        self._fetcher = fetcher

    def fetch(self, url: str) -> Fetch:
        self.seen.add(url)
        self._collector.work.progress()
        return self._fetcher.retried(lambda: self._fetcher.get(url, MAX_BYTES))

    def take(self, fetch: Fetch, children: list[str], column: str = "") -> None:
        if fetch.outcome == "too_large":
            raise Refusal("%(url)s is larger than %(limit)s MB.", url=readable(fetch.url), limit=MAX_BYTES // 2**20)
        if not fetch.ok:
            raise unfetched(fetch)
        self.seen.add(fetch.final_url)
        content_type = next((value for name, value in fetch.headers if name.lower() == "content-type"), "")
        try:
            self._collector.document(
                fetch.body, children, column=column, url=fetch.final_url, content_type=content_type
            )
        except TooMany:
            raise
        except Refusal as refusal:
            raise type(refusal)("%(url)s: %(reason)s", url=readable(fetch.url), reason=refusal.message) from None

    def read(self, urls: Iterable[str]) -> None:
        """One that fails is reported, and loses no other."""
        waiting = deque((url, 1) for url in urls)
        while waiting and not self._collector.out_of_time():
            url, depth = waiting.popleft()
            if url in self.seen:
                continue
            if depth > MAX_DEPTH or len(self.seen) >= MAX_SITEMAPS:
                limits = {"count": f"{MAX_SITEMAPS:,}", "depth": MAX_DEPTH}
                self._collector.fail(Message("At most %(count)s sitemaps are read, up to %(depth)s deep.", **limits))
                return
            children: list[str] = []
            try:
                self.take(self.fetch(url), children)
            except TooMany:
                raise
            except Refusal as refusal:
                self._collector.fail(refusal.message)
            new = [child for child in dict.fromkeys(children) if child not in self.seen]
            waiting.extend((child, depth + 1) for child in new[: MAX_SITEMAPS - len(waiting) + 1])
