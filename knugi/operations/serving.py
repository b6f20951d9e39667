"""The console on a production web server, with the background worker beside it."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from waitress import create_server

from knugi.messages import Refusal
from knugi.workers.background import Background
from knugi.workers.signals import stop_on_signals

logger = logging.getLogger(__name__)

DEFAULT_BIND = settings.DEFAULT_BIND
_MAX_REQUEST_BYTES = 64 * 1024 * 1024
_EVERY_ADDRESS = ("0.0.0.0", "[::]", "*")


def serve(bind: str, announce: Callable[[str], None], *, cron: bool = False) -> None:
    """Returns after SIGTERM or Ctrl-C. `announce` gets the console's address once it is listening."""
    host, _, port = bind.lower().rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise Refusal("Write the address to listen on as HOST:PORT, such as %(example)s.", example=DEFAULT_BIND)
    try:
        server = create_server(
            get_wsgi_application(),
            listen=bind,
            threads=8,
            ident="Knugi",
            max_request_body_size=_MAX_REQUEST_BYTES,
            # select() fails on descriptors past 1023, which a wide crawl beside the console can reach.
            asyncore_use_poll=True,
            **_behind_proxy(host),
        )
    except (OSError, ValueError) as error:
        raise Refusal(
            "Cannot listen on %(bind)s: %(error)s. Choose another address with --bind.", bind=bind, error=str(error)
        ) from None
    if host in _EVERY_ADDRESS:
        host = "localhost"
        if not settings.KNUGI_BASE_URL:
            logger.warning("To open the console from other machines, set KNUGI_BASE_URL to the address that they use.")
    settings.ALLOWED_HOSTS.append(host)
    if connection.vendor == "sqlite":  # a filter may walk a whole table, which is a third quicker when mapped
        settings.DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA mmap_size=2000000000"
    settings.CONSOLE_URL = settings.KNUGI_BASE_URL or f"http://{host}:{port}"
    with stop_on_signals():
        threading.Thread(target=server.run, daemon=True).start()
        announce(f"{settings.CONSOLE_URL}/admin/")
        Background(cron=cron).run()


def _behind_proxy(host: str) -> dict[str, Any]:
    """Waitress drops the forwarding headers of anyone but the trusted proxy."""
    if not (settings.KNUGI_BASE_URL or settings.KNUGI_TRUSTED_PROXY):
        return {}
    return {
        "trusted_proxy": settings.KNUGI_TRUSTED_PROXY or ("::1" if host == "[::1]" else "127.0.0.1"),
        "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
        # For a proxy that does not say. Taking its requests for plain HTTP would redirect them for ever.
        "url_scheme": "https" if settings.SECURE_SSL_REDIRECT else "http",
    }
