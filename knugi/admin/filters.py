"""List filters whose choices are known without reading the list."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import F, QuerySet, TextField, Value
from django.db.models.functions import Concat, StrIndex
from django.utils.translation import gettext_lazy as _

from knugi.admin.base import named_product
from knugi.audit.changes import HREFLANG, NAMED, WATCH
from knugi.audit.codes import CODES, title
from knugi.audit.codes.words import FIELDS, VERDICTS, field_words
from knugi.extract.facts import HEADER, LINK_TAG, META
from knugi.findings.causes import TRAYS, in_tray
from knugi.models import Page
from knugi.models.fields import say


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


class FieldFilter(FixedFilter):
    """With a product chosen, each of its watched fields is a choice too."""

    title = _("field")
    parameter_name = "field"

    def lookups(self, request: Any, model_admin: Any) -> Any:
        product = named_product(request)
        watches = [WATCH + name for name in product.watched_fields.values_list("name", flat=True)] if product else []
        families = [
            ("price", _("Price")),
            ("items", _("Structured data")),
            (HREFLANG, "hreflang"),
            (WATCH, _("Watched fields")),
            (META, _("Meta tags")),
            (LINK_TAG, _("Link tags")),
            (HEADER, _("Headers")),
        ]
        return [(name, say(field_words(name))) for name in (*FIELDS, *watches)] + families

    def narrow(self, rows: Any, value: str) -> Any:
        prefixes = (HREFLANG, WATCH, *NAMED)
        if value in prefixes:
            return rows.filter(field__startswith=value)
        if value not in ("price", "items"):
            return rows.filter(field=value)
        items = rows.exclude(field__in=FIELDS)
        for prefix in prefixes:
            items = items.exclude(field__startswith=prefix)
        return items.filter(field__iendswith="price") if value == "price" else items


class TrayFilter(FixedFilter):
    title = _("Inbox")
    parameter_name = "tray"

    def lookups(self, request: Any, model_admin: Any) -> Any:
        return TRAYS.items()

    def narrow(self, rows: Any, value: str) -> Any:
        return in_tray(rows, value)


class GroupFilter(FixedFilter):
    """Offered once a product is chosen."""

    title = _("page group")
    parameter_name = "group"

    def lookups(self, request: Any, model_admin: Any) -> Any:
        product = named_product(request)
        groups = sorted(product.page_groups.all(), key=lambda group: (not group.name, str(group))) if product else []
        return [*((str(group.pk), str(group)) for group in groups), ("other", _("Other pages"))]

    def has_output(self) -> bool:
        return len(self.lookup_choices) > 1 or bool(self.value())

    def narrow(self, rows: Any, value: str) -> Any:
        group_id = None if value == "other" else value
        if rows.model is Page:
            return rows.filter(group=group_id)
        return rows.filter(page__isnull=False, page__group=group_id)


class KeyPageFilter(FixedFilter):
    title = _("key pages")
    parameter_name = "key_page"

    def lookups(self, request: Any, model_admin: Any) -> Any:
        return [("yes", _("Key pages only"))]

    def narrow(self, rows: Any, value: str) -> Any:
        return rows.key()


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
