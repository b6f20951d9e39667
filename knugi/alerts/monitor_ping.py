"""Telling an outside monitor that a pass was made, so that it can notice when none is."""

import logging
from contextlib import closing

from knugi.alerts.requesting import trouble_with
from knugi.hosts.client import make_client
from knugi.models import AppSettings

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5.0


def ping_monitor() -> None:
    if url := AppSettings.load().heartbeat_url:
        with closing(make_client(TIMEOUT_SECONDS)) as client:
            fetch = client.get(url, max_bytes=1024, truncate=True)
        if trouble := trouble_with(fetch):
            logger.warning("The heartbeat URL was not reached. %s", trouble)
