"""A spot check's look at the front page and a few others, as a visitor from search and as Googlebot."""

from collections.abc import Iterator

from django.utils import timezone

from knugi.audit.spelling import site_of
from knugi.db.locking import exclusive
from knugi.hosts.polite import PoliteFetcher
from knugi.hosts.reading import TooComplex
from knugi.messages import Message
from knugi.models import Page, Run
from knugi.models.spot_checks import IntruderSign, TamperingState
from knugi.net.urls import origin_of
from knugi.tampering import signs
from knugi.tampering.googlebot import GooglebotCheck
from knugi.tampering.hidden_links import MOST_KNOWN_SITES, HiddenLinks
from knugi.tampering.signs import MOST_PLACES, SEARCH, TITLES, Sign, lasting_signs, latest, path_of, quoted
from knugi.tampering.titles import check_for_strange_titles, is_taken_over, is_unrelated, words_of
from knugi.tampering.views import Asker, View
from knugi.timing.shares import HOUR

# So many of the pages that have gained outside links are read in one check.
_GAINING_PAGES = 2
_MOST_SCRIPTS = 500
_ON_PAGES = (SEARCH, signs.LINKS, TITLES, signs.CLOAKING)
_STATE = (
    *("last_links", "linked_sites", "redirect_sites", "to_read", "to_open", "scripts", "with_new_scripts"),
    *("googlebot", "googlebot_kept_out_at"),
)


def front_page_of(run: Run) -> str:
    """The front page's address, whether or not it is a page of the product."""
    origin, address = run.options["origin"], run.product.address
    return address if address and origin_of(address) == origin else f"{origin}/"


def sent_away_sign(kind: str, page: str, targets: list[str]) -> Sign:
    evidence = Message(
        "The page %(page)s sends visitors from search to “%(url)s”.", page=path_of(page), url=quoted(targets[0])
    )
    return Sign(kind, page, evidence, targets)


def check_visitors(run: Run, fetcher: PoliteFetcher) -> None:
    """If the budget runs out, what was seen counts."""
    check_for_strange_titles(run)
    check = _Check(run, fetcher)
    try:
        for url in check.pages():
            try:
                check.look_at(url)
            except TooComplex:
                check.state.to_read.pop(url, None)
    finally:
        with exclusive():
            check.state.store(*_STATE)


