"""One page of a table, from a cursor on."""

import json
import re
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import Http404, QueryDict
from django.utils import timezone

from knugi.exports.moments import parse_moment
from knugi.exports.tables import Table
from knugi.exports.writers import json_object
from knugi.messages import Refusal
from knugi.models import Product
from knugi.web_api.lists import selection

PAGE_SIZE = 100


class RowPage(NamedTuple):
    items: list[dict[str, Any]]
    # Where the next page starts, or on the last page, where rows that are yet to come will.
    cursor: int
    has_more: bool


def read_page(user: User, table: Table, query: QueryDict) -> RowPage:
    filters = query.copy()
    cursor, product, since, until = (_take(filters, name) for name in ("cursor", "product", "since", "until"))
    if cursor is not None and not re.fullmatch(r"[0-9]{1,18}", cursor):
        raise Refusal("This is not a cursor that Knugi gave.")
    start = int(cursor or 0)
    rows = selection(user, table, filters).filter(table.after(start))
    if table.condition and not table.condition.referenced_base_fields & {name.partition("__")[0] for name in filters}:
        rows = rows.filter(table.condition)
    if product is not None:
        rows = _of_product(rows, user, product)
    for lookup, moment in (("gte", since), ("lt", until)):
        if moment is not None:
            rows = rows.filter(
                **{f"{table.time_field}__{lookup}": parse_moment(moment, timezone.get_default_timezone())}
            )
    found = list(rows.order_by(table.position).values_list("pk", table.position)[: PAGE_SIZE + 1])
    positions = dict(found[:PAGE_SIZE])
    items = [json.loads(json_object(table.columns, row)) for row in table.rows_of(list(positions))]
    return RowPage(items, max(positions.values(), default=start), len(found) > PAGE_SIZE)


def _take(filters: QueryDict, name: str) -> str | None:
    values = filters.getlist(name)
    if len(values) > 1 or "\0" in "".join(values):
        raise Refusal("Give %(name)s once, as plain text.", name=name)
    filters.pop(name, None)
    return values[0] if values else None


def _of_product(rows: QuerySet[Any], user: User, name: str) -> QuerySet[Any]:
    """Someone else's product is answered like one that does not exist."""
    try:
        product = Product.objects.visible_to(user).find(name)
    except Refusal:
        raise Http404 from None
    return rows.filter(pk=product.pk) if rows.model is Product else rows.filter(product=product)
