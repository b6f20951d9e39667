from typing import NamedTuple

from knugi.messages import Message

ERROR, WARNING, NOTICE = "error", "warning", "notice"


class Code(NamedTuple):
    """The words for one kind of finding. Their places are filled from a problem's `key` and values."""

    severity: str
    title: Message
    sentence: Message
    advice: Message
    # The values that a user accepts along with a finding. When one of them changes, it is a new finding.
    accepted_as: tuple[str, ...] = ()
    # It may be what the site's owner wants, so the console's advice mentions accepting it.
    may_be_intended: bool = False
