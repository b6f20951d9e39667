"""Users' tokens for the API. A user is given as their name or themselves."""

from django.contrib.auth.models import User
from django.db.models import QuerySet

from knugi.messages import Refusal
from knugi.models.api_access import ApiToken
from knugi.web_api.credentials import issue, revoke


def create_token(user: User | str, name: str = "") -> str:
    """A new token beside the user's others. Only its hash is kept."""
    return issue(ApiToken(user=_find(user), name=name.strip()))


def list_tokens(user: User | str) -> QuerySet[ApiToken]:
    return _find(user).api_tokens.all()


def revoke_tokens(user: User | str, id: int | None = None) -> int:
    """The one with that id, or else all of the user's. Returns how many."""
    if id is None:
        return revoke(list_tokens(user))
    if not revoke(list_tokens(user).filter(pk=id)):
        raise Refusal("%(user)s has no token #%(id)s.", user=str(user), id=id)
    return 1


def _find(user: User | str) -> User:
    if found := User.objects.filter(username=str(user)).first():
        return found
    raise Refusal("There is no user “%(user)s”.", user=str(user))
