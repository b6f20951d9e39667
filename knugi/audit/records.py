"""What goes into a review, and what comes out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from knugi.audit.memory import Memory
from knugi.audit.own_text import Repeated
from knugi.audit.targets import TargetAnswer, is_local
from knugi.extract import PageFacts
from knugi.extract.link_list import LinkList
from knugi.extract.reading import BodyText, FullText
from knugi.messages import Message
from knugi.net.fetch import Fetch

MAX_KEY = 200


class Rendering(NamedTuple):
    """What happened in the browser. The values after `assets` are there only without one."""

    sent: PageFacts
    errors: list[str]
    failed_requests: list[tuple[str, str]]  # each address, with its status or cause
    failure: str  # one of `codes.rendering.FAILURES`, or ""
    assets: Mapping[str, TargetAnswer] = {}  # the scripts and stylesheets that were fetched for it, by address
    differences: Sequence[str] = ()  # the parts that matter, and that scripts changed
    scripted: Sequence[str] = ()  # all the facts that scripts changed
    sides: Mapping[str, list[Any]] = {}  # each part in short, as sent and as rendered
    screenshot: bytes = b""
    with_images: bool = False  # of the screenshot
    long_script: str = ""  # the address of one that Googlebot would cut
    # Scripts have changed another page of its group, and left none alone in this run. So a difference is the group's.
    speaks_for_group: bool = False


@dataclass(kw_only=True)
class Observation(Fetch):
    """What one fetch of a page showed, without its body. Nothing has been concluded from it yet."""

    checked_at: datetime
    facts: PageFacts | None = None  # only when the final answer is 2xx
    text: BodyText | None = None  # only when that answer is HTML
    wording: dict[int, str] = field(default_factory=dict)  # see `Reading`
    links: LinkList | None = None  # whenever there are facts
    full_text: FullText = field(default_factory=FullText)
    html: bytes = b""  # as it was sent, and only in a crawl
    googlebot_blocked: bool = False
    barred_target: str = ""  # when it is not the page that Googlebot is barred from, but where it redirects to
    device: str = "desktop"
    # Where the facts come from: "rendered", or else the HTML as sent. That is "sampled" when rendering changed nothing
    # that matters, "plain" when that was so of its group's samples, "unrendered" for want of a browser or of requests,
    # and otherwise "sent". When rendering has "failed" there are no facts.
    view: str = "sent"
    rendering: Rendering | None = None
    what_to_install: Message | None = None
    # For the browser check: a fingerprint of its code that is not the stored one, and the difference between the two.
    fingerprint: tuple[int, int | None] | None = None


class Problem(NamedTuple):
    """The code and the key name one cause, on every page that has it and for as long as it lasts."""

    code: str
    key: str
    values: dict[str, Any]


class Difference(NamedTuple):
    """An absent value is ""."""

    field: str
    before: str
    after: str


@dataclass(frozen=True)
class Past:
    """What is known of a page already. `facts`, `text` and `excerpt` are of its last reading, at `read_at`."""

    memory: Memory = field(default_factory=Memory)
    facts: PageFacts | None = None
    text: BodyText | None = None
    excerpt: str = ""
    read_at: datetime | None = None
    lasting: frozenset[tuple[str, str]] = frozenset()  # the code and the key of each finding that it has
    accepted: frozenset[str] = frozenset()  # the codes of those that are accepted
    links: bytes | None = None  # `LinkList.targets` of its last reading


class Neighbour(NamedTuple):
    url: str
    title: str
    text: BodyText
    is_front_page: bool


class Site(NamedTuple):
    """What is known of a page's site.

    `neighbours` gives other pages that have a title, or one of some fingerprints. `latest` gives the texts that were
    read last in other groups, whose pages are no variants of this one. `forms_nearby` gives the forms that
    other pages of its group, or else of the site, have or had. `is_private` tells an address that is not for visitors.
    """

    repeated: Repeated = Repeated()
    neighbours: Callable[[str, list[int]], Iterable[Neighbour]] = lambda title, fingerprints: ()
    latest: Callable[[], Iterable[BodyText]] = tuple
    has_group: bool = False
    forms_nearby: Callable[[], Sequence[Sequence[str]]] = tuple
    is_front_page: Callable[[], bool] = bool
    is_private: Callable[[str], bool] = is_local


@dataclass
class Review:
    verdict: str
    problems: list[Problem]
    judged: frozenset[str]  # the codes that this crawl could see: those not among the problems are gone
    changes: list[Difference]
    memory: Memory  # to be handed to the page's next review
    baseline: bool  # whether the facts are the page's own, to compare its next crawl with
    superseded: frozenset[str] = frozenset()  # the codes whose findings, if not among the problems, end without a fix
    outgrown: frozenset[str] = frozenset()  # the codes whose accept ends, since the page has changed further
    is_wrong_page: bool = False  # a 2xx answer that is not the page
    is_new_view: bool = False  # its baseline was made in another way, so its links are not compared
    # The causes that are new since the page's last crawl, and those that only newer rules have made visible.
    regressions: frozenset[tuple[str, str]] = frozenset()
    always_so: frozenset[tuple[str, str]] = frozenset()
    coverage_types: list[str] = field(default_factory=list)  # of a baseline's structured data
