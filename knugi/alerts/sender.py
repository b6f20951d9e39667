"""Attempts to send, in threads that can be walked away from: neither DNS nor SMTP has a deadline of its own."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from knugi.messages import Message
from knugi.models.alerts import Channel, Delivery, Fate

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 8.0
# For an answer that is slow although the message may have arrived, where giving up would mean another copy.
PATIENT_SECONDS = 30.0


class RecipientOutcome(NamedTuple):
    """What came of it for one recipient."""

    fate: Fate
    reason: Message | None = None


class Unreachable(Exception):
    """The endpoint takes no message for now. `wait` is the seconds for which it asked to be left alone."""

    def __init__(self, reason: Message, wait: float | None = None, *, rate_limited: bool = False) -> None:
        super().__init__(str(reason))
        self.reason = reason
        self.wait = wait
        self.rate_limited = rate_limited


# By recipient. A webhook is one recipient, whose name is empty.
Outcomes = dict[str, RecipientOutcome]


@dataclass(eq=False)
class Outgoing:
    """One message on its way: a delivery or those of several products, and the `wording.Alert` of each."""

    channel: Channel
    recipients: list[str]
    deliveries: list[Delivery]
    alerts: list[dict[str, Any]]


Attempt = tuple[Outgoing, Outcomes | Unreachable]


def own_fault(error: Exception, recipients: list[str]) -> Outcomes:
    reason = Message("Knugi failed while it was sending this alert (%(error)s).", error=type(error).__name__)
    return dict.fromkeys(recipients, RecipientOutcome(Fate.REFUSED, reason))


class Sender:
    """Calls `transmit` with a message, its timeout and its patience, in a thread that never touches the database."""

    def __init__(self, transmit: Callable[[Outgoing, float, float], Outcomes]) -> None:
        self._transmit = transmit
        self._outcomes: queue.SimpleQueue[Attempt] = queue.SimpleQueue()
        # The deadline of each.
        self.in_flight: dict[Outgoing, float] = {}

    def start(self, message: Outgoing, pause: float = 0) -> None:
        if message.channel.kind == Channel.Kind.EMAIL:
            timeout, longest = TIMEOUT_SECONDS, 3 * PATIENT_SECONDS
        else:
            timeout = TIMEOUT_SECONDS if message.deliveries[0].attempts == 1 else PATIENT_SECONDS
            longest = timeout * 1.25
        threading.Thread(target=self._send, args=(message, timeout, pause), daemon=True).start()
        self.in_flight[message] = time.monotonic() + pause + longest

    def next_outcome(self) -> Attempt:
        while True:
            soonest, deadline = min(self.in_flight.items(), key=lambda each: each[1])
            try:
                message, outcome = self._outcomes.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                message, outcome = soonest, Unreachable(Message("The server did not finish answering in time."))
            if self.in_flight.pop(message, None):  # else it was given up already
                return message, outcome

    def _send(self, message: Outgoing, timeout: float, pause: float) -> None:
        time.sleep(pause)
        outcome: Outcomes | Unreachable
        try:
            outcome = self._transmit(message, timeout, PATIENT_SECONDS)
        except Unreachable as error:
            outcome = error
        except Exception as error:  # an alert never fails a crawl
            logger.exception("Alert %s could not be sent.", message.deliveries[0].pk)
            outcome = own_fault(error, message.recipients)
        self._outcomes.put((message, outcome))
