"""Sending alerts and recording incidents beside a worker's loop, so that they hold up no crawl and no heartbeat."""

import logging
import threading
import time

from django.db import connection

from knugi.alerts.dispatch import send_alerts
from knugi.findings.incidents.recording import record_all_incidents

logger = logging.getLogger(__name__)

ROUND_SECONDS = 60.0


class AlertThread:
    def __init__(self) -> None:
        self._thread: threading.Thread | None = None
        self._last = time.monotonic()

    def keep_going(self) -> None:
        if time.monotonic() - self._last > ROUND_SECONDS and not (self._thread and self._thread.is_alive()):
            self._last = time.monotonic()
            self._thread = threading.Thread(target=self._round_in_thread, daemon=True)
            self._thread.start()

    def last_round(self) -> None:
        if self._thread:
            self._thread.join()
        send_alerts()
        record_all_incidents()

    def _round_in_thread(self) -> None:
        try:
            send_alerts(may_wait=True)
            record_all_incidents()
        except Exception:
            logger.exception("Alerts could not be sent, or incidents recorded. They wait for the next round.")
        finally:
            connection.close()
