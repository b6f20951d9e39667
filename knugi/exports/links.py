"""The export of links, which has a row for each link of each page."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import Any

from django.db.models import Q, QuerySet

from knugi.db.bulk import batched
from knugi.exports.batches import id_batches
from knugi.exports.tables import Table
from knugi.links.lookup import read_links, statuses
from knugi.models.links import PageLinks

_PAGES_AT_ONCE = 200


class LinkTable(Table):
    def rows(self, queryset: QuerySet[Any]) -> Iterator[Sequence[Any]]:
        stored = PageLinks.objects.select_related("page", "product").order_by("product", "page")
        stored = stored.only("blocks", "page__url", "product__name")
        for ids in batched(chain.from_iterable(id_batches(queryset)), _PAGES_AT_ONCE):
            for product, of_product in groupby(list(stored.filter(pk__in=ids)), lambda row: row.product):
                pages = list(of_product)
                links = read_links(product.pk, pages)
                status = statuses(product.pk, (link.url for of_page in links for link in of_page))
                for row, of_page in zip(pages, links, strict=True):
                    for kind, url, text, nofollow in of_page:
                        yield [product.name, row.page.url, url, text, kind, status.get(url) or None, nofollow]


LINKS = LinkTable(
    PageLinks,
    "changed_at",
    ("product", "source", "target", "text", "kind", "status", "nofollow"),
    condition=Q(page__retired=False),
)
