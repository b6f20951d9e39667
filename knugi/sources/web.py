"""Reading a web address, which may be that of a document or of a whole site."""

from knugi.extract.headers import is_html
from knugi.hosts.polite import PoliteFetcher, unfetched
from knugi.messages import Message, Refusal
from knugi.net.fetch import Fetch
from knugi.net.urls import bare_host_of, origin_of, readable, target_of
from knugi.sources.addresses import folder_of, names_document
from knugi.sources.collector import TooMany, UrlCollector
from knugi.sources.formats import WebPage
from knugi.sources.found_urls import Found
from knugi.sources.sitemaps import Sitemaps


class WebSource:
    """`follow_links` is True for always, False for never, and None for a site that has no sitemap."""

    def __init__(self, collector: UrlCollector, fetcher: PoliteFetcher, *, follow_links: bool | None) -> None:
        self.sitemaps = Sitemaps(collector, fetcher)
        self._collector = collector
        self._fetcher = fetcher
        self._follow_links = follow_links

    def read(self, url: str, children: list[str], column: str) -> None:
        home = f"{origin_of(url)}/"
        if url in (home, f"{home}robots.txt"):
            self._read_site(home, children)
            return
        fetch = self.sitemaps.fetch(url)
        try:
            self.sitemaps.take(fetch, children, column)
        except WebPage:
            # A sitemap's address that shows a page, or that leads to a log-in elsewhere, is a fault and not a site.
            if names_document(url) or bare_host_of(fetch.final_url) != bare_host_of(url):
                raise
            lacks_slash = fetch.final_url.endswith(f"{target_of(url)}/")
            self._collector.folder = folder_of(fetch.final_url if lacks_slash else url)
            self._read_site(fetch.final_url, children)
        else:
            if self._follow_links:
                self._follow(self._front_page(home))

    def _read_site(self, url: str, children: list[str]) -> None:
        self._discover(origin_of(url))
        if self._has_enough():
            return
        try:
            front = self._front_page(url)
        except Refusal as refusal:
            if not self._collector.found_urls:
                raise
            self._collector.note(refusal.message)
            return
        if origin_of(front.final_url) != origin_of(url):
            self._discover(origin_of(front.final_url))
            if self._has_enough():
                return
        if not is_html(front.headers, front.body):
            self.sitemaps.take(front, children)
        elif self._follow_links is False:
            raise Refusal("No sitemap of %(url)s lists a page any more.", url=readable(url))
        else:
            if not self._follow_links:
                self._collector.note(Message("No sitemap gave a page, so the site's links are followed."))
            self._follow(front)

    def _has_enough(self) -> bool:
        return bool(self._collector.found_urls) and not self._follow_links

    def _discover(self, origin: str) -> None:
        """The sitemaps that robots.txt names or, failing those, one in the usual place."""
        named = []
        try:
            named = self._fetcher.sitemaps_of(origin)
        except Refusal as refusal:
            self._collector.fail(refusal.message)
        self.sitemaps.read(named)
        for folder in dict.fromkeys([self._collector.folder, "/"]):
            if not self._collector.found_urls and (url := f"{origin}{folder}sitemap.xml") not in self.sitemaps.seen:
                self._guess(url)

    def _guess(self, url: str) -> None:
        """Its absence is no failure, even where the site answers every address with a page."""
        fetch, mentions = self.sitemaps.fetch(url), self._collector.mentions
        children: list[str] = []
        try:
            self.sitemaps.take(fetch, children)
        except TooMany:
            raise
        except Refusal as refusal:
            if fetch.cause or fetch.challenge or fetch.transient or children or self._collector.mentions > mentions:
                self._collector.fail(refusal.message)
        self.sitemaps.read(children)

    def _front_page(self, url: str) -> Fetch:
        if not (fetch := self._fetcher.get_page(url)).ok:
            raise unfetched(fetch)
        return fetch

    def _follow(self, front: Fetch) -> None:
        """Crawls follow the links. They begin at this page."""
        outcome = self._collector.outcome
        # A session id would make it another page at each reading.
        is_same_page = front.final_url.startswith((f"{front.url}?", f"{front.url};"))
        outcome.start_page, outcome.folder = front.url if is_same_page else front.final_url, self._collector.folder
        self._collector.take(Found(outcome.start_page))
