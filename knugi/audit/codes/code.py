"""What one kind of finding declares about itself. Sets of codes derive from these declarations."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, IntEnum, auto
from typing import Any

from knugi.messages import Message

ERROR, WARNING, NOTICE = "error", "warning", "notice"


class About(Enum):
    """What a finding is about. It ends when that has been seen again without the problem."""

    OUTAGE = auto()  # a host of which no page can be crawled
    HOST = auto()
    FAILURE = auto()  # a page that gives no usable answer. One failure that turns into another is not fixed
    ANSWER = auto()  # anything else that a complete answer shows
    ROBOTS_TXT = auto()
    REDIRECT = auto()  # whether the page answers itself, as it used to
    WRONG_PAGE = auto()  # an answer of 200 that is not the page
    SPEED = auto()
    RENDERING = auto()
    VISIT = auto()  # what the browser check sees of a page that stands for its group
    CONTENT = auto()  # what one reading of the page shows
    INDEXING = auto()  # what in the page keeps it out of search
    LOSS = auto()  # what only a comparison with the page's past shows
    STRUCTURED_DATA = auto()  # all of it together
    ITEM = auto()  # one item of structured data
    OFFER = auto()  # a comparison with the page's past offers
    LINKED_PAGE = auto()  # what the links of the whole site show about a page
    ASSET = auto()  # a stylesheet or a script
    TARGET = auto()  # whatever else pages point at
    SITE = auto()  # each of these has its own check of the whole site
    GOOGLE = auto()  # what Search Console says, which no crawl can show to be gone
    SOURCE = auto()
    REDIRECT_ROW = auto()


class Harm(IntEnum):
    """How much one finding takes away, the gravest first."""

    SITE = 0
    PAGE = 1  # from visitors or from search
    PART = 2  # of a page


class Confirmed(Enum):
    """When a new finding is believed only after a second look."""

    IF_ERROR = auto()
    ALWAYS = auto()  # a busy moment can cause it
    NEVER = auto()  # asking again would show nothing new


class Explains(Enum):
    """What the review of links would find of a page, and leaves to a finding that the page has."""

    ITS_CANONICAL = auto()  # a fault of its canonical's target
    NO_LINK_BACK = auto()  # that it does not name the other languages which name it
    UNFIT_TARGET = auto()  # that a sitemap, a canonical or an hreflang link names it, though it is not indexable


@dataclass(frozen=True)
class Code:
    """The places in its words are filled from a problem's `key` and values."""

    about: About
    severity: str
    title: Message
    sentence: Message
    advice: Message
    _: KW_ONLY
    harm: Harm = Harm.PART
    confirmed: Confirmed = Confirmed.IF_ERROR
    # A regression is an error when it is widespread. Its findings are one break if they share the value `spreads_by`.
    spreads: bool = False
    spreads_by: str = ""
    # Only nearly all of the pages that it can befall are widespread. This field of their `Memory` marks those.
    spreads_among: str = ""
    # Tells by its values a regression that is an error even on one page.
    is_grave: Callable[[Mapping[str, Any]], bool] = lambda values: False
    # Tells by its values a finding that one page cannot show to be a mistake, so that only its reach makes it an error.
    is_doubtful: Callable[[Mapping[str, Any]], bool] = lambda values: False
    # Tells by its values a finding that is no error, however wide and even on a key page.
    is_harmless: Callable[[Mapping[str, Any]], bool] = lambda values: False
    # On nearly all pages of a first crawl it is a launch mistake.
    closes_to_search: bool = False
    # The codes that follow from this one. They are not reported beside it, and one that it replaces is not fixed.
    hides: tuple[str, ...] = ()
    explains: Explains | None = None
    # The tag of the head that is gone. Several that go together are one finding.
    head_tag: str = ""
    # Where the baseline lacks this part of a reading, the finding is no regression. Checks of content need not say.
    reads: str = ""
    # The values that a user accepts along with a finding. When one of them changes, it is a new finding.
    accepted_as: tuple[str, ...] = ()
    # While it is accepted, this aspect is also compared with the page's last reading, so that a further loss is heard.
    accepted_aspect: str = ""
    # It may be what the site's owner wants, so the console's advice mentions accepting it.
    may_be_intended: bool = False
    # It concerns how the site is watched, and says nothing of the site's health.
    about_monitoring: bool = False
    # Its subject could not be seen, so it fails a gate at any level unless it is accepted.
    unseen: bool = False
    # It asks whether the pages that left the source may be retired, so the user's answer closes it.
    asks_to_retire: bool = False
    bars_rich_result: bool = False
    # Its target is a file that pages load, as an asset always is.
    about_file: bool = False
    # The title of a regression, where `title` also serves for what was always so.
    lost_title: Message | None = None
    # What befell several `%(pages)s`. Without it, they go by the title.
    headline: Message | None = None
    # What its values `before` and `after` are values of, or else the fields of the changes that bear on it.
    compares: Message | None = None
    fields: tuple[str, ...] = ()
    # For a reader who has no console, where the usual words will not do.
    client_title: Message | None = None
    client_advice: Message | None = None
    # For a comparison, where a crawl's advice will not do. It goes by the key, and "" stands for any other.
    staging_advice: Mapping[str, Message] = field(default_factory=dict)
