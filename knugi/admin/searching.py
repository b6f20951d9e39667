"""The search by URL or title. It has to read every page, so a list takes care to search once, and to stop early."""

import random
from contextlib import suppress
from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ORDER_VAR
from django.db import connection
from django.db.models import Aggregate, F, JSONField, OuterRef, Q, Subquery
from django.db.models.lookups import IContains, IsNull
from django.utils.translation import gettext_lazy as _

from knugi.admin.base import BoundedPaginator, QuickList, is_filtered, named_product
from knugi.db.scanning import scanning
from knugi.messages import Refusal
from knugi.models import Page, Product
from knugi.net.urls import normalise

# What a search of all products counts and pages through. It can stop when it has found so many.
MOST_FOUND = 10_000
# In about a fifth of a second, a database searches so many rows one by one, and looks up so many by their pages.
_SOON_WALKED = {"sqlite": 600_000, "postgresql": 60_000}
_SOON_LOOKED_UP = {"sqlite": 200_000, "postgresql": 400_000}
_SAMPLE = 500


class SearchByPage(admin.ModelAdmin):
    search_fields = ["page__url"]
    search_help_text = _("URL or title")

    def get_queryset(self, request: Any) -> Any:
        return self.model.objects.walked_by(request.user) if request.GET.get("q") else super().get_queryset(request)

    def get_changelist(self, request: Any, **kwargs: Any) -> Any:
        return _SearchedList

    def get_search_results(self, request: Any, queryset: Any, search_term: str) -> tuple[Any, bool]:
        """The list does its own search."""
        return queryset, False


class _SearchedList(QuickList):
    model: Any

    def get_queryset(self, request: Any, exclude_parameters: Any = None) -> Any:
        self._term = self.query.strip()
        self._path = "" if self.model is Page else "page__"
        self._unsearched = rows = super().get_queryset(request, exclude_parameters)
        return rows.filter(_holding(self._term, self._path)) if self._term else rows

    def count_and_choose(self, request: Any) -> None:
        """Django would search once for the count, and again for the rows."""
        if not self._term:
            super().count_and_choose(request)
            return
        product = named_product(request)
        most = BoundedPaginator.most if product else MOST_FOUND
        ids = self._find(request.user, product, most)
        self.paginator = BoundedPaginator(ids, self.list_per_page)
        self.paginator.most = most
        self.paginator.count = self.result_count = len(ids)
        self.multi_page = len(ids) > self.list_per_page
        self.show_admin_actions, self.can_show_all, self.show_all = True, False, False
        shown = self.paginator.get_page(self.page_num)
        self.page_num = shown.number
        self.result_list = self.model.objects.filter(pk__in=list(shown)).order_by(*self.queryset.query.order_by)

    def _find(self, user: Any, product: Product | None, most: int) -> list[int]:
        """The first ids of `queryset`, by the quicker way: row by row, or else by searching the pages first."""
        rows, holding = self._unsearched, _holding(self._term)
        if ORDER_VAR in self.params or self._is_worth_walking(user, product, most):
            # Given a join, PostgreSQL would search every page before it looked at the first row.
            its_page = Page.objects.filter(holding, pk=OuterRef("page")).values("pk")
            rows = self.queryset if self.model is Page else rows.filter(IsNull(Subquery(its_page), False))
            return _ids(rows[:most])
        pages = _own(Page.objects.filter(holding), user, product)
        if is_filtered(self):
            ids = _ids(rows.filter(**{f"{self._path}pk__in": pages}))
        else:  # with no filter to test, the rows need not be read
            ids = _ids(pages, "pk" if self.model is Page else self.model.page.field.related_query_name())
        return sorted(ids, reverse=self.model is not Page)[:most]

    def _is_worth_walking(self, user: Any, product: Product | None, most: int) -> bool:
        """It is when the table is short, when a sample has the term in many rows, or in enough of the list's first."""
        ids = self.model.objects.order_by("pk").values_list("pk", flat=True)
        span = range(ids.first() or 0, (ids.last() or 0) + 1)
        reach = _SOON_WALKED[connection.vendor]
        if len(span) <= reach:
            return True
        sample = ids.filter(pk__in=random.Random(0).sample(span, _SAMPLE)).filter(_holding(self._term, self._path))
        hits = list(sample.filter(product=product) if product else sample.walked_by(user))
        first = span[:reach] if self.model is Page else span[-reach:]
        rows_a_hit = len(span) / _SAMPLE
        in_all, in_first = len(hits) * rows_a_hit, sum(pk in first for pk in hits) * rows_a_hit
        return in_all > _SOON_LOOKED_UP[connection.vendor] or in_first > 2 * most


class _Listed(Aggregate):
    """Values as one JSON array, in their order, which is quicker to fetch than a row for each."""

    function = "JSON_GROUP_ARRAY"
    output_field = JSONField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, function="JSONB_AGG")


def _ids(rows: Any, name: str = "pk") -> list[int]:
    with scanning():
        return list(filter(None, rows.aggregate(ids=_Listed(name))["ids"] or ()))


def _own(pages: Any, user: Any, product: Product | None) -> Any:
    """For someone who sees most products, reading all pages is quicker than reading theirs product by product."""
    if product:
        return pages.filter(product=product)
    sees_most = Product.objects.visible_to(user).count() > 0.5 * Product.objects.count()
    return pages.walked_by(user) if sees_most else pages.visible_to(user)


class _Holds(IContains):
    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        """It is a tenth quicker without the escape clause, which few terms need."""
        sql, params = self.as_sql(compiler, connection)
        return (sql if "\\" in str(params[-1]) else sql.removesuffix(" ESCAPE '\\'")), params


def _holding(term: str, path: str = "") -> Q:
    """The page at `path` has `term` in its URL, however that is spelt, or in its title."""
    if "://" in term:
        with suppress(Refusal):
            return Q(_Holds(F(f"{path}url"), normalise(term)))
    url = "url" if term.isascii() else "decoded_url"
    return Q(_Holds(F(f"{path}{url}"), term)) | Q(_Holds(F(f"{path}title"), term))
