"""What goes into a review, and what comes out."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from knugi.extract import PageFacts

MAX_KEY = 200


@dataclass
class Observation:
    """One crawl of one page."""

    url: str
    outcome: str
    checked_at: datetime
    status: int | None = None  # of the first answer
    final_url: str = ""  # the last one reached or refused
    final_status: int | None = None
    redirects: list[tuple[int, str]] = field(default_factory=list)  # each hop's status and target
    cause: str = ""
    detail: str = ""
    facts: PageFacts | None = None  # only when the final answer is 2xx
    googlebot_blocked: bool = False

    def __post_init__(self) -> None:
        self.final_url = self.final_url or self.url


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


@dataclass
class Review:
    verdict: str
    problems: list[Problem]
    judged: frozenset[str]  # the codes that this crawl could see: those not among the problems are gone
    changes: list[Difference]
    memory: dict[str, Any]  # to be handed to the page's next review
    baseline: bool  # whether the facts are the page's own, to compare its next crawl with
