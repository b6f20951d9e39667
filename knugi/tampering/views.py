"""Asking for a page as a visitor from search, a plain visitor or Googlebot, without following anyone off the site."""

import re
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from knugi.audit.spelling import site_of
from knugi.extract.link_list import LINK, Link
from knugi.extract.reading import Reading
from knugi.hosts.polite import PoliteFetcher
from knugi.hosts.reading import read_with, reading_of
from knugi.messages import Refusal
from knugi.models import Product
from knugi.net.fetch import Fetch
from knugi.net.identity import GOOGLEBOT_USER_AGENT, MOBILE_GOOGLEBOT_USER_AGENT, MOBILE_USER_AGENT
from knugi.net.urls import host_of, normalise

if TYPE_CHECKING:
    from knugi.tampering.markup import Markup

# All that a browser tells a site of the search that led to it.
SEARCH_REFERER = "https://www.google.com/"
# Such as example.com or example.co.jp, at the end of a host's name.
_DOMAIN = re.compile(r"[^.]+\.(?:(?:com?|net?|org?|ac|ad|edu?|gov?|gr|lg)\.[a-z]{2}|[a-z][a-z0-9-]*)$")


def domain_of(url: str) -> str:
    """What the hosts of one owner have in common. An IP address stands for itself."""
    host = host_of(url).rstrip(".")
    return found[0] if (found := _DOMAIN.search(host)) else host


class OwnDomains:
    """The domains that are a site's own: those of one of its addresses, of the product's, and of its link hosts."""

    def __init__(self, product: Product, url: str) -> None:
        named = [url, product.address, *(f"http://{host}/" for host in product.link_hosts)]
        self._domains = {domain_of(each) for each in named if each}

    def has(self, url: str) -> bool:
        return domain_of(url) in self._domains

    def outside(self, links: Iterable[Link]) -> list[str]:
        """The addresses of those that a visitor would follow to another site, and that pass ranking on."""
        return [link.url for link in links if link.kind == LINK and not link.nofollow and not self.has(link.url)]


class View:
    """What one kind of visitor got. Whatever looks into the page may raise `TooComplex`."""

    def __init__(self, fetch: Fetch, own_domains: OwnDomains) -> None:
        self.fetch, self.own_domains = fetch, own_domains

    @property
    def is_page(self) -> bool:
        return self.fetch.ok and bool(self.reading.text)

    @property
    def is_gone(self) -> bool:
        return self.fetch.final_status in (404, 410) and not self.fetch.challenge

    @cached_property
    def reading(self) -> Reading:
        return reading_of(self.fetch)

    @cached_property
    def markup(self) -> "Markup":
        from knugi.tampering.markup import markup_of  # the parser is slow to load

        return read_with(self.fetch, markup_of, self.fetch)

    def hidden_links(self, sites: Container[str]) -> list[str]:
        """The links to these outside sites that the HTML alone shows to be hidden."""
        from knugi.tampering.markup import hidden_links

        urls = self._links_to(sites)
        return read_with(self.fetch, hidden_links, self.fetch, urls) if urls else []

    def unopenable_links(self, unseen_sites: Container[str]) -> dict[str, bool]:
        """The links to sites that the browser does not show and nothing opens, each with whether it is disguised."""
        from knugi.tampering.markup import unopenable_links

        urls = self._links_to(unseen_sites)
        return read_with(self.fetch, unopenable_links, self.fetch, urls) if urls else {}

    def _links_to(self, sites: Container[str]) -> set[str]:
        return {url for url in self.outside_links if site_of(url) in sites}

    @property
    def title(self) -> str:
        return self.reading.facts["title"] if self.is_page else ""

    @cached_property
    def links(self) -> list[Link]:
        return self.reading.links.unpack() if self.is_page else []

    @property
    def outside_links(self) -> list[str]:
        return [url for url in self.markup.links if not self.own_domains.has(url)]

    @property
    def outside_urls(self) -> list[str]:
        """All that passes ranking on to another site: links, and a canonical."""
        if not self.is_page:
            return []
        return [*self.outside_links, *self._outside([self.reading.facts["canonical"]])]

    @cached_property
    def targets(self) -> list[str]:
        """The outside addresses to which a redirect, a refresh or a script sends the visitor."""
        if not self.is_page:
            return self._outside([self.fetch.final_url])
        return self._outside([self.reading.facts["refresh"], *self.markup.redirects])

    @property
    def search_targets(self) -> list[str]:
        """The targets of a script that itself tests for a search engine."""
        return self._outside(self.markup.search_redirects) if self.is_page else []

    def targets_beyond(self, sites: Container[str]) -> list[str]:
        return [url for url in self.targets if site_of(url) not in sites]

    def _outside(self, urls: Iterable[str]) -> list[str]:
        addresses = []
        for url in urls:
            with suppress(Refusal):
                addresses.append(normalise(url))
        return [url for url in addresses if not self.own_domains.has(url)]


class Asker:
    """Asks for one address. A product with a User-Agent of its own keeps it, since a firewall may know that one."""

    def __init__(self, product: Product, fetcher: PoliteFetcher, url: str, *, on_phone: bool = False) -> None:
        self.url, self.own_domains, self.fetcher = url, OwnDomains(product, url), fetcher
        own = product.identity().user_agent
        self._agent = MOBILE_USER_AGENT if on_phone and not product.user_agent else own
        self.is_own_agent = self._agent == own

    def from_search(self) -> View:
        return self._ask({"User-Agent": self._agent, "Referer": SEARCH_REFERER})

    def directly(self) -> View:
        return self._ask({"User-Agent": self._agent})

    def as_googlebot(self) -> View:
        agent = MOBILE_GOOGLEBOT_USER_AGENT if "Mobile" in self._agent else GOOGLEBOT_USER_AGENT
        return self._ask({"User-Agent": agent}, may_pause=False)

    def _ask(self, headers: dict[str, str], *, may_pause: bool = True) -> View:
        return View(self.fetcher.get_as(self.url, headers, self.own_domains.has, may_pause=may_pause), self.own_domains)
