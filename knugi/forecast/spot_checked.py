"""Which of a product's due pages its spot checks will take, read from its groups and key pages.

A run day takes pages by the time of their last check. That order is reckoned here group by group, as if each group's
pages stood together.
"""

from collections import defaultdict
from datetime import datetime
from typing import Any

from django.db.models import Case, Count, Min, Q, Value, When

from knugi.forecast.simulation.backlog import Stretch
from knugi.models import Product
from knugi.spot_checks.sampling import front_pages, site_origin

_KEY, _NEW, _INDEXABLE, _OTHER = range(4)


def read_stretches(
    product: Product, sample_size: int, wanted: Q | None, done: Q
) -> defaultdict[int | None, tuple[list[Stretch], list[Stretch]]]:
    """By host: the stretches of a whole run day, and those of the pages that are not `done` today.

    Of an incremental product, only the `wanted` pages are due.
    """
    fronts = list(front_pages(product, filter(None, [site_origin(product)])).values_list("pk", flat=True))
    kind = Case(
        When(Q(marked_as_key=True) | Q(pk__in=fronts), then=Value(_KEY)),
        When(checked_at=None, then=Value(_NEW)),
        When(verdict="indexable", then=Value(_INDEXABLE)),
        default=Value(_OTHER),
    )
    rows: list[Any] = list(
        product.pages.current()
        .values("host", "group", kind=kind)
        .annotate(
            total=Count("pk"),
            wanted=Count("pk", filter=wanted and wanted | done),
            done=Count("pk", filter=done),
            oldest=Min("checked_at", filter=~done),
            new=Count("pk", filter=Q(checked_at=None)),
            first=Min("pk"),
        )
    )
    # Of each group a check takes the indexable pages, or failing those a new one, or failing that the others.
    sampled: dict[int | None, Any] = {}
    for row in sorted(rows, key=lambda row: (row["kind"] != _INDEXABLE, row["kind"], -row["total"])):
        if row["kind"] != _KEY:
            sampled.setdefault(row["group"], row)
    keys = sum(row["total"] for row in rows if row["kind"] == _KEY)
    # Key pages and groups take turns when they do not all fit.
    key_places = min(keys, max(sample_size - len(sampled), sample_size / 2))
    per_group = min(1, (sample_size - key_places) / (len(sampled) or 1))

    stretches: defaultdict[int | None, tuple[list[Stretch], list[Stretch]]] = defaultdict(lambda: ([], []))
    for row in sorted(rows, key=_place_in_crawl):
        if row["kind"] == _KEY:
            per_check = key_places * row["total"] / keys
        else:
            # The longest unchecked pages of an incremental product need not be due.
            per_check = per_group if sampled[row["group"]] is row and row["wanted"] == row["total"] else 0
        for of_host, pages in zip(stretches[row["host"]], (row["wanted"], row["wanted"] - row["done"]), strict=True):
            # Once a group has one page that was seen, checks keep to that.
            is_one = row["kind"] == _NEW and per_check
            of_host += [Stretch(pages - 1), Stretch(1, per_check)] if is_one else [Stretch(pages, per_check)]
    return stretches


def _place_in_crawl(row: Any) -> tuple[bool, datetime | int]:
    return (False, row["first"]) if row["new"] or not row["oldest"] else (True, row["oldest"])
