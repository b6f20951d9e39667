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

_FEW = 2000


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


def yes_or_no(heading: Any, yes: Any, no: Any) -> type[admin.BooleanFieldListFilter]:
    """Django heads such a filter with the field's name, which makes it look as if it were applied."""

    class Worded(admin.BooleanFieldListFilter):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs)
            self.title = heading

        def choices(self, changelist: Any) -> Any:
            for choice, words in zip(super().choices(changelist), (None, yes, no), strict=True):
                yield {**choice, "display": words or choice["display"]}

    return Worded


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


def _holding(term: str, path: str = "") -> Q:
    """The page at `path` has `term` in its URL, however that is spelt, or in its title."""
    if "://" in term:
        with suppress(Refusal):
            return Q(**{f"{path}url__icontains": normalise(term)})
    url = "url" if term.isascii() else "decoded_url"
    return Q(**{f"{path}{url}__icontains": term}) | Q(**{f"{path}title__icontains": term})


class SearchByPage(admin.ModelAdmin):
    search_fields = ["page__url"]
    search_help_text = _("URL or title")

    def get_search_results(self, request: Any, queryset: Any, search_term: str) -> tuple[Any, bool]:
        if not (term := search_term.strip()):
            return queryset, False
        path = "" if self.model is Page else "page__"
        product = named_product(request)
        # The list itself leaves out deleted products, which spares a superuser's search that test on every page.
        own = Page.objects.all() if request.user.is_superuser else Page.objects.visible_to(request.user)
        pages = product.pages if product else own
        # A rare term is found soonest among the pages, and a common one among the list's own first rows.
        ids = list(pages.filter(_holding(term)).values_list("pk", flat=True)[:_FEW])
        return queryset.filter(Q(**{f"{path}pk__in": ids}) if len(ids) < _FEW else _holding(term, path)), False
