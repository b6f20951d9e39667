"""One page of a table, from a cursor on."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import Http404, QueryDict
from django.utils import timezone

from knugi.exports.links import LINKS
from knugi.exports.moments import parse_moment
from knugi.exports.tables import Table
from knugi.exports.writers import json_object
from knugi.messages import Refusal
from knugi.models import Product
from knugi.web_api.lists import filter_names, selection

PAGE_SIZE = 100


class RowPage(NamedTuple):
    items: list[dict[str, Any]]
    # Where the next page starts, or on the last page, where rows that are yet to come will.
    cursor: str
    has_more: bool


def read_rows(user: User, table: Table, query: QueryDict) -> RowPage:
    filters = query.copy()
    cursor = _take(filters, "cursor")
    if not (parts := re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,6}))?", "0" if cursor is None else cursor)):
        raise Refusal("This is not a cursor that Knugi gave.")
    start, selected = int(parts[1]), _select(user, table, filters).order_by(table.position)
    if table is LINKS:
        return _page_of_links(selected, start, int(parts[2] or 0))
    found = list(selected.filter(table.after(start)).values_list("pk", table.position)[: PAGE_SIZE + 1])
    positions = dict(found[:PAGE_SIZE])
    items = _as_json(table, table.rows_of(list(positions)))
    return RowPage(items, str(max(positions.values(), default=start)), len(found) > PAGE_SIZE)


def _page_of_links(selected: QuerySet[Any], start: int, given: int) -> RowPage:
    """All the links of a web page are stored in one row. The cursor "7-30" says that 30 of row 7's have been given."""
    ids = list(selected.filter(pk__gt=start - bool(given)).values_list("pk", flat=True)[: PAGE_SIZE + 1])
    items: list[dict[str, Any]] = []
    for pk in ids[:PAGE_SIZE]:
        links = list(LINKS.rows(LINKS.model.objects.filter(pk=pk)))
        first = given if pk == start else 0
        end = first + PAGE_SIZE - len(items)
        items += _as_json(LINKS, links[first:end])
        if len(items) == PAGE_SIZE:
            return RowPage(items, f"{pk}-{end}", end < len(links) or pk != ids[-1])
    return RowPage(items, str(max(ids[:PAGE_SIZE], default=start)), len(ids) > PAGE_SIZE)


def _as_json(table: Table, rows: Iterable[Sequence[Any]]) -> list[dict[str, Any]]:
    return [json.loads(json_object(table.columns, row)) for row in rows]


def _select(user: User, table: Table, filters: QueryDict) -> QuerySet[Any]:
    """Without filters, the rows of the `export` command: with quiet spot checks, and without retired pages."""
    product, since, until = (_take(filters, name) for name in ("product", "since", "until"))
    narrowing = Q()
    if product is not None and table.model is Product:
        narrowing &= Q(pk=_product_id(user, product))
    elif product is not None:
        filters["product_id"] = str(_product_id(user, product))  # some filters take values of one product only
    if "spot_checks" in filter_names(table):
        filters.setdefault("spot_checks", "all")
    if table.condition and not any(name.startswith("retired") for name in filters):
        narrowing &= table.condition
    for lookup, moment in (("gte", since), ("lt", until)):
        if moment is not None:
            narrowing &= Q((f"{table.time_field}__{lookup}", parse_moment(moment, timezone.get_default_timezone())))
    return selection(user, table, filters).filter(narrowing)


def _take(filters: QueryDict, name: str) -> str | None:
    values = filters.getlist(name)
    if len(values) > 1 or "\0" in "".join(values):
        raise Refusal("Give %(name)s once, as plain text.", name=name)
    filters.pop(name, None)
    return values[0] if values else None


def _product_id(user: User, name: str) -> int:
    """Someone else's product is answered like one that does not exist."""
    try:
        return Product.objects.visible_to(user).find(name).pk
    except Refusal:
        raise Http404 from None
