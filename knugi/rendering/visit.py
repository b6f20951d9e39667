"""What a page did and showed when the browser opened it as a visitor."""

from dataclasses import asdict, dataclass, field
from typing import Any

# In the place of an address: a script or a style element, and code in an attribute or a string.
INLINE, EMBEDDED = "inline", "embedded"
# The kind of a request that counts a visit.
HIT = "hit"

_NOT_STORED = ("text", "hidden_links", "screenshot", "errors", "digests")


@dataclass
class Visit:
    """Amounts of text are bytes of UTF-8 without white space. A visit with a `failure` showed nothing."""

    url: str
    failure: str = ""  # one of `codes.rendering.FAILURES`
    seen_as: str = ""  # the product's settings that bear on what the browser gets
    leads_to: str = ""  # where a script tried to send the visitor
    # The kind and the address of each script and stylesheet that the browser took, and of each hit that it tried.
    ran: list[list[str]] = field(default_factory=list)
    # The same of those that it refused, each with its message.
    refused: list[list[str]] = field(default_factory=list)
    policy: str = ""  # the page's Content-Security-Policy
    # The address and the status or cause of each request that fails for visitors too, and of each that may not.
    failed: list[list[str]] = field(default_factory=list)
    denied: list[list[str]] = field(default_factory=list)
    withheld_posts: bool = False
    with_posts: bool = False

    sent: int = 0  # the text in the HTML as sent
    shown: int = 0  # the text that a visitor sees
    # By hash, the amounts of the text outside menus that a visitor sees or can unfold.
    pieces: dict[str, int] = field(default_factory=dict)
    has_notice: bool = False  # it shows a cookie notice that is no bar, or a dialog in front of the whole page
    styles: list[str] = field(default_factory=list)  # each way in which it differs from the browser's default look
    scripted_tags: list[str] = field(default_factory=list)  # analytics tags that it loads, and that its HTML lacks

    text: str = ""
    hidden_links: list[str] = field(default_factory=list)  # to other hosts, which a visitor can neither see nor open
    written_links: list[str] = field(default_factory=list)  # those of them that scripts write, as bare words
    screenshot: bytes = b""
    errors: list[str] = field(default_factory=list)
    digests: dict[str, int] = field(default_factory=dict)  # of the site's scripts and stylesheets, by address

    @property
    def was_kept_out(self) -> bool:
        """Whether its failure is no fault of the page's."""
        return self.failure in ("refused", "proxy")

    def stored(self) -> dict[str, Any]:
        """What a later visit is compared with, as JSON. `Visit(**stored)` reads it."""
        return {name: value for name, value in asdict(self).items() if name not in _NOT_STORED}
