"""Which addresses are a product's to discover."""

from contextlib import suppress
from functools import cached_property

from django.db.models import OuterRef, Subquery

from knugi.audit.spelling import site_of
from knugi.discovery.addresses import without_visitor
from knugi.messages import Refusal
from knugi.models import Host, Page, Product
from knugi.models.discovery import Discovery
from knugi.models.sources import Source
from knugi.net.patterns import Patterns
from knugi.net.urls import normalise, origin_of, target_of
from knugi.sources.addresses import folder_of


class Scope:
    """The site address's folder, and the other hosts that the source lists. A page added by hand opens up no host."""

    def __init__(self, product: Product) -> None:
        self.product = product
        self.state = Discovery.of(product)
        self.source = Source.of(product)
        self.patterns = Patterns(self.source.include, self.source.exclude)

    @cached_property
    def roots(self) -> dict[str, str]:
        """By `site_of`, the origin at which the site answers, with the folder."""
        product, state = self.product, self.state
        listed = product.pages.current().filter(discovered=False, on_trial=False)
        firsts = Host.objects.values(page=Subquery(listed.filter(host=OuterRef("pk")).order_by("pk").values("pk")[:1]))
        roots = {site_of(product.address): origin_of(product.address)} if product.address else {}
        pages = Page.objects.filter(pk__in=firsts).order_by("pk")
        for host, url, redirect in pages.values_list("host", "url", "memory__redirect"):
            is_root = (site := site_of(url)) in roots or not (roots or state.start)
            if is_root or listed.filter(host=host, listed_in__gt=0).exists():
                roots[site] = origin_of(redirect if redirect and site_of(redirect) == site else url)
        folders = {site_of(product.address): folder_of(product.address)} if product.address else {}
        if state.start:
            roots[site_of(state.start)], folders[site_of(state.start)] = origin_of(state.start), state.folder
        return {site: origin + folders.get(site, "/") for site, origin in roots.items()}

    def own(self, url: str) -> str:
        """The one address at which it would be watched, or "" if it is not on the site."""
        if not (root := self.roots.get(site_of(url))):
            return ""
        url = without_visitor(origin_of(root) + target_of(url))
        return url if url.startswith(root) else ""

    def own_spelling(self, text: str) -> str:
        """As `own`, for an address that is not in its normal form."""
        with suppress(Refusal):
            return self.own(normalise(text))
        return ""

    def may_read(self, url: str) -> bool:
        """Where links are all that names the pages, one that is merely not included may lead to those that are."""
        return not self.patterns.excludes(url) if self.state.start else self.patterns.allows(url)


def has_discovery(product: Product) -> bool:
    """Whether it is on, or has left anything behind. A product that was loaded with its `discovery` needs no query."""
    return product.discover or hasattr(product, "discovery")
