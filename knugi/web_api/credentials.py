"""What tokens and share links have in common: a secret that is shown once, stored as a hash, and can be revoked."""

from datetime import timedelta
from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from knugi.db.locking import exclusive
from knugi.history import record
from knugi.messages import Message, Refusal
from knugi.models.api_access import ApiToken, ShareLink, hash_of, new_secret

C = TypeVar("C", ApiToken, ShareLink)

# Noting every use would make each read wait for the write lock.
_LAST_USE_PRECISION = timedelta(minutes=10)


def issue(credential: ApiToken | ShareLink) -> str:
    """Save it, and return its secret."""
    user, secret = credential.user, new_secret()
    if not (user.is_active and user.is_staff):
        raise Refusal("%(user)s cannot log in to the console, and so can read nothing.", user=user.username)
    credential.secret_hash = hash_of(secret)
    with exclusive():
        credential.save()
        token = Message("Made the API token %(name)s", name=str(credential))
        link = Message("Made the share link %(name)s", name=str(credential))
        record(user, token if isinstance(credential, ApiToken) else link)
    return secret


def revoke(credentials: QuerySet[Any]) -> int:
    """Returns how many there were."""
    with exclusive():
        found = list(credentials.select_related("user"))
        for credential in found:
            token = Message("Revoked the API token %(name)s", name=str(credential))
            link = Message("Revoked the share link %(name)s", name=str(credential))
            record(credential.user, token if isinstance(credential, ApiToken) else link)
            credential.delete()
    return len(found)


def revoke_all(user: User) -> None:
    revoke(user.api_tokens.all())
    revoke(user.share_links.all())


def authenticate(model: type[C], secret: str) -> C | None:
    live = model.objects.filter(secret_hash=hash_of(secret), user__is_active=True, user__is_staff=True)
    credential, now = live.select_related("user").first(), timezone.now()
    if credential and not (credential.last_used_at and now - credential.last_used_at < _LAST_USE_PRECISION):
        model.objects.filter(pk=credential.pk).update(last_used_at=now)
    return credential
