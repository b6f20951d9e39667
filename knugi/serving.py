"""The console on a production web server, with the background worker beside it."""

import threading
from collections.abc import Callable

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from waitress import create_server

from knugi.messages import Refusal
from knugi.workers.background import Background
from knugi.workers.signals import stop_on_signals

DEFAULT_BIND = "127.0.0.1:8000"
_MAX_REQUEST_BYTES = 64 * 1024 * 1024


def serve(bind: str, announce: Callable[[str], None], *, cron: bool = False) -> None:
    """Returns after SIGTERM or Ctrl-C. `announce` gets the console's address once it is listening."""
    try:
        server = create_server(
            get_wsgi_application(), listen=bind, threads=8, ident="Knugi", max_request_body_size=_MAX_REQUEST_BYTES
        )
    except (OSError, ValueError) as error:
        raise Refusal("Cannot listen on %(bind)s: %(error)s", bind=bind, error=str(error)) from None
    with stop_on_signals():
        threading.Thread(target=server.run, daemon=True).start()
        announce(f"{settings.KNUGI_BASE_URL or f'http://{bind}'}/admin/")
        Background(cron=cron).run()
