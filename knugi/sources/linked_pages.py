"""Pages that the product's pages link to, and that are not in its list."""

from knugi.links.lookup import page_ids
from knugi.models import Product
from knugi.models.links import LinkSummary
from knugi.models.sources import Source
from knugi.net.patterns import Patterns
from knugi.sources.pages import add_pages


def linked_pages(product: Product) -> list[tuple[str, int]]:
    """As of the last run, each with its number of links. The product's patterns apply."""
    found = LinkSummary.objects.filter(product=product).values_list("unlisted", flat=True).first() or []
    source, listed = Source.of(product), page_ids(product.pk, [url for url, _ in found])
    patterns = Patterns(source.include, source.exclude)
    return [(url, links) for url, links in found if url not in listed and patterns.allows(url)]


def add_linked_pages(product: Product) -> int:
    return add_pages(product, (url for url, _ in linked_pages(product)))
