"""What goes into a review, and what comes out."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from knugi.extract import PageFacts
from knugi.net.fetch import Fetch

MAX_KEY = 200


@dataclass(kw_only=True)
class Observation(Fetch):
    """What one fetch of a page showed, without its body. Nothing has been concluded from it yet."""

    checked_at: datetime
    facts: PageFacts | None = None  # only when the final answer is 2xx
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


@dataclass
class Review:
    verdict: str
    problems: list[Problem]
    judged: frozenset[str]  # the codes that this crawl could see: those not among the problems are gone
    changes: list[Difference]
    memory: dict[str, Any]  # to be handed to the page's next review
    baseline: bool  # whether the facts are the page's own, to compare its next crawl with
    superseded: frozenset[str] = frozenset()  # the codes whose findings, if not among the problems, end without a fix
