"""Finding the pages that point at an address without going through the whole site's links.

A product's `PageLinks` are indexed in segments, in the order of their ids. The index holds the hashes of each segment's
targets, so only the segments that have an address are searched, and the newest rows, which are in none yet.
"""

import struct
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain

from django.db import connection
from django.db.models import BinaryField, Func, IntegerField, Max, Q, QuerySet, Value
from django.db.models.lookups import GreaterThan

from knugi.db.bulk import in_batches, insert_values
from knugi.db.locking import exclusive
from knugi.extract.link_list import url_hash
from knugi.models.links import LinkIndex, PageLinks

SEGMENT_PAGES = 1000
_MOST_TIMES_NEEDED = 3
# The database searches the rows once for each address. Beyond so many, reading them all is quicker.
_FEW_ADDRESSES = 10


def index_links(product_id: int, keep_alive: Callable[[], None]) -> None:
    """Add segments for as long as enough rows wait for one."""
    while add_segment(product_id):
        keep_alive()


def renew_index(product_id: int, keep_alive: Callable[[], None]) -> None:
    """Replaced rows leave their hashes behind, so it is made anew when most of it is of such rows."""
    index, links = LinkIndex.objects.filter(product=product_id), PageLinks.objects.filter(product=product_id)
    if index.filter(bucket=0).count() * SEGMENT_PAGES > _MOST_TIMES_NEEDED * links.count():
        with exclusive():
            index.delete()
        index_links(product_id, keep_alive)


def add_segment(product_id: int) -> bool:
    """False when too few rows wait for one."""
    after = _indexed_up_to(product_id)
    waiting = PageLinks.objects.filter(product=product_id, pk__gt=after).order_by("pk")
    if not (up_to := waiting.values_list("pk", flat=True)[SEGMENT_PAGES - 1 :].first()):
        return False
    buckets = _buckets(waiting.filter(pk__lte=up_to).values_list("targets", flat=True))
    rows = [(product_id, bucket, after, up_to, hashes) for bucket, hashes in enumerate(buckets)]
    with exclusive():
        if _indexed_up_to(product_id) == after:  # or another worker has been here
            columns = ["product_id", "bucket", "after", "up_to", "hashes"]
            insert_values(LinkIndex, columns, rows, ignore_conflicts=False)
    return True


def _indexed_up_to(product_id: int) -> int:
    return int(LinkIndex.objects.filter(product=product_id, bucket=0).aggregate(at=Max("up_to", default=0))["at"])


def _buckets(targets: Iterable[bytes | memoryview]) -> Iterator[bytes]:
    """For each value of a hash's first byte, the rest of the distinct hashes that begin with it."""
    buckets = [array("I") for _ in range(256)]
    for number in chain.from_iterable(map(_numbers, targets)):
        buckets[number >> 24].append(number)
    for numbers in map(set, buckets):
        hashes = bytearray(struct.pack(f">{len(numbers)}I", *numbers))
        del hashes[::4]
        yield bytes(hashes)


def _numbers(hashes: bytes | memoryview) -> tuple[int, ...]:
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
