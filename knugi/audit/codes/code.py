from typing import NamedTuple

from knugi.messages import Message

ERROR, WARNING, NOTICE = "error", "warning", "notice"


class Code(NamedTuple):
    """The words for one kind of finding. Their places are filled from a problem's `key` and values."""

    severity: str
    title: Message
    sentence: Message
    advice: Message
