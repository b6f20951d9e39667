"""What the database knows of a batch of pages and of their sites, in the form that a review takes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from django.db.models import Exists, OuterRef, Q

from knugi.audit import Memory, Past, Site
from knugi.audit.changes import forms_of
from knugi.audit.own_text import Repeated
from knugi.audit.records import Neighbour
from knugi.audit.thresholds import LATEST_PAGES, SAMPLE_PAGES
from knugi.extract.reading import BodyText
from knugi.links.storing import stored_links
from knugi.models import Facts, Finding, Page, PageGroup, PageText, RepeatedText
from knugi.models.comparisons import Staging

_MOST_NEIGHBOURS = 10


class PageHistory:
    def __init__(self, new_texts: Mapping[int, BodyText | None], facts_at_hand: Mapping[Any, Any]) -> None:
        """`new_texts` has what each page of the batch shows now, by the page's id.

        Most pages have not changed, so their last facts are among those at hand, by id, and need not be read.
        """
        self._new_texts = new_texts
        self.pages = Page.objects.in_bulk(list(new_texts))
        self.texts = PageText.objects.in_bulk([page.pk for page in self.pages.values() if page.facts_id])
        self.links = stored_links([page.pk for page in self.pages.values() if page.facts_id])
        unread = {page.facts_id for page in self.pages.values() if page.facts_id and page.facts_id not in facts_at_hand}
        self._facts = {**facts_at_hand, **{pk: row.data for pk, row in Facts.objects.in_bulk(unread).items()}}
        crawled = [page.pk for page in self.pages.values() if page.checked_at]
        self._findings = defaultdict(list)
        for page, *finding in (
            Finding.objects.lasting().filter(page__in=crawled).values_list("page", "code", "key", "state")
        ):
            self._findings[page].append(finding)
        products = RepeatedText.objects.filter(pk__in={page.product_id for page in self.pages.values()})
        self._repeated = {each.pk: each.as_sets() for each in products}
        self._latest_by_group: dict[int, dict[int | None, list[BodyText]]] = {}
        self._staging: dict[int, Staging] = {}

    def past(self, page: Page) -> Past:
        text, findings = self.texts.get(page.pk), self._findings[page.pk]
        return Past(
            Memory.load(page.memory),
            self._facts.get(page.facts_id) if page.facts_id else None,
            text.outline() if text else None,
            text.excerpt if text else "",
            page.good_at,
            lasting=frozenset((code, key) for code, key, _ in findings),
            accepted=frozenset(code for code, _, state in findings if state == Finding.State.ACCEPTED),
            links=bytes(self.links[page.pk].targets) if page.pk in self.links else None,
        )

    def site(self, page: Page) -> Site:
        repeated = self._repeated.get(page.product_id, Repeated())
        return Site(
            repeated,
            partial(self._neighbours, page),
            partial(self._latest, page),
            has_group=page.group_id is not None,
            forms_nearby=partial(_forms_nearby, page),
            is_front_page=lambda: page.is_front_page,
            is_private=partial(self._is_private, page),
        )

    def _is_private(self, page: Page, url: str) -> bool:
        if page.product_id not in self._staging:
            self._staging[page.product_id] = Staging.objects.filter(product=page.product_id).first() or Staging()
        return self._staging[page.product_id].is_private(page.url, url)

    def _latest(self, page: Page) -> list[BodyText]:
        if page.product_id not in self._latest_by_group:
            groups = [None, *PageGroup.objects.filter(product=page.product_id).values_list("pk", flat=True)]
            self._latest_by_group[page.product_id] = {each: self._latest_in(page.product_id, each) for each in groups}
        by_group = self._latest_by_group[page.product_id]
        return [text for group, texts in by_group.items() if group != page.group_id for text in texts]

    def _latest_in(self, product_id: int, group_id: int | None) -> list[BodyText]:
        fresh = [pk for pk, each in self.pages.items() if (each.product_id, each.group_id) == (product_id, group_id)]
        texts = [text for pk in fresh if (text := self._new_texts[pk])]
        pages = Page.objects.current().filter(product=product_id, group=group_id, checked_at__isnull=False)
        stored = PageText.objects.filter(page__in=pages.exclude(pk__in=fresh).order_by("-checked_at")[:LATEST_PAGES])
        return [*texts, *(text.outline() for text in stored)][:LATEST_PAGES]

    def _neighbours(self, page: Page, title: str, fingerprints: list[int]) -> Iterator[Neighbour]:
        """One that was rewritten since this page was last read may merely have changed along with it."""
        alike = Q(fingerprint__in=fingerprints)
        if title:
            titled = Page.objects.filter(product=page.product_id).titled(title)
            alike |= Q(pk__in=titled.values("pk")[:_MOST_NEIGHBOURS])
        # Asked as a join, this would make SQLite walk all of the product's pages.
        of_product = Exists(Page.objects.filter(pk=OuterRef("page"), product=page.product_id))
        texts = PageText.objects.filter(alike, of_product).exclude(page=page.pk)
        if page.good_at:
            texts = texts.exclude(rewritten_at__gt=page.good_at)
        for text in texts.select_related("page__product")[:_MOST_NEIGHBOURS]:
            yield Neighbour(text.page.url, text.page.title, text.outline(), text.page.is_front_page)


def _forms_nearby(page: Page) -> list[list[str]]:
    """With those that the pages have just lost, as they may have in the same deploy."""
    others = Page.objects.current().filter(product=page.product_id).exclude(pk=page.pk).exclude(facts=None)
    if page.group_id:
        others = others.filter(group=page.group_id)
    rows = others.values_list("url", "facts__data__forms", "memory__was__forms__forms")[:SAMPLE_PAGES]
    return [had or forms_of(forms or (), url) for url, forms, had in rows]
