"""The console's lists without their screens, so that filters and permissions are the same everywhere."""

from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.auth.models import User
from django.core.exceptions import BadRequest, PermissionDenied, SuspiciousOperation
from django.db.models import QuerySet
from django.http import HttpRequest, QueryDict

from knugi.exports.links import LINKS
from knugi.exports.tables import TABLES, Table
from knugi.messages import Refusal
from knugi.models import Page
from knugi.models.columns import is_time


def selection(user: User, table: Table, filters: QueryDict) -> QuerySet[Any]:
    """The rows that the table's list shows to the user under these filters, in its order."""
    if table is LINKS:  # they have no list, and go with the pages that they are on
        return table.model.objects.filter(page__in=selection(user, TABLES["urls"], filters).values("pk"))
    model_admin = _list_of(table)
    request: Any = HttpRequest()
    request.user, request.GET, request.META["QUERY_STRING"] = user, filters, filters.urlencode()
    if not model_admin.has_view_permission(request):
        raise PermissionDenied
    for name, value in filters.items():
        if name not in ("q", "o") and not model_admin.lookup_allowed(name, value, request):
            raise Refusal("This list has no filter “%(name)s”.", name=name)
    _check_choices(table, filters)
    try:
        return model_admin.selection(request)
    except (IncorrectLookupParameters, BadRequest, SuspiciousOperation):
        raise Refusal("The list cannot be filtered by %(filters)s.", filters=filters.urlencode()[:200]) from None


def filter_names(table: Table) -> list[str]:
    model_admin = _list_of(table)
    names = ["q"] if model_admin.search_fields else []
    for each in (*model_admin.list_filter, *model_admin.url_lookups):
        name = getattr(each, "parameter_name", None) or (each if isinstance(each, str) else each[0])
        names += [f"{name}__gte", f"{name}__lt"] if is_time(name) else [name]
    return list(dict.fromkeys(names))


def _list_of(table: Table) -> Any:
    import_module(settings.ROOT_URLCONF)  # which registers the lists
    return admin.site.get_model_admin(Page if table is LINKS else table.model)


def _check_choices(table: Table, filters: QueryDict) -> None:
    """A mistyped state would select no row, which reads as all being well."""
    model_admin = _list_of(table)
    for field in table.model._meta.fields:
        if field.choices and field.name in (*model_admin.list_filter, *model_admin.url_lookups):
            known = [str(value) for value, _label in field.flatchoices]
            if not {*filters.getlist(field.name), *filters.getlist(f"{field.name}__exact")} <= set(known):
                raise Refusal("%(name)s must be one of: %(values)s.", name=field.name, values=", ".join(known))
