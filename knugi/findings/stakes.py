"""What is at stake: the clicks from search of the pages that a cause has hit."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.db.models import Count, QuerySet, Sum

from knugi.audit.codes import About, Harm, codes_about, codes_where
from knugi.extract.link_list import hashes_in, url_hash
from knugi.messages import Message
from knugi.models import Finding, Page, SearchFigures, SearchPage
from knugi.models.links import PageLinks
from knugi.net.urls import is_front_page

_Kind = Finding.Kind
_OF_WHOLE_SITE = codes_where(lambda code: code.harm == Harm.SITE)
_OF_BROWSER = codes_about(About.VISIT)
# Figures that name no period are ranked as if they were of this many days.
_ASSUMED_DAYS = 28
# The values by which findings count together. The first is the id of their product.
_Key = tuple[Any, ...]


class Stake(NamedTuple):
    clicks: int
    figures: SearchFigures
    # The kind of the findings, and whether there is only one.
    kind: str = _Kind.PAGE
    is_single: bool = False

    @property
    def per_day(self) -> float:
        """By which the causes of products with unlike periods are ranked."""
        return self.clicks / (self.figures.days or _ASSUMED_DAYS)

    @property
    def share(self) -> str:
        """In per cent. Only all is 100."""
        percent = 100 * self.clicks / max(self.clicks, self.figures.clicks, 1)
        return "<1" if 0 < percent < 1 else ">99" if 99 < percent < 100 else str(round(percent))

    @property
    def brief(self) -> Message:
        """As in "4,200 clicks in 28 days, 31% of the site’s"."""
        return self._with_period(self._amount()) if self.figures.is_old else self._amount()

    @property
    def words(self) -> Message:
        """A sentence, which says so if the figures are old."""
        words = self._sentence()
        return self._with_period(words) if self.figures.is_old else words

    @property
    def dated_words(self) -> Message:
        """For a text that is read later, and so must name the period."""
        return self._with_period(self._sentence())

    def _sentence(self) -> Message:
        if self.kind == _Kind.PRODUCT:
            return Message("The site had %(amount)s.", amount=self._in_period())
        if self.kind == _Kind.TARGET:
            had, none = (
                Message("The pages that point there had %(amount)s."),
                Message("No clicks from search are known for the pages that point there."),
            )
        elif self.is_single and self.kind != _Kind.HOST:
            had, none = Message("This page had %(amount)s."), Message("No clicks from search are known for this page.")
        else:
            had, none = (
                Message("These pages had %(amount)s."),
                Message("No clicks from search are known for these pages."),
            )
        return had.filled(amount=self._amount()) if self.clicks else none

    def _amount(self) -> Message:
        return Message("%(clicks)s, %(share)s%% of the site’s", clicks=self._in_period(), share=self.share)

    def _in_period(self) -> Message:
        clicks = Message("1 click") if self.clicks == 1 else Message("%(count)s clicks", count=f"{self.clicks:,}")
        if (days := self.figures.days) == 1:
            return Message("%(clicks)s in a day", clicks=clicks)
        return Message("%(clicks)s in %(days)s days", clicks=clicks, days=days) if days else clicks

    def _with_period(self, words: Message) -> Message:
        if self.figures.is_old:
            return Message("%(words)s (Old figures: %(period)s)", words=words, period=self.figures.period_words)
        return Message("%(words)s (Period: %(period)s)", words=words, period=self.figures.period_words)


def stakes(findings: QuerySet[Finding], by: Sequence[str]) -> dict[_Key, Stake]:
    """For the findings that share the values of the fields `by`, of which the first is the product's id.

    A product without figures has no stakes, and neither has a cause that is about no pages, such as a sitemap's.
    """
    figures = {each.product_id: each for each in SearchFigures.objects.all()}
    if not figures:
        return {}
    findings = findings.filter(product__in=figures).order_by()
    clicks: Counter[_Key] = Counter()
    for counts_of in (_of_pages, _of_old_addresses, _of_hosts, _of_targets):
        for key, count in counts_of(findings, by):
            clicks[key] += count
    found = {}
    for *values, kind, code, count in findings.values_list(*by, "subject_kind", "code").annotate(n=Count("*")):
        key, own = tuple(values), figures[values[0]]
        if kind == _Kind.PRODUCT and code in _OF_WHOLE_SITE:
            found[key] = Stake(own.clicks, own, kind)
        elif kind not in (_Kind.PRODUCT, _Kind.SOURCE):
            found[key] = Stake(clicks[key], own, kind, count == 1 and code not in _OF_BROWSER)
    return found


def _of_pages(findings: QuerySet[Finding], by: Sequence[str]) -> Iterator[tuple[_Key, int]]:
    """A page counts once, however often it broke. One that the browser check has opened stands for its group."""
    rows = set(findings.filter(page__clicks__gt=0).values_list(*by, "page", "page__clicks"))
    opened = findings.filter(code__in=_OF_BROWSER, page__group__isnull=False)
    for *key, group, url, address in opened.values_list(*by, "page__group", "page__url", "product__address"):
        if not is_front_page(url, address):
            pages = Page.objects.current().filter(group=group, clicks__gt=0)
            rows.update((*key, *page) for page in pages.values_list("pk", "clicks"))
    for row in rows:
        yield row[:-2], row[-1]


def _of_old_addresses(findings: QuerySet[Finding], by: Sequence[str]) -> Iterator[tuple[_Key, int]]:
    """Those of a redirect map."""
    rows = set(findings.filter(subject_kind=_Kind.REDIRECT).values_list(*by, "subject"))
    visited = SearchPage.objects.filter(product__in={row[0] for row in rows}, clicks__gt=0)
    clicks = {(product, url): count for product, url, count in visited.values_list("product", "url", "clicks")}
    for *key, url in rows:
        yield tuple(key), clicks.get((key[0], url), 0)


def _of_hosts(findings: QuerySet[Finding], by: Sequence[str]) -> Iterator[tuple[_Key, int]]:
    for *key, origin in set(findings.filter(subject_kind=_Kind.HOST).values_list(*by, "subject")):
        pages = Page.objects.current().filter(product=key[0], url__startswith=origin)
        yield tuple(key), pages.aggregate(total=Sum("clicks"))["total"] or 0


def _of_targets(findings: QuerySet[Finding], by: Sequence[str]) -> Iterator[tuple[_Key, int]]:
    """Those of the pages that link to one of a cause's targets, or load it."""
    targets: defaultdict[int, defaultdict[_Key, set[bytes]]] = defaultdict(lambda: defaultdict(set))
    for *key, url in findings.filter(subject_kind=_Kind.TARGET).values_list(*by, "subject"):
        targets[key[0]][tuple(key)].add(url_hash(url))
    for product_id, of_causes in targets.items():
        visited = PageLinks.objects.filter(product=product_id, page__retired=False, page__clicks__gt=0)
        totals: Counter[_Key] = Counter()
        for packed, clicks in visited.values_list("targets", "page__clicks").iterator():
            pointed_at = hashes_in(bytes(packed))
            totals.update({key: clicks for key, hashes in of_causes.items() if not hashes.isdisjoint(pointed_at)})
        yield from totals.items()
