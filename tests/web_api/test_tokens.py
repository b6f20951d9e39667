import json
import re

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.test import Client

from knugi import api
from knugi.models import HistoryEntry
from knugi.models.api_access import ApiToken
from tests.upgrades.listings import printed


def status(token):
    return Client().get("/api/v1/products", headers={"Authorization": f"Bearer {token}"}).status_code


def test_the_command_creates_lists_and_revokes(admin_user, member):
    first, second, third = (printed("token", "create", "admin", "--name", name).strip() for name in "abc")
    other = member("Viewer").user
    others = api.create_token(other)
    assert status(first) == 200
    listed = json.loads(printed("token", "list", "admin", "--json"))
    assert [(row["name"], bool(row["last_used_at"])) for row in listed] == [("a", True), ("b", False), ("c", False)]
    assert first[6:] not in str([*ApiToken.objects.values(), *HistoryEntry.objects.values()])
    with pytest.raises(CommandError, match="has no token"):
        printed("token", "revoke", other.username, listed[0]["id"])
    printed("token", "revoke", "admin", listed[0]["id"])
    assert [status(first), status(second)] == [401, 200]
    printed("token", "revoke", "admin")
    assert [status(second), status(third), status(others)] == [401, 401, 200]
    assert f"Revoked the API token #{listed[2]['id']} c" in map(str, HistoryEntry.objects.about(admin_user))
    with pytest.raises(CommandError, match="no user “nobody”"):
        printed("token", "create", "nobody")


@pytest.mark.parametrize("flag", ["is_active", "is_staff"])
def test_a_token_ends_with_the_account_and_does_not_come_back(member, flag):
    user = member("Viewer").user
    token = api.create_token(user)
    User.objects.update(**{flag: False})
    assert status(token) == 401
    with pytest.raises(CommandError, match="cannot log in"):
        printed("token", "create", user.username)
    User.objects.update(**{flag: True})
    for value in (False, True):
        setattr(user, flag, value)
        user.save()
    assert status(token) == 401


def test_a_user_who_has_a_token_can_be_deleted(member, boss):
    user = member("Viewer").user
    token = api.create_token(user)
    assert boss.post(f"/admin/auth/user/{user.pk}/delete/", {"post": "yes"}).status_code == 302
    assert status(token) == 401


def test_the_screen_shows_a_token_once_and_only_its_user_or_a_superuser_revokes_it(member, boss):
    owner, other = member("Viewer"), member("Editor")
    (token,) = re.findall(r"knugi_[\w-]{43}", owner.post("/admin/api/", {"create": "", "name": "<b>Looker"}).text)
    assert token not in owner.get("/admin/api/").text
    assert ["&lt;b&gt;Looker" in each.get("/admin/api/").text for each in (owner, other, boss)] == [True, False, True]
    revoking = {"revoke_token": ApiToken.objects.get().pk}
    other.post("/admin/api/", revoking)
    assert status(token) == 200
    boss.post("/admin/api/", revoking)
    assert status(token) == 401
