from typing import Literal

from knugi.messages import Message

Fault = Literal["message", "recipients", "endpoint"]


class Undelivered(Exception):
    """`fault` is how far the trouble reaches, and so which other messages must wait too."""

    def __init__(self, reason: Message, fault: Fault = "endpoint") -> None:
        super().__init__(str(reason))
        self.reason = reason
        self.fault = fault
