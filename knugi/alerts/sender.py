"""Sending in threads that can be walked away from, since neither DNS nor SMTP has a deadline of its own."""

import logging
import queue
import threading
import time

from knugi.alerts.undelivered import Undelivered
from knugi.messages import Message
from knugi.models.alerts import Channel, Delivery

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 8.0

Attempt = tuple[Delivery, Undelivered | None]


class Sender:
    """Its threads never touch the database, so a delivery must come with its product loaded."""

    def __init__(self) -> None:
        self._outcomes: queue.SimpleQueue[Attempt] = queue.SimpleQueue()
        # The deadline of each, the earliest first.
        self.in_flight: dict[Delivery, float] = {}

    def start(self, delivery: Delivery, channel: Channel) -> None:
        self.in_flight[delivery] = time.monotonic() + TIMEOUT_SECONDS * 1.25
        threading.Thread(target=self._send, args=(delivery, channel), daemon=True).start()

    def next_outcome(self) -> Attempt:
        while True:
            oldest, deadline = next(iter(self.in_flight.items()))
            try:
                delivery, failure = self._outcomes.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                delivery, failure = oldest, Undelivered(Message("The server did not finish answering in time."))
            if self.in_flight.pop(delivery, None):  # else it was given up already
                return delivery, failure

    def _send(self, delivery: Delivery, channel: Channel) -> None:
        failure = None
        try:
            from knugi.alerts.transports import transmit  # mail and templates are slow to load

            transmit(delivery, channel, TIMEOUT_SECONDS)
        except Undelivered as error:
            failure = error
        except Exception as error:  # an alert never fails a crawl
            logger.exception("Alert %s could not be made.", delivery.pk)
            reason = Message("Knugi failed while it was sending this alert (%(error)s).", error=type(error).__name__)
            failure = Undelivered(reason, "message")
        self._outcomes.put((delivery, failure))
