"""Every address that the console has registered, so that a new screen is covered without being listed."""

from urllib.parse import urlencode

from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.urls import URLResolver, reverse

from knugi.models import Finding, PageGroup, Product, SiteChange, Task
from knugi.models.redirects import RedirectMap


def with_product(address, product):
    return f"{address}{'&' if '?' in address else '?'}product_id={product.pk}"


def tables():
    return [*apps.get_app_config("knugi").get_models(), User, Group]


def addresses():
    """Pairs of a URL's name and an address. Where it takes an id, each id that could be meant gives one.

    A screen that names a row in its query comes once more, with that query.
    """
    for pattern in _patterns(admin.site.get_urls()):
        places = pattern.pattern.regex.groupindex
        if pattern.name in (None, "app_list", "login", "logout"):
            continue
        for value in _ids(pattern.name) if places else [None]:
            yield pattern.name, reverse(f"admin:{pattern.name}", kwargs=dict.fromkeys(places, value))
        if query := _row_query(pattern.name):
            yield pattern.name, f"{reverse(f'admin:{pattern.name}')}?{query}"


def _row_query(name):
    parameter, values = {
        "name_group": ("group", PageGroup.objects.named().values_list("pk")),
        "link_target": ("url", Finding.objects.filter(subject_kind=Finding.Kind.TARGET).values_list("subject")),
        "redirects": ("map", RedirectMap.objects.values_list("pk")),
        "redirects_export": ("map", RedirectMap.objects.values_list("pk")),
        "compare": ("task", Task.objects.filter(kind=Task.Kind.COMPARE).values_list("pk")),
    }.get(name, ("", []))
    return urlencode([(parameter, value) for (value,) in values[:1]])


def _patterns(patterns):
    for pattern in patterns:
        yield from _patterns(pattern.url_patterns) if isinstance(pattern, URLResolver) else [pattern]


def _ids(name):
    if name == "site_change":
        return list(SiteChange.objects.values_list("pk", flat=True)) or [1]
    named = [model for model in tables() if name.startswith(f"{model._meta.app_label}_{model._meta.model_name}_")]
    rows = [model.objects.order_by("pk").first() for model in named or [Product]]
    tasks = Task.objects.values_list("pk", flat=True) if not named or named == [Task] else []
    return sorted({*(row.pk for row in rows if row), *tasks}) or [1]
