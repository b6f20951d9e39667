"""What the screens share: reading through `visible_to`, the chosen product, and lists that stay quick."""

import re
from collections.abc import Iterable
from contextlib import nullcontext
from functools import cached_property, wraps
from typing import Any

from django.contrib import admin
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.utils.decorators import method_decorator
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.text import capfirst
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from knugi.admin.edit_forms import EditForm
from knugi.admin.exporting import ExportMixin
from knugi.admin.screens import View
from knugi.db.locking import exclusive
from knugi.models import HistoryEntry, Product

# A redirect map or a comparison may name any public address, so it takes what adding pages and crawling them does.
TO_FETCH_ANY_ADDRESS = ("knugi.add_page", "knugi.add_run")
_FEW = 500


def render_page(request: Any, template: str, title: Any, **context: Any) -> TemplateResponse:
    request.current_app = admin.site.name
    return TemplateResponse(request, template, admin.site.each_context(request) | {"title": title} | context)


def go_back(request: Any) -> HttpResponse:
    """To the screen that a form names as `next`, if that is one of ours."""
    back = request.POST.get("next", "")
    return redirect(back if back.startswith("/") and url_has_allowed_host_and_scheme(back, None) else "admin:index")


def exclusive_post(view: View) -> View:
    """For a view with an `EditForm`: nobody else's change comes between reading the row and saving it."""

    @wraps(view)
    def locked(request: Any, *args: Any, **kwargs: Any) -> Any:
        with exclusive() if request.method == "POST" else nullcontext():
            return view(request, *args, **kwargs)

    return locked


