"""The links of a few pages, and the pages that point at some addresses, without unpacking the whole site's."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from django.db import connection

from knugi.audit.targets import TargetAnswer
from knugi.db.bulk import batched
from knugi.extract.link_list import Link, digests_in, links_in
from knugi.links.index import rows_that_may_point_at
from knugi.models import Page
from knugi.models.links import LinkTarget, PageLinks


class Referrers(NamedTuple):
    pages: int
    # Of the first few pages.
    links: list[tuple[Page, Link]]
    is_cut: bool


def stored_blocks(product_id: int, digests: Iterable[int]) -> Iterator[tuple[int, bytes]]:
    return _rows_among("SELECT digest, data FROM link_blocks WHERE product_id = %s AND digest", product_id, digests)


def _rows_among(query: str, product_id: int, values: Iterable[int | str]) -> Iterator[Any]:
    """The ORM takes several times as long to write such a list of values as the database to look them up."""
    for some in batched(values):
        with connection.cursor() as cursor:
            cursor.execute(f"{query} IN ({', '.join(['%s'] * len(some))})", [product_id, *some])
            rows = cursor.fetchall()
        yield from rows


def read_links(product_id: int, rows: Sequence[PageLinks]) -> list[list[Link]]:
    """For each of one product's rows."""
    digests = [digests_in(bytes(row.blocks)) for row in rows]
    blocks = {digest: links_in(bytes(data)) for digest, data in stored_blocks(product_id, set().union(*digests))}
    return [[link for digest in of_row for link in blocks.get(digest, ())] for of_row in digests]


def links_from(page: Page) -> list[Link] | None:
    """None until they have been read."""
    return next(iter(read_links(page.product_id, list(PageLinks.objects.filter(page=page)))), None)


def links_to(product_id: int, url: str, most: int) -> Referrers:
    """From the product's other current pages."""
    others = (
        rows.filter(page__retired=False).exclude(page__url=url) for rows in rows_that_may_point_at(product_id, url)
    )
    ids = sorted(pk for rows in others for pk in rows.values_list("page", flat=True))
    first = list(PageLinks.objects.filter(page__in=ids[:most]).select_related("page").order_by("page"))
    found = zip(first, read_links(product_id, first), strict=True)
    links = [(row.page, link) for row, of_page in found for link in of_page if link.url == url]
    # A hash may match by chance.
    return Referrers(len(ids[most:]) + len({page for page, _ in links}), links, len(ids) > most)


def statuses(product_id: int, urls: Iterable[str]) -> dict[str, int | str]:
    """Of those that have answered: the status, or else why there was none."""
    found: dict[str, int | str] = {}
    for some in batched(set(urls)):
        targets = LinkTarget.objects.filter(product=product_id, url__in=some, answer__isnull=False)
        answers = ((url, TargetAnswer(*answer or ())) for url, answer in targets.values_list("url", "answer"))
        found |= {url: answer.status or answer.fault for url, answer in answers}
        pages = Page.objects.current().filter(product=product_id, url__in=some)
        found |= {url: status or outcome for url, status, outcome in pages.values_list("url", "status", "outcome")}
    return found


def page_ids(product_id: int, urls: Collection[str], *, current: bool = False) -> dict[str, int]:
    rows = _rows_among("SELECT url, id, retired FROM pages WHERE product_id = %s AND url", product_id, urls)
    return {url: pk for url, pk, retired in rows if not (current and retired)}
