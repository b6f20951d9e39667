"""The console's lists without their screens, so that filters and permissions are the same everywhere."""

import re
from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.utils import NotRelationField, get_fields_from_path
from django.contrib.auth.models import User
from django.core.exceptions import BadRequest, FieldDoesNotExist, PermissionDenied, SuspiciousOperation
from django.db.models import BooleanField, QuerySet
from django.http import Http404, HttpRequest, QueryDict
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from knugi.exports.links import LINKS
from knugi.exports.tables import TABLES, Table
from knugi.messages import Refusal
from knugi.models import Page
from knugi.models.columns import is_time


def selection(user: User, table: Table, filters: QueryDict) -> QuerySet[Any]:
    """The rows that the table's list shows to the user under these filters, in its order."""
    if table is LINKS:  # they have no list, and go with the pages that they are on
        return table.model.objects.filter(page__in=selection(user, TABLES["urls"], filters).values("pk"))
    model_admin, request = _list_of(table), _request(user, filters)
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


def filters_in_words(user: User, table: Table, filters: QueryDict) -> list[str]:
    """Each filter as the user's list names it, such as "Severity: Error"."""
    request = _request(user, filters)
    request.selects_only = True
    try:
        changelist = _list_of(table).get_changelist_instance(request)
    except (IncorrectLookupParameters, SuspiciousOperation, Http404):
        return [_("The list no longer has these filters.")]
    pairs, unnamed = [], filters.dict()
    for spec in changelist.filter_specs:
        chosen = [choice["display"] for choice in spec.choices(changelist) if choice["selected"]]
        if chosen and (used := unnamed.keys() & set(spec.expected_parameters())):
            pairs.append((spec.title, chosen[0]))
            unnamed = {name: value for name, value in unnamed.items() if name not in used}
    pairs += [_lookup_in_words(table, name, str(value)) for name, value in unnamed.items() if value and name != "o"]
    return [f"{capfirst(label)}: {value}" for label, value in pairs]


def _lookup_in_words(table: Table, name: str, value: str) -> tuple[Any, Any]:
    """One that no menu of the list offers, as a link or a typed address sets it."""
    if name == "q":
        return _("Search"), value
    if name.endswith(("__gte", "__lt")):
        return _("Rows from") if name.endswith("__gte") else _("Rows before"), value
    try:
        field: Any = get_fields_from_path(table.model, re.sub(r"__(id__exact|exact)$", "", name))[-1]
    except (FieldDoesNotExist, NotRelationField):
        return name, value
    if isinstance(field, BooleanField):
        return field.verbose_name, _("Yes") if value in ("1", "True") else _("No")
    return field.verbose_name, f"#{value}" if field.is_relation else dict(field.flatchoices).get(value, value)


def _request(user: User, filters: QueryDict) -> Any:
    request: Any = HttpRequest()
    request.user, request.GET, request.META["QUERY_STRING"] = user, filters, filters.urlencode()
    return request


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