def parse_id(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise Http404
    return int(text)


def named_product(request: Any) -> Product | None:
    """The product of `product_id`, in the address or else in the form. Someone else's is not found."""
    if text := request.GET.get("product_id") or request.POST.get("product_id"):
        return get_object_or_404(Product.objects.visible_to(request.user), pk=parse_id(text))
    return None


def chosen_product(request: Any) -> Product | None:
    """The named product, or else the user's first. None when the user has no product."""
    return named_product(request) or Product.objects.visible_to(request.user).first()


def named_client(request: Any) -> str | None:
    """The `client` in the address. One of which the user sees no product is not found."""
    client = request.GET.get("client") or None
    if client and not Product.objects.visible_to(request.user).filter(client=client).exists():
        raise Http404
    return client


def of_named_client(request: Any, rows: Any) -> Any:
    """These products, or these rows that have a product, narrowed to the named client if there is one."""
    if not (client := named_client(request)):
        return rows
    products = Product.objects.filter(client=client)
    return rows.filter(client=client) if rows.model is Product else rows.filter(product__in=products)


def history_page(request: Any, entries: Any) -> Any:
    """The page that is asked for, of those history entries that the user may see."""
    return Paginator(entries.visible_to(request.user).select_related("product"), 100).get_page(request.GET.get("p"))


class ProductFilter(admin.SimpleListFilter):
    """Offers the user's own products only, which Django's filter for a relation would not."""

    title = _("product")
    parameter_name = "product_id"

    def lookups(self, request: Any, model_admin: Any) -> Iterable[tuple[Any, str]]:
        products = of_named_client(request, Product.objects.visible_to(request.user))
        return products.order_by("name").values_list("pk", "name")

    def has_output(self) -> bool:
        return True

    def queryset(self, request: Any, queryset: Any) -> Any:
        return queryset.filter(product=parse_id(text)) if (text := self.value()) else queryset


class ClientFilter(admin.SimpleListFilter):
    """Offered outside a product, when one of the user's products has a client."""

    title = _("client")
    parameter_name = "client"

    def lookups(self, request: Any, model_admin: Any) -> Iterable[tuple[Any, str]]:
        if request.GET.get("product_id") and not self.value():
            return []
        return [(client, client) for client in Product.objects.visible_to(request.user).clients()]

    def has_output(self) -> bool:
        return bool(self.lookup_choices or self.value())

    def queryset(self, request: Any, queryset: Any) -> Any:
        return of_named_client(request, queryset)


class BoundedPaginator(Paginator):
    """Stops counting at a number of rows that nobody pages through."""

    most = 100_000

    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return rows.order_by().values("pk")[: self.most].count()


def is_filtered(changelist: ChangeList) -> bool:
    """The product is no filter: it is where the user is."""
    return bool(changelist.get_filters_params().keys() - {"product_id"})


class QuickList(ChangeList):
    def get_results(self, request: Any) -> None:
        if getattr(request, "selects_only", False):
            self.queryset.filter(pk=0).exists()  # reads no row, but raises now for a value that SQLite cannot hold
            return
        # A filter that few rows pass walks the whole table. Keeping their ids saves the count and the list a walk each.
        ids = list(self.queryset.order_by().values_list("pk", flat=True)[:_FEW])
        if len(ids) < _FEW:
            self.queryset = self.queryset.filter(pk__in=ids)
        super().get_results(request)
        model_admin: Any = self.model_admin
        self.result_list = self.result_list.prefetch_related(*model_admin.list_prefetch)


class SuperusersOnly:
    def has_add_permission(self, request: Any) -> bool:
        return request.user.is_superuser

    def has_view_permission(self, request: Any, obj: Any = None) -> bool:
        return request.user.is_superuser

    has_change_permission = has_delete_permission = has_view_permission


class StrictAdmin(admin.ModelAdmin):
    """Checks what Django's lists and forms would hand to the database as they come."""

    # What links may filter by, beyond `list_filter`.
    url_lookups: tuple[str, ...] = ()

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """Django allows any lookup on a model's own columns, by which a secret could be read letter by letter."""
        offered = {
            getattr(each, "parameter_name", None) or (each[0] if isinstance(each, tuple | list) else each)
            for each in self.get_list_filter(request)
        }
        return re.sub(r"__(id__exact|exact|isnull|gte|lt)$", "", lookup) in {*offered, *self.url_lookups}

    def get_changelist_instance(self, request: Any) -> Any:
        try:
            return super().get_changelist_instance(request)
        except OverflowError as error:  # a number or a time that SQLite cannot hold
            raise IncorrectLookupParameters from error

    def response_action(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        for text in request.POST.getlist(ACTION_CHECKBOX_NAME):
            parse_id(text)
        return super().response_action(request, *args, **kwargs)

    def get_object(self, request: Any, object_id: str, from_field: Any = None) -> Any:
        return super().get_object(request, object_id, from_field or None)

    def history_view(self, request: Any, object_id: str, extra_context: Any = None) -> Any:
        response = super().history_view(request, object_id, extra_context)
        if context := getattr(response, "context_data", None):
            context["entries"] = history_page(request, HistoryEntry.objects.about(context["object"]))
        return response

    def log_addition(self, *args: Any, **kwargs: Any) -> Any:
        """Django's own log stays empty: `knugi.history` has the changes, with their values."""

    log_change = log_deletions = log_addition

    @method_decorator(exclusive_post)
    def changeform_view(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        return super().changeform_view(request, *args, **kwargs)

    def get_form(self, request: Any, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change=change, **kwargs)
        return type(form.__name__, (form, EditForm), {}) if obj else form


class ListAdmin(ExportMixin, StrictAdmin):
    """For a model whose manager has `visible_to`."""

    paginator = BoundedPaginator
    list_per_page = 50
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    # What an empty list says.
    empty_text: Any = _("Nothing here yet.")
    # Relations that are fetched for the rows on show only. A join would be made for every row before the sort.
    list_prefetch: tuple[str, ...] = ()

    def __init__(self, *args: Any) -> None:
        """Every list that can be narrowed to a product can be narrowed to a client."""
        super().__init__(*args)
        filters: list[Any] = list(self.list_filter)
        if ProductFilter in filters:
            filters.insert(filters.index(ProductFilter), ClientFilter)
            self.list_filter = filters  # type: ignore[misc]

    def get_queryset(self, request: Any) -> Any:
        rows: Any = super().get_queryset(request)
        return rows.visible_to(request.user)

    def get_changelist(self, request: Any, **kwargs: Any) -> Any:
        return QuickList

    def get_list_display(self, request: Any) -> Any:
        columns = super().get_list_display(request)
        return [each for each in columns if each != "product"] if request.GET.get("product_id") else columns

    def get_action_choices(self, request: Any, default_choices: Any = None) -> Any:
        return super().get_action_choices(request, [("", gettext("Choose an action"))])

    def get_list_select_related(self, request: Any) -> Any:
        return () if self.list_prefetch else super().get_list_select_related(request)

    def formfield_for_foreignkey(self, db_field: Any, request: Any, **kwargs: Any) -> Any:
        if db_field.related_model is Product:
            kwargs.setdefault("queryset", Product.objects.visible_to(request.user))
        return super().formfield_for_foreignkey(db_field, request, **kwargs)

    def changelist_view(self, request: Any, extra_context: Any = None) -> Any:
        context = {"title": capfirst(self.opts.verbose_name_plural), "product": named_product(request)}
        return super().changelist_view(request, context | (extra_context or {}))


class RecordAdmin(ListAdmin):
    """For rows that only Knugi writes. A row's page is `detail`, not a form."""

    def has_add_permission(self, request: Any) -> bool:
        return False

    def has_change_permission(self, request: Any, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: Any, obj: Any = None) -> bool:
        return False

    def change_view(self, request: Any, object_id: str, form_url: str = "", extra_context: Any = None) -> Any:
        return self.detail(request, self.viewable(request, object_id))

    def detail(self, request: Any, row: Any) -> Any:
        return super().change_view(request, str(row.pk))

    def viewable(self, request: Any, object_id: str) -> Any:
        if not self.has_view_permission(request):
            raise PermissionDenied
        return get_object_or_404(self.get_queryset(request), pk=parse_id(object_id))
