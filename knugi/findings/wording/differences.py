"""What a page had before a finding opened on it, and what it had after."""

from collections.abc import Iterable
from typing import NamedTuple

from knugi.audit.changes import HREFLANG, WATCH
from knugi.audit.codes import field_words
from knugi.audit.codes.structured import STRUCTURED
from knugi.audit.codes.words import FIELDS
from knugi.audit.codes.wrong_page import WRONG_PAGE
from knugi.messages import Message
from knugi.models import Change, Finding

_MOST = 3

# For the findings that carry their own before and after: what those are values of.
_CARRIED = {
    **dict.fromkeys(WRONG_PAGE, Message("Page text")),
    **dict.fromkeys(("price_zero", "price_jump"), Message("Price")),
    **dict.fromkeys(("canonical_foreign", "canonical_lost"), FIELDS["canonical"]),
    "tag_lost": Message("Analytics tags"),
    "became_slow": Message("Response time"),
    "redirect_stopped": FIELDS["redirect"],
}
# For the others: the fields whose changes bear on them. A code that is not here begins with its field's name.
_FIELDS = {
    **dict.fromkeys(("http_error", "removed_failing"), ("status", "final_status")),
    **dict.fromkeys(("became_redirect", "redirect_chain", "redirect_broken"), ("status", "redirect")),
    **dict.fromkeys(("became_noindex", "became_nofollow", "became_nosnippet", "page_expired"), ("robots",)),
    "became_blocked": ("robots_txt",),
    "meta_refresh": ("refresh",),
    "head_lost": ("title", "description", "canonical", "hreflang"),
}


class BeforeAfter(NamedTuple):
    field: Message
    before: str
    after: str


def differences(finding: Finding, changes: Iterable[Change]) -> list[BeforeAfter]:
    """`changes` are all that the crawl which opened the finding saw on its page."""
    values = finding.values
    # A block that cannot be read loses all its items, but its own sentence says more: where it breaks.
    if not finding.last_good_at or finding.code.startswith("jsonld_"):
        return []
    if "before" in values and (field := _carried_field(finding)):
        return [BeforeAfter(field, values["before"], values.get("after", ""))]
    bearing = [change for change in changes if _bears_on(finding, change.field)]
    return [BeforeAfter(field_words(change.field), change.before, change.after) for change in bearing[:_MOST]]


def _carried_field(finding: Finding) -> Message | None:
    if finding.code == "watch_lost":
        return field_words(WATCH + finding.key)
    return FIELDS.get(finding.values.get("field", "")) or _CARRIED.get(finding.code)


def _bears_on(finding: Finding, field: str) -> bool:
    if finding.code not in STRUCTURED and finding.code != "merchant_listing_lost":
        return field.partition(":")[0] in _FIELDS.get(finding.code, finding.code.split("_")[:1])
    if field in FIELDS or field.startswith((WATCH, HREFLANG)):
        return False
    return field.startswith(finding.key) or finding.key.startswith(field)
