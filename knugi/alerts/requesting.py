"""Requests to URLs that are secrets of a sort: guarded like any other, and never quoted."""

from django.conf import settings

from knugi.audit.codes import cause_words
from knugi.messages import Message
from knugi.net.client import Client
from knugi.net.fetch import Fetch


def impatient_client(timeout: float) -> Client:
    return Client(settings.KNUGI_ALLOW_NETWORKS, timeout, settings.KNUGI_CA_BUNDLE or None)


def trouble_with(fetch: Fetch) -> Message | None:
    if fetch.ok:
        return None
    if fetch.cause:
        return cause_words(fetch.cause)
    return Message("It answered with status %(status)s.", status=fetch.final_status)
