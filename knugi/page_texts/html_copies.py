"""Keeping one page's HTML from before and after each cause, as the server sent it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from knugi.audit import Observation, Review
from knugi.models import Finding, Page, Product
from knugi.models.texts import CauseHtml, HtmlSample
from knugi.net.compression import compress

MAX_HTML_BYTES = 2_000_000
MAX_CAUSES_OF_CODE = 10
# Of pages that are in no group, as all are during a product's first crawl.
MAX_FOLDERS = 50

Crawled = tuple[Page, Observation, Review]


def keep_html(crawled: Sequence[Crawled]) -> None:
    """Call this in the transaction that stores the pages' results, after their findings."""
    by_product = defaultdict(list)
    for each in crawled:
        by_product[each[0].product].append(each)
    # A page's first crawl breaks nothing.
    broken = set()
    if regressed := [page.pk for page, _, review in crawled if review.regressions]:
        opened = Finding.objects.filter(page__in=regressed, from_first_crawl=False, resolved_at=None)
        broken = set(opened.values_list("page", "code", "key"))
    for product, own in by_product.items():
        samples = _Samples(product)
        _keep_causes(product, own, broken, samples)
        for page, seen, review in own:
            if review.baseline:
                samples.offer(page, seen)


def ended_html(product: Product | None, since: datetime | None, until: datetime | None) -> QuerySet[CauseHtml]:
    """That of the causes which broke within a time range, and are over."""
    bounds = {"product": product, "after_at__gte": since, "after_at__lt": until}
    return CauseHtml.objects.filter(~_lasts(), **{name: value for name, value in bounds.items() if value})


class _Samples:
    """A product keeps one for each key page, each group, and each folder of pages that are in no group."""

    def __init__(self, product: Product) -> None:
        self._product = product
        self._rows = HtmlSample.objects.filter(product=product)
        held = list(self._rows.order_by("pk").values_list("pk", "page__group", "page__url", "page__retired"))
        if retired := [pk for pk, _, _, is_retired in held if is_retired]:
            self._rows.filter(pk__in=retired).delete()
        self.kinds = {pk: _kind(group, url) for pk, group, url, is_retired in held if not is_retired}
        self._holders = {kind: pk for pk, kind in reversed(self.kinds.items())}

    def offer(self, page: Page, seen: Observation) -> None:
        kind = _kind(page.group_id, page.url)
        if kind not in self._holders and (page.group_id or len(self._holders) < MAX_FOLDERS):
            self._holders[kind] = page.pk
        if self._holders.get(kind) == page.pk or page.is_key:
            HtmlSample(
                page=page, product=self._product, fetched_at=seen.checked_at, compressed=compress(seen.html)
            ).save()
        elif page.pk in self.kinds:
            self._rows.filter(pk=page.pk).delete()

    def before(self, page: Page) -> HtmlSample | None:
        holder = page.pk if page.pk in self.kinds else self._holders.get(_kind(page.group_id, page.url))
        return self._rows.select_related("page").filter(pk=holder).first()


def _kind(group_id: int | None, url: str) -> int | str:
    """A page at the top of its site, such as /contact, is a kind of its own."""
    address = url.partition("?")[0].rstrip("/")
    return group_id or (address.rpartition("/")[0] + "/" if address.count("/") > 3 else address)


def _keep_causes(product: Product, crawled: list[Crawled], broken: set[Any], samples: _Samples) -> None:
    """A cause keeps the first page that it hit, until it hits one whose own earlier HTML is at hand."""
    hit: defaultdict[str, dict[str, tuple[Page, Observation]]] = defaultdict(dict)
    for page, seen, review in sorted(crawled, key=lambda each: each[0].pk not in samples.kinds):
        for code, key in review.regressions:
            if (page.pk, code, key) in broken:
                hit[code].setdefault(key, (page, seen))
    for code, pages in hit.items():
        copies = CauseHtml.objects.filter(product=product, code=code)
        lasting = copies.filter(_lasts()).values_list("key", "before_url", "page__url")
        has_own_before = {key: before_url == url for key, before_url, url in lasting}
        for key, (page, seen) in pages.items():
            if key in has_own_before:
                is_wanted = not has_own_before[key] and page.pk in samples.kinds
            else:
                is_wanted = len(has_own_before) < MAX_CAUSES_OF_CODE
            if is_wanted:
                copy = CauseHtml(product=product, code=code, key=key, page=page, after_at=seen.checked_at)
                copy.after = compress(seen.html)
                if sample := samples.before(page):
                    copy.before_url, copy.before_at, copy.before = sample.page.url, sample.fetched_at, sample.compressed
                copies.filter(key=key).delete()
                copy.save()
                has_own_before[key] = copy.before_url == page.url
        if (surplus := copies.count() - MAX_CAUSES_OF_CODE) > 0:
            copies.filter(pk__in=copies.filter(~_lasts()).order_by("pk").values("pk")[:surplus]).delete()


def _lasts() -> Exists:
    """Whether the break that a copy shows is still there on some page."""
    findings = Finding.objects.in_states(Finding.State.OPEN, Finding.State.ACCEPTED).filter(
        product=OuterRef("product"),
        code=OuterRef("code"),
        key=OuterRef("key"),
        from_first_crawl=False,
        opened_at__lte=OuterRef("after_at"),
    )
    return Exists(findings)
