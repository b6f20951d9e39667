"""What goes into a review, and what comes out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from knugi.audit.own_text import Repeated
from knugi.extract import PageFacts
from knugi.extract.link_list import LinkList
from knugi.extract.reading import BodyText
from knugi.net.fetch import Fetch

MAX_KEY = 200


@dataclass(kw_only=True)
class Observation(Fetch):
    """What one fetch of a page showed, without its body. Nothing has been concluded from it yet."""

    checked_at: datetime
    facts: PageFacts | None = None  # only when the final answer is 2xx
    text: BodyText | None = None  # only when that answer is HTML
    wording: dict[int, str] = field(default_factory=dict)  # see `Reading`
    links: LinkList | None = None  # whenever there are facts
    googlebot_blocked: bool = False
    barred_target: str = ""  # when it is not the page that Googlebot is barred from, but where it redirects to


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

    memory: dict[str, Any] = field(default_factory=dict)
    facts: PageFacts | None = None
    text: BodyText | None = None
    excerpt: str = ""
    read_at: datetime | None = None
    lasting: frozenset[tuple[str, str]] = frozenset()  # the code and the key of each finding that it has
    accepted: frozenset[str] = frozenset()  # the codes of those that are accepted


class Neighbour(NamedTuple):
    url: str
    title: str
    text: BodyText
    is_front_page: bool


class Site(NamedTuple):
    """What is known of a page's site. `neighbours` gives other pages that have a title, or one of some fingerprints."""

    repeated: Repeated = Repeated()
    neighbours: Callable[[str, list[int]], Iterable[Neighbour]] = lambda title, fingerprints: ()


@dataclass
class Review:
    verdict: str
    problems: list[Problem]
    judged: frozenset[str]  # the codes that this crawl could see: those not among the problems are gone
    changes: list[Difference]
    memory: dict[str, Any]  # to be handed to the page's next review
    baseline: bool  # whether the facts are the page's own, to compare its next crawl with
    superseded: frozenset[str] = frozenset()  # the codes whose findings, if not among the problems, end without a fix
    is_wrong_page: bool = False  # a 2xx answer that is not the page
    # The causes that are new since the page's last crawl, and those that only newer rules have made visible.
    regressions: frozenset[tuple[str, str]] = frozenset()
    always_so: frozenset[tuple[str, str]] = frozenset()
