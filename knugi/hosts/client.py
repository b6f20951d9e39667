from django.conf import settings

from knugi.net.client import Client


def make_client(timeout: float | None = None) -> Client:
    """The guarded client, as this installation is configured. Close it after use."""
    seconds = settings.KNUGI_FETCH_TIMEOUT if timeout is None else timeout
    return Client(settings.KNUGI_ALLOW_NETWORKS, seconds, settings.KNUGI_CA_BUNDLE or None)
