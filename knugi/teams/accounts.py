"""What follows a change to a user, a group or a membership.

These are signal handlers because Django's own screens and commands, such as `changepassword`, do the saving.
"""

from collections.abc import Collection
from typing import Any

from axes.utils import reset as lift_lockout
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import Group, User
from django.contrib.sessions.models import Session
from django.db.models.signals import m2m_changed, post_save, pre_delete, pre_save
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext_noop

from knugi.history import record, values_of
from knugi.messages import Message
from knugi.models import Product
from knugi.teams.groups import BUILT_IN, permission_label
from knugi.web_api.credentials import revoke, revoke_all

_USER_FIELDS = {"username", "email", "password", "is_active", "is_staff", "is_superuser"}


@receiver(pre_save, sender=User)
@receiver(pre_save, sender=Group)
def _remember_stored_row(sender: Any, instance: Any, **_: object) -> None:
    instance._stored = sender.objects.filter(pk=instance.pk).first()


@receiver(post_save, sender=User)
def _user_saved(instance: Any, raw: bool, update_fields: Collection[str] | None, **_: object) -> None:
    old, name = instance._stored, instance.username
    # A login may save the same password under a stronger hash.
    if raw or update_fields == {"password"}:
        return
    if old is None or old.password != instance.password:
        lift_lockout(username=name)
    if old is None:
        record(instance, Message("Added the user %(name)s", name=name), after=values_of(instance, _USER_FIELDS))
        return
    names = _USER_FIELDS.intersection(update_fields or _USER_FIELDS)
    record(instance, Message("Changed the user %(name)s", name=name), values_of(old, names), values_of(instance, names))
    if any(getattr(old, flag) != getattr(instance, flag) for flag in names & {"is_active", "is_staff"}):
        _end_sessions(instance)
        revoke_all(instance)


def _end_sessions(user: User) -> None:
    """Django only ignores the sessions of a deactivated user, so they would work again once the user does."""
    live = Session.objects.filter(expire_date__gt=timezone.now())
    theirs = [session.pk for session in live if session.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()


@receiver(pre_delete, sender=User)
def _user_deleted(instance: User, **_: object) -> None:
    instance.products.clear()  # so that each product's history tells of it
    record(instance, Message("Deleted the user %(name)s", name=instance.username), values_of(instance, _USER_FIELDS))


@receiver(post_save, sender=Group)
def _group_saved(instance: Any, raw: bool, **_: object) -> None:
    if raw or instance.name in BUILT_IN:
        return
    if old := instance._stored:
        record(instance, Message("Changed the group %(name)s", name=instance.name), values_of(old), values_of(instance))
    else:
        record(instance, Message("Added the group %(name)s", name=instance.name))


@receiver(pre_delete, sender=Group)
def _group_deleted(instance: Group, **_: object) -> None:
    instance.user_set.clear()  # so that each user's history tells of it
    record(instance, Message("Deleted the group %(name)s", name=instance.name), _labelled(instance.permissions.all()))


@receiver(m2m_changed, sender=Product.members.through)
def _members_changed(action: str, **signal: Any) -> None:
    for link in _changed_links(action, **signal):
        name = link.user.username
        added = Message("Added the member %(name)s", name=name)
        removed = Message("Removed the member %(name)s", name=name)
        record(link.user, added if action == "post_add" else removed, product=link.product)
        if action != "post_add" and not link.user.is_superuser:
            revoke(link.user.share_links.filter(product=link.product))


@receiver(m2m_changed, sender=User.groups.through)
def _groups_changed(action: str, **signal: Any) -> None:
    for link in _changed_links(action, **signal):
        names = {"user": link.user.username, "group": link.group.name}
        added = Message("Added %(user)s to the group %(group)s", **names)
        removed = Message("Removed %(user)s from the group %(group)s", **names)
        record(link.user, added if action == "post_add" else removed)


@receiver(m2m_changed, sender=Group.permissions.through)
def _permissions_changed(action: str, **signal: Any) -> None:
    links = _changed_links(action, **signal)
    for group in {link.group for link in links if link.group.name not in BUILT_IN}:
        permissions = _labelled([link.permission for link in links if link.group == group])
        if action == "post_add":
            record(group, Message("Gave permissions to the group %(name)s", name=group.name), after=permissions)
        else:
            record(group, Message("Took permissions from the group %(name)s", name=group.name), permissions)


def _changed_links(action: str, sender: Any, instance: Any, model: Any, pk_set: Any, **_: object) -> list[Any]:
    """The rows of a many-to-many table that have just been added or are about to go, from either of its sides."""
    if action not in ("post_add", "pre_remove", "pre_clear"):
        return []
    links = sender.objects.filter(**{instance._meta.model_name: instance.pk}).select_related().order_by("pk")
    return list(links if pk_set is None else links.filter(**{f"{model._meta.model_name}__in": pk_set}))


def _labelled(permissions: Any) -> dict[str, Any]:
    return {gettext_noop("Permissions"): [permission_label(each) for each in permissions]}
