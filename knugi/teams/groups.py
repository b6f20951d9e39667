"""The ready-made groups. A group says what a user may do; being a product's member says where."""

from typing import Any

from django.apps import AppConfig
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db.models import Q, QuerySet

from knugi.history import untranslated
from knugi.messages import Message

BUILT_IN = VIEWER, EDITOR = "Viewer", "Editor"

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


def permission_label(permission: Permission) -> Message:
    """Django stores a permission's name in English only."""
    model = permission.content_type.model_class()
    rows = untranslated(model._meta.verbose_name_plural if model else permission.content_type.model)
    match permission.codename.split("_", 1):
        case ["add", "run"]:
            return Message("%(rows)s: crawl now", rows=rows)
        case ["change", "run" | "task"]:
            return Message("%(rows)s: cancel", rows=rows)
        case ["change", "finding"]:
            return Message("%(rows)s: accept and reopen", rows=rows)
        case ["add", _]:
            return Message("%(rows)s: add", rows=rows)
        case ["change", _]:
            return Message("%(rows)s: edit", rows=rows)
        case ["delete", _]:
            return Message("%(rows)s: delete", rows=rows)
    return Message("%(rows)s: view", rows=rows)


def provide_groups(app_config: AppConfig, **options: Any) -> None:
    """After every migration, so that the groups cover the tables of a new version."""
    create_permissions(app_config, **options)  # Django's own turn comes after ours
    for name, permissions in (
        (VIEWER, grantable().filter(codename__startswith="view_")),
        (EDITOR, grantable().exclude(codename="delete_product")),
    ):
        Group.objects.get_or_create(name=name)[0].permissions.set(permissions)
