"""Floods of new pages that share nothing with a site's templates. They are held back until someone accepts them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple

from knugi.audit.spelling import site_of
from knugi.extract.link_list import FILES, LINK, SCRIPT, Link
from knugi.hosts.polite import PoliteFetcher
from knugi.links.lookup import read_links
from knugi.messages import Message, Refusal
from knugi.models import Product, RepeatedText
from knugi.models.links import PageLinks
from knugi.models.spot_checks import IntruderSign, TamperingState
from knugi.net.urls import is_front_page, origin_of, target_of
from knugi.tampering import thresholds
from knugi.tampering.googlebot import FRONT, REFUSED
from knugi.tampering.signs import FLOOD, Sign, accepted_marks, clear, quoted, report
from knugi.tampering.titles import parts_of
from knugi.tampering.views import Asker, OwnDomains, View, domain_of

# As the place of a sign: the product's kept source.
SOURCE = "source"
# The largest folders are judged one by one, and an origin's others together.
_MOST_FOLDERS = 5
_OTHERS = "/**"
# The site's templates are known by so many of its pages.
_TEMPLATE_PAGES = 10


def folder_of(url: str) -> str:
    """The first folder or, at the top of a site, the form of the address, such as /*.html or /*?p."""
    path, mark, query = target_of(url).partition("?")
    first, slash, rest = path[1:].partition("/")
    ending = "".join(re.findall(r"\.\w{2,5}$", first))
    return origin_of(url) + (f"/{first}/" if rest else f"/*{ending}{slash}{mark}{query.partition('=')[0][:20]}")


def held_test(product: Product) -> Callable[[str], bool]:
    """Tells whether a new address belongs to a flood that nobody has accepted."""
    held, folders = _held_folders(product), cache(lambda: _folders_of(product))

    def is_held(url: str) -> bool:
        return folder_of(url) in held or (origin_of(url) + _OTHERS in held and folder_of(url) not in folders())

    return is_held if held else lambda url: False


def without_floods(
    product: Product, fetcher: PoliteFetcher, urls: Collection[str], place: str, *, is_whole: bool = True
) -> list[str]:
    """The new addresses that may be watched. Each large folder of them costs a few requests.

    `place` is the sitemap that lists them. Only when its reading `is_whole` can a flood be over.
    """
    is_held = held_test(product)
    held = {url for url in urls if is_held(url)}
    if len(held) < thresholds.FLOOD_PAGES and is_whole:
        held = set()
    floods = _FloodFinder(product, fetcher).floods([url for url in urls if url not in held])
    held.update(url for flood in floods for url in flood.urls)
    if held:
        evidence = Message(
            "A sitemap has gained %(count)s pages that share nothing with the site, such as “%(url)s”. "
            "They are not watched.",
            count=f"{len(held):,}",
            url=quoted(min(held)),
        )
        marks = [flood.folder for flood in floods] or sorted(_held_folders(product))
        report(product, Sign(FLOOD, place, evidence, [url for flood in floods for url in flood.leads_to], marks))
    elif is_whole:
        clear(product, FLOOD, place)
    return [url for url in urls if url not in held]


def _held_folders(product: Product) -> set[str]:
    signs = IntruderSign.objects.lasting().unaccepted().filter(product=product, kind=FLOOD)
    return {folder for folders in signs.values_list("marks", flat=True) for folder in folders}


def _folders_of(product: Product) -> set[str]:
    return set(map(folder_of, product.pages.current().values_list("url", flat=True).iterator()))


class _Flood(NamedTuple):
    folder: str
    urls: list[str]
    leads_to: list[str]


class _FloodFinder:
    def __init__(self, product: Product, fetcher: PoliteFetcher) -> None:
        self._product, self._fetcher = product, fetcher

    def floods(self, urls: list[str]) -> list[_Flood]:
        if len(urls) < thresholds.FLOOD_PAGES or not self._product.schedule.spot_checks or not self._stored:
            return []
        accepted = accepted_marks(self._product, FLOOD)
        return [
            _Flood(folder, pages, leads_to)
            for folder, pages in self._by_folder(urls).items()
            if len(pages) >= thresholds.FLOOD_PAGES and folder not in accepted
            if (leads_to := self._sample(pages)) is not None
        ]

    @cached_property
    def _state(self) -> TamperingState:
        return TamperingState.of(self._product)

    def _by_folder(self, urls: list[str]) -> dict[str, list[str]]:
        """A few new pages in a folder that the site has are never part of a flood."""
        found: defaultdict[str, list[str]] = defaultdict(list)
        for url in urls:
            found[folder_of(url)].append(url)
        known, folders = _folders_of(self._product), defaultdict(list)
        for place, (folder, pages) in enumerate(sorted(found.items(), key=lambda each: -len(each[1]))):
            is_large = len(pages) >= thresholds.FLOOD_PAGES
            if is_large and place < _MOST_FOLDERS:
                folders[folder] = pages
            elif is_large or folder not in known:
                folders[origin_of(folder) + _OTHERS] += pages
        return folders

    def _sample(self, pages: list[str]) -> list[str] | None:
        """The outside addresses that a flood leads to, or None if the pages are no flood."""
        if not self._may_be_own(pages[0]):
            return pages[:1]
        size = 2 * thresholds.STRANGE_PAGES - 1
        strange: list[View] = []
        for tried in range(size):
            if size - tried < thresholds.STRANGE_PAGES - len(strange):
                return None
            with suppress(Refusal):  # the host is down or paused, or the page is too complex
                view = self._view(pages[(2 * tried + 1) * len(pages) // (2 * size)])
                if (view.targets or view.is_page) and not self._shares_a_template(view):
                    strange.append(view)
            if len(strange) == thresholds.STRANGE_PAGES:
                urls = [url for view in strange for url in (*view.targets, *self._own_domains.outside(view.links))]
                return [url for url in urls if site_of(url) not in self._linked_sites]
        return None

    def _may_be_own(self, url: str) -> bool:
        """An outside host is asked for nothing unless the site points at it, or it has the site's name."""
        name = domain_of(url).partition(".")[0]
        is_namesake = not name.isdigit() and name == domain_of(self._front).partition(".")[0]
        if self._own_domains.has(url) or is_namesake or site_of(url) in self._linked_sites:
            return True
        return self._product.pages.current().filter(url__startswith=f"{origin_of(url)}/").exists()

    def _view(self, url: str) -> View:
        """Doorway pages may exist for Googlebot alone."""
        asker = Asker(self._product, self._fetcher, url)
        view = asker.from_search()
        lets_googlebot_in = REFUSED not in self._state.googlebot.get(FRONT, [REFUSED])
        is_missing = view.is_gone or (view.is_page and is_front_page(view.fetch.final_url, self._product.address))
        may_ask = self._product.schedule.ask_as_googlebot and not self._state.googlebot_kept_out_at
        return asker.as_googlebot() if is_missing and may_ask and lets_googlebot_in else view

    def _shares_a_template(self, view: View) -> bool:
        """With the pages as they were crawled or, after a redesign, with the front page as it is now."""
        if not view.is_page or not view.reading.text:
            return False
        pieces = view.reading.text.amounts().keys() & self._repeated
        names = {part for part in parts_of(view.title) if "." not in part}
        if len(pieces) >= thresholds.SHARED_PARTS or names & self._names or self._shares_links(view, self._stored):
            return True
        front = self._front_now
        return not (front and front.is_page) or self._shares_links(view, front.links)

    def _shares_links(self, view: View, template: Iterable[Link]) -> bool:
        """Any page may link to a front page, or load a well-known script."""
        own = {(link.kind, link.url.partition("?")[0]) for link in view.links}
        shared = own & {(link.kind, link.url.partition("?")[0]) for link in template}
        links = [url for kind, url in shared if kind == LINK and not is_front_page(url, self._product.address)]
        files = [url for kind, url in shared if kind in FILES and (kind != SCRIPT or self._own_domains.has(url))]
        return bool(files) or len(links) >= thresholds.SHARED_PARTS

    @cached_property
    def _rows(self) -> list[PageLinks]:
        rows = self._product.page_links.filter(page__retired=False).select_related("page")
        return [*rows.order_by("page")[:_TEMPLATE_PAGES], *rows.order_by("-page")[:_TEMPLATE_PAGES]]

    @cached_property
    def _stored(self) -> list[Link]:
        return [link for links in read_links(self._product.pk, self._rows) for link in links]

    @cached_property
    def _linked_sites(self) -> set[str]:
        intruders = IntruderSign.objects.filter(product=self._product).sites()
        return {site_of(link.url) for link in self._stored} - intruders

    @cached_property
    def _names(self) -> set[str]:
        """The parts that titles share, such as the site's name."""
        titles = [set(parts_of(page.title)) for page in {row.page for row in self._rows}]
        return {part for parts in titles for part in parts if sum(part in each for each in titles) > 1}

    @cached_property
    def _repeated(self) -> frozenset[int]:
        row = RepeatedText.objects.filter(product=self._product).first()
        return row.as_sets().in_a_group if row else frozenset()

    @cached_property
    def _front(self) -> str:
        return self._product.address or f"{origin_of(self._rows[0].page.url)}/"

    @cached_property
    def _own_domains(self) -> OwnDomains:
        return OwnDomains(self._product, self._front)

    @cached_property
    def _front_now(self) -> View | None:
        try:
            return Asker(self._product, self._fetcher, self._front).directly()
        except Refusal:
            return None