class _Check:
    def __init__(self, run: Run, fetcher: PoliteFetcher) -> None:
        self._run, self._product, self._fetcher = run, run.product, fetcher
        self._front = front_page_of(run)
        self._hour = int(timezone.now().timestamp() // HOUR)
        self._seen: set[str] = set()
        self.state = TamperingState.of(run.product)
        self._links = HiddenLinks(run.product, self.state)
        self._links.look_through_gains()
        self._googlebot = GooglebotCheck(run, self.state, self._links.known)

    def pages(self) -> Iterator[str]:
        """The front page, those that show a break or have gained links, and failing those one of the sample."""
        yield self._front
        while url := next((url for url in self._broken() if url not in self._seen), None):
            yield url
        for _ in range(_GAINING_PAGES):
            known = self._links.known
            waiting = {url: len(set(sites) - known) for url, sites in self.state.to_read.items()}
            if gaining := [url for url in waiting if waiting[url] and url not in self._seen]:
                yield max(gaining, key=waiting.__getitem__)
        if len(self._seen) == 1:
            sample = Page.objects.filter(pk__in=self._run.results.values("page"), verdict="indexable")
            if urls := list(sample.exclude(url=self._front).order_by("group", "pk").values_list("url", flat=True)):
                yield urls[self._hour % len(urls)]

    def _broken(self) -> list[str]:
        """One page for each break, and the next once that is sound. What was accepted is looked at once a day."""
        rows = IntruderSign.objects.lasting().filter(product=self._product, kind__in=_ON_PAGES)
        rows = rows.unaccepted() if self._hour % 24 else rows
        unseen = [next(iter(sign.places)) for sign in rows if self._seen.isdisjoint(sign.places)]
        return unseen + self._googlebot.broken_pages()

    def look_at(self, url: str) -> None:
        self._seen.add(url)
        page = self._product.pages.filter(url=url).first()
        # Some intruders send only phones away. Gained links are looked for as the crawl saw them.
        on_phone = url == self._front and url not in self.state.to_read and not self._shows(url, signs.LINKS, TITLES)
        asker = Asker(self._product, self._fetcher, url, on_phone=on_phone)
        view = asker.from_search()
        if not (view.is_page or view.targets or asker.is_own_agent):
            asker = Asker(self._product, self._fetcher, url)
            view = asker.from_search()
        if view.is_gone:
            self._forget(url)
        elif view.is_page or view.targets:
            if view.is_page:
                self._note_scripts(url, view)
            plain = self._compare_with_direct(asker, view, page)
            if plain.is_page:
                self._links.judge(url, plain)
                self._look_for_mended_title(url, plain, page)
                self._googlebot.check(asker, plain, page, is_front=url == self._front)
        if not view.fetch.is_inconclusive:
            self.state.to_read.pop(url, None)

    def _shows(self, url: str, *kinds: str) -> bool:
        return any(url in sign.places for sign in lasting_signs(self._product).filter(kind__in=kinds))

    def _forget(self, url: str) -> None:
        self._googlebot.forget_page(url)
        for kind in _ON_PAGES:
            signs.clear(self._product, kind, url)

    def _compare_with_direct(self, asker: Asker, view: View, page: Page | None) -> View:
        """Returns what a visitor without a Referer gets, which is asked for only when `view` is suspect."""
        sign, plain = None, view
        is_retitled = page and page.title and is_taken_over(view.title, page.title, "")
        if is_retitled or view.search_targets or view.targets_beyond(self._ordinary_redirects()):
            plain = asker.directly()
            if not (plain.is_page or plain.targets):  # nothing to compare with
                return plain
            sign = self._difference(asker.url, view, plain)
        sign = signs.confirmed(
            self._run,
            sign,
            lambda: self._difference(asker.url, asker.from_search(), asker.directly()),
            self._fetcher.sleep,
        )
        signs.conclude(self._product, SEARCH, asker.url, sign)
        return plain

    def _difference(self, url: str, view: View, plain: View) -> Sign | None:
        """A site to which everyone may be sent, as for a region or an A/B test, is remembered as ordinary."""
        self.state.redirect_sites = latest(self.state.redirect_sites, map(site_of, plain.targets), MOST_KNOWN_SITES)
        if targets := view.search_targets or view.targets_beyond(self._ordinary_redirects()):
            return sent_away_sign(SEARCH, url, targets)
        if plain.is_page and is_taken_over(view.title, plain.title, words_of(plain)):
            values = {"page": path_of(url), "title": quoted(view.title)}
            evidence = Message("The page %(page)s shows visitors from search alone the title “%(title)s”.", **values)
            return Sign(SEARCH, url, evidence, marks=[view.title])
        return None

    def _ordinary_redirects(self) -> set[str]:
        return set(self.state.redirect_sites) - self._links.intruders

    def _look_for_mended_title(self, url: str, view: View, page: Page | None) -> None:
        title = page.title if page and page.memory.get("view") == "rendered" else view.title
        for sign in lasting_signs(self._product).filter(kind=TITLES):
            if url in sign.places:
                is_there = is_unrelated(title, sign.places[url], words_of(view))
                again = Sign(TITLES, url, Message.load(sign.evidence), marks=sign.marks) if is_there else None
                signs.conclude(self._product, TITLES, url, again)

    def _note_scripts(self, url: str, view: View) -> None:
        """Only the browser can tell what a new one does."""
        state, hashes = self.state, view.markup.script_hashes
        if state.scripts and not set(hashes) <= set(state.scripts):
            state.with_new_scripts = latest(state.with_new_scripts, [url], MOST_PLACES)
        state.scripts = latest(state.scripts, hashes or [""], _MOST_SCRIPTS)
