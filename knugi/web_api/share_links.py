"""Share links: one filtered list as CSV, for whoever has the address."""

import io
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.http import Http404, QueryDict
from django.utils import timezone, translation
from django.utils.translation import gettext

from knugi.db.bulk import batched
from knugi.exports.tables import TABLES
from knugi.exports.writers import write_rows
from knugi.models import Product
from knugi.models.api_access import ShareLink
from knugi.web_api.credentials import issue
from knugi.web_api.lists import selection

MOST_ROWS = 10_000
MOST_BYTES = 2_000_000
# The secret goes in the query, because Django and waitress log the path of a request that fails.
PATH = "/api/v1/shared.csv"


def create_share_link(user: User, table: str, filters: QueryDict, name: str = "") -> str:
    """Returns its address. Only the hash of its secret is kept."""
    selection(user, TABLES[table], filters)  # refuses what the list would
    link = ShareLink(user=user, table=table, filters=filters.urlencode(), name=name.strip())
    link.product, link.language = _visible_product(user, filters), translation.get_language() or settings.LANGUAGE_CODE
    return f"{settings.CONSOLE_URL}{PATH}?key={issue(link)}"


def shared_csv(link: ShareLink) -> bytes:
    """What the list shows to the link's maker now. Of a list that is too long, the start and a line that says so."""
    table, file = TABLES[link.table], io.BytesIO()
    filters = moved_to_today(QueryDict(link.filters), link.created_at)
    _visible_product(link.user, filters)
    ids = list(selection(link.user, table, filters).values_list("pk", flat=True)[: MOST_ROWS + 1])

    def rows() -> Iterator[Sequence[Any]]:
        for count, row in enumerate(row for batch in batched(ids) for row in table.rows_of(batch)):
            if count == MOST_ROWS or file.tell() >= MOST_BYTES:
                yield [gettext("The list is cut here. Narrow its filters, or use the API.")]
                return
            yield row

    with translation.override(link.language):
        write_rows(file, "csv", table.columns, rows())
    return file.getvalue()


def _visible_product(user: User, filters: QueryDict) -> Product | None:
    """A product that the user cannot see is not found, since its empty list would read as all being well."""
    if not (text := filters.get("product_id")):
        return None
    if product := Product.objects.visible_to(user).filter(pk=int(text)).first():
        return product
    raise Http404


def moved_to_today(filters: QueryDict, chosen_at: datetime) -> QueryDict:
    """Other dates were typed by hand, and stay."""
    moved = filters.copy()
    today = dict(zip(_periods(chosen_at), _periods(timezone.now()), strict=True))
    for field in (name.removesuffix("__gte") for name in filters if name.endswith("__gte")):
        since, until = f"{field}__gte", f"{field}__lt"
        if period := today.get((filters.get(since, ""), filters.get(until, ""))):
            moved[since], moved[until] = period
    return moved


def _periods(moment: datetime) -> list[tuple[str, str]]:
    """As Django's `DateFieldListFilter` writes them."""
    day = timezone.localtime(moment).replace(hour=0, minute=0, second=0, microsecond=0)
    tomorrow, month, year = day + timedelta(days=1), day.replace(day=1), day.replace(month=1, day=1)
    periods = [
        (day, tomorrow),
        (day - timedelta(days=7), tomorrow),
        (month, (month + timedelta(days=31)).replace(day=1)),
        (year, year.replace(year=year.year + 1)),
    ]
    return [(str(since), str(until)) for since, until in periods]
