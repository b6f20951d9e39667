"""Links to outside sites that pages have gained, and that a visitor can neither see nor open."""

from collections import Counter

from django.db.models import Max

from knugi.audit.spelling import site_of
from knugi.links.lookup import read_links
from knugi.links.storing import gained_at
from knugi.messages import Message
from knugi.models import Product
from knugi.models.links import PageLinks
from knugi.models.spot_checks import IntruderSign, TamperingState
from knugi.tampering.signs import LINKS, MOST_PLACES, Sign, conclude, lasting_signs, latest, path_of, quoted
from knugi.tampering.views import OwnDomains, View

# Of the pages whose links have changed since the last check, so many are looked through, and so many may wait.
_LATEST_PAGES = 500
_MOST_WAITING = 50
MOST_KNOWN_SITES = 2000


def links_sign(kind: str, page: str, urls: list[str]) -> Sign:
    evidence = Message(
        "The page %(page)s has gained hidden links to outside sites (%(count)s), such as “%(url)s”.",
        page=path_of(page),
        count=len(set(urls)),
        url=quoted(urls[0]),
    )
    return Sign(kind, page, evidence, urls)


class HiddenLinks:
    """Crawls note which links a page has gained. Only a page with a new outside site has to be read again."""

    def __init__(self, product: Product, state: TamperingState) -> None:
        self._product, self._state = product, state
        self.intruders = IntruderSign.objects.filter(product=product).sites()

    @property
    def known(self) -> set[str]:
        return set(self._state.linked_sites) - self.intruders

    def look_through_gains(self) -> None:
        state, known = self._state, self.known
        changed = self._product.page_links.filter(pk__gt=state.last_links)
        state.last_links = changed.aggregate(pk=Max("pk"))["pk"] or state.last_links
        gaining = changed.filter(pk__lte=state.last_links, page__retired=False).exclude(gained=b"")
        rows = list(gaining.select_related("page").order_by("-pk")[:_LATEST_PAGES])
        gains = dict(state.to_read)
        for row, links in zip(rows, read_links(self._product.pk, rows), strict=True):
            outside = OwnDomains(self._product, row.page.url).outside(links)
            new = {url for url in outside if gained_at(bytes(row.gained), url, row.changed_at)}
            gains[row.page.url] = sorted({*map(site_of, new)} - {site_of(url) for url in outside if url not in new})
        # A few pages are enough for a site that a whole template has gained.
        pages_with: Counter[str] = Counter()
        for sign in lasting_signs(self._product):
            pages_with.update(dict.fromkeys(sign.sites, len(sign.places)) if sign.kind.endswith(LINKS) else {})
        state.to_read = {}
        for url, sites in sorted(gains.items(), key=lambda each: (-len(each[1]), len(each[0]))):
            unknown = [site for site in sites if site not in known]
            if any(pages_with[site] < MOST_PLACES for site in unknown) and len(state.to_read) < _MOST_WAITING:
                state.to_read[url] = unknown
                pages_with.update(unknown)

    def judge(self, url: str, view: View) -> None:
        """What the HTML alone does not show to be hidden is left for the browser to look at."""
        state, linked = self._state, set(map(site_of, view.outside_links))
        gained = set(state.to_read.pop(url, ())) - self.known
        signs = [sign for sign in lasting_signs(self._product).filter(kind=LINKS) if url in sign.places]
        suspect = gained.union(*(sign.sites for sign in signs))
        if suspect and suspect.isdisjoint(linked):  # they change with each visit
            suspect = linked - self.known - self._had(url)
        hidden = view.hidden_links(suspect)
        sign = links_sign(LINKS, url, hidden) if hidden else None
        conclude(self._product, LINKS, url, sign)
        if not hidden and gained:
            state.to_open = dict([*state.to_open.items(), (url, sorted(gained | suspect))][-MOST_PLACES:])
        # A link that no crawl has seen yet must still be new when one does.
        unseen = set(map(site_of, hidden))
        shown = linked & (suspect | self._had(url)) - unseen
        waiting = {site for sites in state.to_read.values() for site in sites} - gained
        state.linked_sites = latest(state.linked_sites, sorted(shown - waiting), MOST_KNOWN_SITES)

    def _had(self, url: str) -> set[str]:
        """The sites that the page pointed at when it was last crawled, but for those that it had lately gained."""
        rows = list(PageLinks.objects.filter(page__product=self._product, page__url=url))
        return {
            site_of(link.url)
            for row, links in zip(rows, read_links(self._product.pk, rows), strict=True)
            for link in links
            if not gained_at(bytes(row.gained), link.url, row.changed_at)
        }
