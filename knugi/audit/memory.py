"""What is remembered of a page from one crawl to the next, besides its last reading. It is stored as JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypedDict

from knugi.extract.facts import PageFacts

# The parts of a page that can be lost, by name, as plain JSON. `regressions.aspects_of` makes them.
Aspects = dict[str, Any]


ANSWER_FIELDS = ("status", "redirect", "robots_txt", "final_status")


class SetAside(TypedDict):
    """A page's baseline from before an accepted finding, with this `code`, gave it another."""

    code: str
    memory: dict[str, Any]
    facts: PageFacts | None
    text: dict[str, Any] | None
    excerpt: str


@dataclass(slots=True)
class Memory:
    """None is what has never been seen."""

    # The last that was seen of each. `redirect` is "" for a page that answers itself.
    status: int | None = None
    redirect: str | None = None
    final_status: int | None = None
    robots_txt: str | None = None
    # Where the page's own content is when that is behind a redirect, and "" when it is not.
    home: str | None = None
    # Where it redirected to before it stopped doing so.
    stopped: str = ""
    # How long it usually takes to answer.
    seconds: float | None = None
    # Its content was once open to indexing; something in it stands in the way of that now.
    indexable: bool = False
    barred: bool = False
    # The rich-result types that it has had, and those of them that it lacks now.
    rich: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    # Some of its structured data could not be read even before any was lost.
    unreadable: bool = False
    # The last sound value of each aspect that is broken or out of sight now.
    was: Aspects = field(default_factory=dict)
    # Of a listing that has lost its excerpts: the amount of text with which it has them again.
    full_text: int = 0
    in_stock: bool = False
    # The private and staging hosts to which it has come to lead.
    leaked: list[str] = field(default_factory=list)
    # How its baseline was seen: `view` as in `Observation`, "other" when that was on another device, or "outdated"
    # when a release that drew less of pages rendered it.
    device: str = "desktop"
    view: str = "sent"
    # Which of the baseline's facts, "text" and "links" came from scripts.
    scripted: list[str] = field(default_factory=list)
    set_aside: SetAside | None = None

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{name: value for name, value in stored.items() if name in _DEFAULTS})

    def dump(self) -> dict[str, Any]:
        return {name: value for name, default in _DEFAULTS.items() if (value := getattr(self, name)) != default}

    def with_answer_of(self, other: "Memory") -> Self:
        return replace(self, **{name: getattr(other, name) for name in ANSWER_FIELDS})

    def without_content(self) -> Self:
        """For a page whose content is compared with nothing that it showed before."""
        return replace(
            self,
            indexable=False,
            barred=False,
            rich=[],
            lost=[],
            unreadable=False,
            was={},
            seconds=None,
            full_text=0,
            leaked=[],
            set_aside=None,
        )


_DEFAULTS = {name: getattr(Memory(), name) for name in Memory.__dataclass_fields__}
