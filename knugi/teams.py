"""The ready-made groups. A group says what a user may do; being a product's member says where."""

from typing import Any

from django.apps import AppConfig
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db.models import Q, QuerySet
from django.utils.text import capfirst
from django.utils.translation import pgettext_lazy

VIEWER, EDITOR = "Viewer", "Editor"

_VERBS: dict[str, Any] = {
    "view": pgettext_lazy("permission", "view"),
    "add": pgettext_lazy("permission", "add"),
    "change": pgettext_lazy("permission", "edit"),
    "delete": pgettext_lazy("permission", "delete"),
}
_DEEDS = {
    "add_run": pgettext_lazy("permission", "crawl now"),
    "change_run": pgettext_lazy("permission", "cancel"),
    "change_task": pgettext_lazy("permission", "cancel"),
    "change_finding": pgettext_lazy("permission", "accept and reopen"),
}

# Tables that only superusers see, or that no screen shows.
_UNSHARED = (
    *("appsettings", "schedule", "systemstatus", "pass"),
    *(
        "acceptedcode",
        "alertedcause",
        "chainedfiring",
        "facts",
        "host",
        "notice",
        "queuedpage",
        "taskline",
        "upload",
        "worker",
    ),
)
# What only Knugi does.
_AUTOMATIC = Q(content_type__model__in=("result", "change", "delivery"), codename__regex="^(add|change|delete)_") | Q(
    codename__in=("add_finding", "delete_finding", "delete_run", "delete_task")
)


def grantable() -> QuerySet[Permission]:
    """The permissions that a group can make use of."""
    own = Permission.objects.filter(content_type__app_label="knugi")
    return own.exclude(content_type__model__in=_UNSHARED).exclude(_AUTOMATIC)


def permission_label(permission: Permission) -> str:
    """Django stores a permission's name in English only."""
    verb = _DEEDS.get(permission.codename) or _VERBS.get(permission.codename.partition("_")[0], permission.name)
    model = permission.content_type.model_class()
    return f"{capfirst(model._meta.verbose_name_plural if model else permission.content_type.name)}: {verb}"


def provide_groups(app_config: AppConfig, **options: Any) -> None:
    """After every migration, so that the groups cover the tables of a new version."""
    create_permissions(app_config, **options)  # Django's own turn comes after ours
    for name, permissions in (
        (VIEWER, grantable().filter(codename__startswith="view_")),
        (EDITOR, grantable().exclude(codename="delete_product")),
    ):
        Group.objects.get_or_create(name=name)[0].permissions.set(permissions)
