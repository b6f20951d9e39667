"""What can come of an attempt to send a message."""

from typing import NamedTuple

from knugi.messages import Message
from knugi.models.alerts import Fate


class RecipientOutcome(NamedTuple):
    """What came of it for one recipient."""

    fate: Fate
    reason: Message | None = None


class Unreachable(Exception):
    """The endpoint takes no message for now. `wait` is the seconds for which it asked to be left alone."""

    def __init__(self, reason: Message, wait: float | None = None) -> None:
        super().__init__(str(reason))
        self.reason = reason
        self.wait = wait


# By recipient. A webhook is one recipient, whose name is empty.
Outcomes = dict[str, RecipientOutcome]
