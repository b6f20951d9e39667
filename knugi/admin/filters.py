"""List filters with fixed choices, which cost no query, and the search by URL."""

from contextlib import suppress
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import F, Q, QuerySet, TextField, Value
from django.db.models.functions import Concat, StrIndex
from django.utils.translation import gettext_lazy as _

from knugi.admin.base import named_product
from knugi.admin.causes import TRAYS, in_tray
from knugi.audit.codes import CODES, title
from knugi.audit.codes.words import VERDICTS
from knugi.messages import Refusal
from knugi.models import Page
from knugi.models.fields import say
from knugi.net.urls import normalise

_FEW = 500


class FixedFilter(admin.SimpleListFilter):
    def queryset(self, request: Any, queryset: Any) -> Any:
        if not (value := self.value()):
            return queryset
        if value not in dict(self.lookup_choices):
            raise IncorrectLookupParameters
        return self.narrow(queryset, value)

    def narrow(self, rows: Any, value: str) -> Any:
        return rows.filter(**{str(self.parameter_name): value})


class VerdictFilter(FixedFilter):
    title = _("indexability")
    parameter_name = "verdict"

    def lookups(self, request: Any, model_admin: Any) -> Any:
        return [(name, say(words)) for name, words in VERDICTS.items()]


class StatusFilter(FixedFilter):
    title = _("status")
    parameter_name = "answer"

    def lookups(self, request: Any, model_admin: Any) -> Any:
        never = [("never", _("Not crawled yet"))] if model_admin.model is Page else []
        return [*((f"{n}xx", f"{n}xx") for n in range(2, 6)), ("none", _("No answer")), *never]

    def narrow(self, rows: Any, value: str) -> Any:
        if value in ("none", "never"):
            return rows.filter(status=None, checked_at__isnull=value == "never")
        return rows.filter(status__range=(int(value[0]) * 100, int(value[0]) * 100 + 99))


class CodeFilter(FixedFilter):
    title = _("problem")
    parameter_name = "code"

    def lookups(self, request: Any, model_admin: Any) -> Any:
        return [(code, f"{say(title(code, '…'))} ({code})") for code in CODES]

    def choices(self, changelist: Any) -> Any:
        """A cause's key means nothing under another code."""
        for choice, code in zip(super().choices(changelist), [None, *CODES], strict=True):
            yield {**choice, "query_string": changelist.get_query_string({"code": code, "key": None})}


class TrayFilter(FixedFilter):
    title = _("Inbox")
    parameter_name = "tray"

    def lookups(self, request: Any, model_admin: Any) -> Any:
        return TRAYS.items()

    def narrow(self, rows: Any, value: str) -> Any:
        return in_tray(rows, value)


class SchemaTypeFilter(admin.SimpleListFilter):
    """Shown only when a link from the coverage page has set it."""

    title = _("schema type")
    parameter_name = "schema_type"

    def lookups(self, request: Any, model_admin: Any) -> Any:
        value = self.value()
        return [(value, _("None") if value == "-" else value)] if value else []

    def queryset(self, request: Any, queryset: Any) -> Any:
        if self.value() == "-":
            return answering(queryset).filter(schema_types="")
        # SQLite's `contains` ignores case, and "product" is not Product.
        lines = Concat(Value("\n"), "schema_types", output_field=TextField())
        return answering(queryset).alias(at=StrIndex(lines, Value(f"\n{self.value()}\n"))).filter(at__gt=0)


def answering(pages: Any) -> QuerySet[Page]:
    """The pages whose latest crawl read their own content."""
    return pages.current().filter(good_at=F("checked_at"), status__range=(200, 299))


def matching_pages(request: Any, term: str) -> Any:
    """The ids of the pages with `term` in their URL, however it is spelt, or in their title."""
    match = Q(title__icontains=term) | Q(**{"url__icontains" if term.isascii() else "decoded_url__icontains": term})
    if "://" in term:
        with suppress(Refusal):
            match = Q(url__icontains=normalise(term))
    pages = Page.objects.visible_to(request.user)
    if product := named_product(request):
        pages = pages.filter(product=product)
    ids = pages.filter(match).values_list("pk", flat=True)
    # A rare term takes a walk through every page. Keeping what it found saves the count and the list another each.
    return found if len(found := list(ids[:_FEW])) < _FEW else ids


class SearchByPage(admin.ModelAdmin):
    search_fields = ["page"]
    search_help_text = _("URL or title")

    def get_search_results(self, request: Any, queryset: Any, search_term: str) -> tuple[Any, bool]:
        if term := search_term.strip():
            queryset = queryset.filter(**{f"{self.search_fields[0]}__in": matching_pages(request, term)})
        return queryset, False
