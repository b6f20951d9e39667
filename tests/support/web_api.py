"""Calling the read API as a program would: with a token, and without a session."""

from django.http import QueryDict
from django.test import Client

from knugi import api
from knugi.web_api.share_links import create_share_link


def reader(user):
    return Client(headers={"Authorization": f"Bearer {api.create_token(user)}"})


def share(user, table, filters=""):
    return create_share_link(user, table, QueryDict(filters))


def read_all(client, url):
    """The rows of every page, and the cursor to go on from."""
    rows = []
    while url:
        answer = client.get(url)
        assert answer.status_code == 200, answer.text
        rows += answer.json()["items"]
        url = answer.json()["next"]
    return rows, answer["Knugi-Cursor"]
