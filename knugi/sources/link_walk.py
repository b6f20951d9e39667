"""Finding a site's pages by following its own links, nearest first."""

import time
from collections import Counter, deque
from urllib.parse import parse_qsl

from knugi.extract.headers import is_html
from knugi.extract.links import links_to_follow
from knugi.hosts.polite import PoliteFetcher
from knugi.messages import Message, Refusal
from knugi.net.fetch import Fetch
from knugi.net.urls import names_a_file, normalise, origin_of
from knugi.sources.collector import UrlCollector
from knugi.sources.found_urls import Found

MAX_READ = 1000
MAX_FOUND = 10_000
MAX_MINUTES = 30
# A pass waits for a routine reading. It looks only near the front page, which is where new pages are announced.
ROUTINE_READ = 100
ROUTINE_MINUTES = 2


class LinkWalk:
    """A broken page is listed too, since the site links to it. One that redirects gives way to its target."""

    def __init__(self, collector: UrlCollector, fetcher: PoliteFetcher, start: Fetch, *, ignore_robots: bool) -> None:
        self._collector = collector
        self._fetcher = fetcher
        self._start = start
        self._ignore_robots = ignore_robots
        self._site = _host_and_port(start.final_url)
        self._seen = {start.url}
        self._waiting: deque[str] = deque()
        # Of the addresses with a query, by what comes before it: how many were found, and those that gave a file.
        self._scripts: Counter[str] = Counter()
        self._file_scripts: set[str] = set()

    def run(self) -> None:
        pages, minutes = (ROUTINE_READ, ROUTINE_MINUTES) if self._collector.routine else (MAX_READ, MAX_MINUTES)
        end, read = time.monotonic() + 60 * minutes, 1
        self._visit(self._start)
        while self._waiting and read < pages and time.monotonic() < end and not self._collector.out_of_time():
            try:
                fetch = self._fetcher.get_page(self._waiting[0])
            except Refusal as refusal:  # the host has asked for a pause, or is down
                self._collector.note(refusal.message)
                break
            self._waiting.popleft()
            self._visit(fetch)
            read += 1
            self._collector.work.progress(len(self._collector.found_urls))
        for url in self._waiting:
            self._take_unseen(url)
        if self._waiting or len(self._seen) >= MAX_FOUND:
            self._collector.note(
                Message(
                    "Links were followed on %(read)s pages, and the site may have more. "
                    "The limits are %(pages)s pages read, %(urls)s URLs found and %(minutes)s minutes.",
                    read=read,
                    pages=f"{pages:,}",
                    urls=f"{MAX_FOUND:,}",
                    minutes=minutes,
                )
            )

    def _visit(self, fetch: Fetch) -> None:
        if fetch.outcome == "robots_blocked":
            return
        if not fetch.ok:
            self._take_unseen(fetch.url)
        elif not is_html(fetch.headers, fetch.body):
            self._file_scripts.add(fetch.url.partition("?")[0])
        elif self._is_own(fetch.final_url):
            self._seen.add(fetch.final_url)
            self._collector.take(Found(fetch.final_url))
            for link in links_to_follow(fetch.final_url, fetch.headers, fetch.body):
                self._offer(link)

    def _take_unseen(self, url: str) -> None:
        """One that was not read, or that failed, counts as a page unless it looks like `fetch.php?media=logo.png`."""
        script, _, query = url.partition("?")
        names_one = any(names_a_file(f"{origin_of(url)}/{value}") for _, value in parse_qsl(query))
        if not (names_one or (query and script in self._file_scripts)):
            self._collector.take(Found(url))

    def _offer(self, link: str) -> None:
        try:
            url = normalise(link)
        except Refusal:
            return
        if url in self._seen or len(self._seen) >= MAX_FOUND or not self._is_own(url) or names_a_file(url):
            return
        self._seen.add(url)
        # A page that is merely not included is still read: it may link to those that are.
        if self._collector.patterns.excludes(url):
            self._collector.take(Found(url))
        elif self._robots_allow(url):
            script, _, query = url.partition("?")
            self._scripts[script] += bool(query)
            # One answer of a script that has several addresses shows whether it sends pages, so that is read at once.
            is_probe = query and self._scripts[script] == 2
            (self._waiting.appendleft if is_probe else self._waiting.append)(url)

    def _is_own(self, url: str) -> bool:
        return _host_and_port(url) == self._site and self._collector.in_folder(url)

    def _robots_allow(self, url: str) -> bool:
        return self._ignore_robots or self._fetcher.robots_of(origin_of(self._start.final_url)).allows(url)


def _host_and_port(url: str) -> str:
    return origin_of(url).partition("://")[2]
