"""What came of an import. It is kept as the task's `output`."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from knugi.messages import Message
from knugi.models import Task

SAMPLES = 20


@dataclass
class ImportSummary:
    added: int = 0
    known: int = 0
    returned: int = 0  # retired pages that are crawled again
    refused: int = 0
    excluded: int = 0
    failed: int = 0  # sitemaps that could not be read, or only in part
    leaving: int = 0
    retired: int = 0
    # Something was not read, so a page that is missing may not have left.
    partial: bool = False
    hurried: bool = False  # it settled for what it had found in a short time
    # The first few URLs behind `added`, `known` and `excluded`.
    samples: dict[str, list[str]] = field(default_factory=dict)
    run: int | None = None  # a new product's first crawl
    concluded: bool = False

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(**task.output)

    def dump(self) -> dict[str, Any]:
        return asdict(self)

    def count(self, name: str, urls: list[str]) -> None:
        setattr(self, name, getattr(self, name) + len(urls))
        if urls:
            samples = self.samples.setdefault(name, [])
            samples += urls[: SAMPLES - len(samples)]

    def summary(self, *, dry_run: bool) -> list[Message]:
        counts = {"added": self.added, "known": self.known, "refused": self.refused}
        lines = [
            Message("Would add: %(added)s. Already known: %(known)s. Refused: %(refused)s.", **counts)
            if dry_run
            else Message("Added: %(added)s. Already known: %(known)s. Refused: %(refused)s.", **counts)
        ]
        others = [
            Message("Back from retirement: %(count)s.", count=self.returned),
            Message("Left out by the patterns or the address's folder: %(count)s.", count=self.excluded),
            Message("Sitemaps that could not be read: %(count)s.", count=self.failed),
            Message("No longer in the source, to be crawled once more and retired: %(count)s.", count=self.leaving),
            Message("Retired by the patterns: %(count)s.", count=self.retired),
        ]
        return lines + [line for line in others if line.values["count"]]
