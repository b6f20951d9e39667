"""The history as its screens show it."""

import json

from bs4 import BeautifulSoup

from knugi.models import HistoryEntry, Product

SHELL = "Command or shell"


def history(client, of="history/", **headers):
    """The newest first. Each entry is its user, its action, and a line for each value."""
    address = f"knugi/product/{of.pk}/history/" if isinstance(of, Product) else of
    answer = client.get(f"/admin/{address}", headers=headers)
    assert answer.status_code == 200
    rows = BeautifulSoup(answer.text, "html.parser").select(".history tbody tr")
    return [[" ".join(part.text.split()) for part in row.select("td:nth-child(2), strong, div")] for row in rows]


def actions(client, of="history/"):
    return [entry[1] for entry in history(client, of)]


def stored():
    """All that the table holds, as text."""
    return json.dumps(list(HistoryEntry.objects.values()), default=str)


def edit_product(client, product, /, **fields):
    form = {"name": product.name, "address": product.address}
    form |= {"watched_fields-TOTAL_FORMS": 0, "watched_fields-INITIAL_FORMS": 0}
    answer = client.post(f"/admin/knugi/product/{product.pk}/change/", form | fields)
    assert answer.status_code == 302
    return answer


def edit_user(client, user, **fields):
    form = {"username": user.username, "is_active": "on", "groups": [group.pk for group in user.groups.all()]}
    form |= {"products": [product.pk for product in user.products.all()]}
    answer = client.post(f"/admin/auth/user/{user.pk}/change/", form | fields)
    assert answer.status_code == 302
    return answer
