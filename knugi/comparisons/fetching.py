"""Asking production or staging for pages, one lease at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from knugi.audit import Observation
from knugi.child_process import ProcessDied
from knugi.crawl.page_fetcher import PageObserver, observation_of
from knugi.hosts.pacing import Pace
from knugi.hosts.polite import PoliteFetcher
from knugi.hosts.reading import reader
from knugi.models import Host, Product
from knugi.net.fetch import Fetch
from knugi.net.robots import Robots
from knugi.tasks.work import Work


class SiteFetcher(PoliteFetcher):
    """`amend` is as for `PageObserver.observe`."""

    def __init__(self, work: Work, product: Product, amend: Callable[[Fetch], None] | None = None) -> None:
        super().__init__(work.heartbeat, product, work.sleep)
        self.product = product
        self._work = work
        self._pace = Pace(product.schedule.interval_seconds, sleep=work.sleep)
        self._amend = amend
        self._observer = PageObserver(product, self._polite, reader)

    def prepare(self, urls: list[str]) -> None:
        """With production's addresses of the pages to come."""
        self._observer.renderer.prepare(urls)

    def observe(self, url: str, twin_of: str = "") -> Observation:
        """With the product's retries."""
        robots, earlier = self.robots_of(url), count()

        def attempt() -> Observation:
            seen = self._once(url, twin_of, robots, is_retry=next(earlier) > 0)
            return attempt() if seen.stale else seen  # a retry opens a new connection, and so is never stale

        return self.retried(attempt)

    def _once(self, url: str, twin_of: str, robots: Robots, *, is_retry: bool) -> Observation:
        with self._lease(url) as host:
            try:
                return self._observer.observe(host, url, robots, is_retry=is_retry, twin_of=twin_of, amend=self._amend)
            except ProcessDied:
                return observation_of(Fetch(url, "error", cause="crashed"))

    @contextmanager
    def _lease(self, url: str) -> Iterator[Host]:
        self._work.progress()
        self._pace.let_crawl_go_first(url)
        with super()._lease(url) as host:
            yield host
