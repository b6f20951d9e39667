"""What went wrong with a request to a URL that is a secret of a sort, and so is never quoted."""

from knugi.audit.codes import cause_words
from knugi.messages import Message
from knugi.net.fetch import Fetch


def trouble_with(fetch: Fetch) -> Message | None:
    if fetch.ok:
        return None
    if fetch.cause:
        return cause_words(fetch.cause)
    return Message("It answered with status %(status)s.", status=fetch.final_status)
