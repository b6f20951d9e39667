"""Every address that the console has registered, so that a new screen is covered without being listed."""

from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.urls import URLResolver, reverse

from knugi.models import Product, Task


def tables():
    return [*apps.get_app_config("knugi").get_models(), User, Group]


def addresses():
    """Pairs of a URL's name and an address. Where it takes an id, each id that could be meant gives one."""
    for pattern in _patterns(admin.site.get_urls()):
        places = pattern.pattern.regex.groupindex
        if pattern.name in (None, "app_list", "login", "logout"):
            continue
        for value in _ids(pattern.name) if places else [None]:
            yield pattern.name, reverse(f"admin:{pattern.name}", kwargs=dict.fromkeys(places, value))


def _patterns(patterns):
    for pattern in patterns:
        yield from _patterns(pattern.url_patterns) if isinstance(pattern, URLResolver) else [pattern]


def _ids(name):
    named = [model for model in tables() if name.startswith(f"{model._meta.app_label}_{model._meta.model_name}_")]
    rows = [model.objects.order_by("pk").first() for model in named or [Product]]
    tasks = Task.objects.values_list("pk", flat=True) if not named or named == [Task] else []
    return sorted({*(row.pk for row in rows if row), *tasks}) or [1]
