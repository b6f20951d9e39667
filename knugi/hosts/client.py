from django.conf import settings

from knugi.net.client import Client


def make_client() -> Client:
    """The guarded client, as this installation is configured. Close it after use."""
    return Client(settings.KNUGI_ALLOW_NETWORKS, settings.KNUGI_FETCH_TIMEOUT, settings.KNUGI_CA_BUNDLE or None)
