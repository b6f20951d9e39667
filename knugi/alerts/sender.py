"""Sending in threads that can be walked away from, since neither DNS nor SMTP has a deadline of its own."""

import logging
import queue
import threading
import time

from knugi.alerts.outcome import Outcomes, RecipientOutcome, Unreachable
from knugi.messages import Message
from knugi.models.alerts import Channel, Delivery, Fate

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 8.0
# For an answer that is slow although the message may have arrived, where giving up would mean another copy.
PATIENT_SECONDS = 30.0

Attempt = tuple[Delivery, Outcomes | Unreachable]


class Sender:
    """Its threads never touch the database, so a delivery must come with its product loaded."""

    def __init__(self) -> None:
        self._outcomes: queue.SimpleQueue[Attempt] = queue.SimpleQueue()
        # The deadline of each.
        self.in_flight: dict[Delivery, float] = {}

    def start(self, delivery: Delivery, channel: Channel, recipients: list[str]) -> None:
        if channel.kind == Channel.Kind.EMAIL:
            timeout, longest = TIMEOUT_SECONDS, 3 * PATIENT_SECONDS
        else:
            timeout = TIMEOUT_SECONDS if delivery.attempts == 1 else PATIENT_SECONDS
            longest = timeout * 1.25
        self.in_flight[delivery] = time.monotonic() + longest
        threading.Thread(target=self._send, args=(delivery, channel, recipients, timeout), daemon=True).start()

    def next_outcome(self) -> Attempt:
        while True:
            soonest, deadline = min(self.in_flight.items(), key=lambda each: each[1])
            try:
                delivery, outcome = self._outcomes.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                delivery, outcome = soonest, Unreachable(Message("The server did not finish answering in time."))
            if self.in_flight.pop(delivery, None):  # else it was given up already
                return delivery, outcome

    def _send(self, delivery: Delivery, channel: Channel, recipients: list[str], timeout: float) -> None:
        outcome: Outcomes | Unreachable
        try:
            from knugi.alerts.transports import transmit  # mail and templates are slow to load

            outcome = transmit(delivery, channel, recipients, timeout, PATIENT_SECONDS)
        except Unreachable as error:
            outcome = error
        except Exception as error:  # an alert never fails a crawl
            logger.exception("Alert %s could not be made.", delivery.pk)
            reason = Message("Knugi failed while it was sending this alert (%(error)s).", error=type(error).__name__)
            outcome = dict.fromkeys(recipients, RecipientOutcome(Fate.REFUSED, reason))
        self._outcomes.put((delivery, outcome))
