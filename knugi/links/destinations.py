"""The page that a link reaches: also by a redirect, by another spelling, or with a query added."""

from collections.abc import Collection, Iterable
from functools import cached_property

from knugi.audit.spelling import site_of
from knugi.db.bulk import batched
from knugi.extract.link_list import LINK
from knugi.links.graph import Target
from knugi.links.site import Site, UrlIndex
from knugi.net.url_variants import loosely, path_hash, spellings, variants


class Destinations:
    def __init__(self, site: Site) -> None:
        self._site = site

    @cached_property
    def _redirects(self) -> dict[int | None, tuple[str, str]]:
        """By the id of each page that redirects, its address and the one that it leads to."""
        pages = self._site.product.pages.current().filter(verdict="redirect")
        return {pk: (url, to or url) for pk, url, to in pages.values_list("pk", "url", "memory__redirect")}

    def of(self, targets: Iterable[Target]) -> dict[Target, int]:
        reached, indirect = {}, {}
        for target in targets:
            if target.kind != LINK or target.is_outside:
                continue
            if target.page and target.page not in self._redirects:
                reached[target] = target.page
            elif target.page:
                indirect[target] = self._redirects[target.page][1]
            elif not ((answer := target.known.answer) and answer.fault):
                indirect[target] = (answer and answer.leads_to) or target.url
        if not indirect:
            return reached
        led_to = self._site.page_ids({url for target, url in indirect.items() if url != target.url})
        alike = self._all_pages if self._site.has_read_list else self._pages_like(indirect.values())
        for target, url in indirect.items():
            bare, mark, _ = (loose := loosely(url)).partition("?")
            if page := led_to.get(url) or alike.get(loose) or (mark and alike.get(bare)) or target.page:
                reached[target] = page
        return reached

    @cached_property
    def _all_pages(self) -> UrlIndex:
        return self._by_loose_address(
            self._site.product.pages.current().order_by("pk").values_list("pk", "url").iterator()
        )

    def _pages_like(self, urls: Iterable[str]) -> UrlIndex:
        own = {each for url in urls if site_of(url) in self._site.own_sites for each in (url, url.partition("?")[0])}
        ids = self._site.page_ids({spelled for url in own for spelled in spellings(url, self._site.origins)})
        return self._by_loose_address(sorted((pk, url) for url, pk in ids.items()))

    def _by_loose_address(self, pages: Iterable[tuple[int, str]]) -> UrlIndex:
        return UrlIndex((pk, loosely(url)) for pk, url in pages if pk not in self._redirects)

    def addresses_of(self, urls: Collection[str]) -> set[str]:
        """All by which a link may reach the pages at these."""
        paths = set(map(path_hash, urls))
        found = {url for url, to in self._redirects.values() if path_hash(to) in paths}
        for some in batched(paths):
            found.update(self._site.product.link_targets.filter(destination__in=some).values_list("url", flat=True))
        return found.union(*map(variants, urls))
