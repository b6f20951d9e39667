"""Finding the pages that point at an address without going through the whole site's links.

A product's `PageLinks` are indexed in segments, in the order of their ids. The index holds the hashes of each segment's
targets, so only the segments that have an address are searched, and the newest rows, which are in none yet.
"""

import struct
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from django.db import connection
from django.db.models import BinaryField, Func, IntegerField, Max, Q, QuerySet, Value
from django.db.models.lookups import GreaterThan

from knugi.db.bulk import in_batches, insert_values
from knugi.db.locking import exclusive
from knugi.extract.link_list import url_hash
from knugi.models import Product
from knugi.models.links import LinkIndex, PageLinks

SEGMENT_PAGES = 500
# The database searches the rows once for each address. Beyond so many, reading them all is quicker.
_FEW_ADDRESSES = 10


def index_links(product: Product, keep_alive: Callable[[], None]) -> None:
    """Those that fill a segment. Replaced rows leave their hashes behind, so it starts anew when half are such."""
    links, index = product.page_links.order_by("pk"), LinkIndex.objects.filter(product=product)
    segments = index.filter(bucket=0)

    def indexed_up_to() -> int:
        return int(segments.aggregate(last=Max("up_to", default=0))["last"])

    if (waiting := links.filter(pk__gt=indexed_up_to()).count()) < SEGMENT_PAGES:
        return
    if segments.count() * SEGMENT_PAGES + waiting >= 2 * links.count():
        with exclusive():
            index.delete()
    while True:
        keep_alive()
        after = indexed_up_to()
        rows = list(links.filter(pk__gt=after).values_list("pk", "targets")[:SEGMENT_PAGES])
        if len(rows) < SEGMENT_PAGES:
            return
        buckets = _buckets(bytes(targets) for _, targets in rows)
        values = [(product.pk, bucket, after, rows[-1][0], hashes) for bucket, hashes in enumerate(buckets)]
        with exclusive():
            if indexed_up_to() == after:  # or another review has been here
                columns = ["product_id", "bucket", "after", "up_to", "hashes"]
                insert_values(LinkIndex, columns, values, ignore_conflicts=False)


def _buckets(targets: Iterable[bytes]) -> Iterator[bytes]:
    """For each value of a hash's first byte, the rest of the distinct hashes that begin with it."""
    distinct: set[int] = set()
    for packed in targets:
        distinct.update(_numbers(packed))
    ordered, start = sorted(distinct), 0
    for bucket in range(256):
        end = bisect_left(ordered, bucket + 1 << 24, start)
        hashes = bytearray(struct.pack(f">{end - start}I", *ordered[start:end]))
        del hashes[::4]
        yield bytes(hashes)
        start = end


def _numbers(hashes: bytes) -> tuple[int, ...]:
    return struct.unpack(f">{len(hashes) // 4}I", hashes)


def pages_that_may_point_at(product_id: int, urls: Iterable[str], keep_alive: Callable[[], None]) -> Iterator[int]:
    """By the four bytes that each page keeps of each of its targets, which may match by chance."""
    for links, hashes in _rows_to_search(product_id, set(map(url_hash, urls))):
        if len(hashes) <= _FEW_ADDRESSES:
            yield from _with_any(links, hashes).order_by("pk").values_list("page", flat=True)
            continue
        wanted = set(_numbers(b"".join(hashes)))
        for rows in in_batches(links, ("page", "targets"), keep_alive):
            yield from (page for _, page, targets in rows if not wanted.isdisjoint(_numbers(targets)))


def rows_that_may_point_at(product_id: int, url: str) -> Iterator[QuerySet[PageLinks]]:
    return (_with_any(links, hashes) for links, hashes in _rows_to_search(product_id, {url_hash(url)}))


def _rows_to_search(product_id: int, hashes: set[bytes]) -> Iterator[tuple[QuerySet[PageLinks], set[bytes]]]:
    """Stretches of the product's rows, the oldest first, each with those of the hashes that it may have."""
    if not hashes:
        return
    by_bucket = defaultdict(list)
    for hashed in hashes:
        by_bucket[hashed[0]].append(hashed)
    # It is read in one query, since a review may be writing it.
    index = LinkIndex.objects.filter(product=product_id, bucket__in=by_bucket)
    segments: defaultdict[tuple[int, int], set[bytes]] = defaultdict(set)
    for bucket, after, up_to, stored in index.values_list("bucket", "after", "up_to", "hashes").iterator():
        held = bytes(stored)
        segments[after, up_to].update(hashed for hashed in by_bucket[bucket] if hashed[1:] in held)
    stretches: list[tuple[int, int, set[bytes]]] = []
    for (after, up_to), found in sorted(segments.items()):
        start = stretches.pop()[0] if stretches and stretches[-1][2] == found else after
        stretches.append((start, up_to, found))
    links = PageLinks.objects.filter(product=product_id)
    yield from ((links.filter(pk__gt=after, pk__lte=up_to), found) for after, up_to, found in stretches if found)
    yield links.filter(pk__gt=stretches[-1][1] if stretches else 0), hashes


def _with_any(links: QuerySet[PageLinks], hashes: Collection[bytes]) -> QuerySet[PageLinks]:
    function = "pg_catalog.position" if connection.vendor == "postgresql" else "instr"
    places = (
        Func("targets", Value(each, BinaryField()), function=function, output_field=IntegerField()) for each in hashes
    )
    return links.filter(Q(*(GreaterThan(place, 0) for place in places), _connector=Q.OR))
