"""What came of an import. It is kept as the task's `output`."""

import re
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from knugi.messages import Message
from knugi.models import Task
from knugi.net.urls import readable
from knugi.sources.formats.encodings import ENCODINGS

SAMPLES = 20
_NON_ASCII = re.compile(r"%[89A-F]|xn--")


@dataclass
class ImportSummary:
    added: int = 0
    known: int = 0
    returned: int = 0  # retired pages that are crawled again
    refused: int = 0
    excluded: int = 0
    marked_retired: int = 0  # rows of an export that were left out
    failed: int = 0  # sitemaps that could not be read, or only in part
    missing: int = 0  # pages that the kept source no longer lists, when it is only previewed
    held: int = 0  # missing in bulk, so watched until a person says otherwise
    leaving: int = 0  # the other pages that this reading is the first to lack
    retired: int = 0
    of_former_site: int = 0  # retired because the product has another site address now
    # Something was not read, so a page that is missing may not have left.
    partial: bool = False
    reported: bool = False  # an error about the source tells of its trouble
    hurried: bool = False  # it settled for what it had found in a short time
    encoding: str = ""  # the codec of a list that has other characters than ASCII
    # A few URLs behind `added`, `known` and `excluded`. Those that a wrong encoding would garble come first.
    samples: dict[str, list[str]] = field(default_factory=dict)
    # Where the site's links are to be followed from, and the folder that they stay in.
    start_page: str = ""
    folder: str = "/"
    run: int | None = None  # the crawl that it started
    concluded: bool = False

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(**task.output)

    def dump(self) -> dict[str, Any]:
        return asdict(self)

    def count(self, name: str, urls: list[str]) -> None:
        setattr(self, name, getattr(self, name) + len(urls))
        samples = self.samples.get(name, [])
        has_room = len(samples) < SAMPLES
        if urls and (has_room or (not _NON_ASCII.search(samples[-1]) and any(map(_NON_ASCII.search, urls)))):
            self.samples[name] = sorted(samples + urls, key=lambda url: not _NON_ASCII.search(url))[:SAMPLES]

    def summary(self, *, dry_run: bool) -> list[Message]:
        counts = {"added": self.added, "known": self.known, "refused": self.refused}
        lines = [
            Message("Would add: %(added)s. Already known: %(known)s. Refused: %(refused)s.", **counts)
            if dry_run
            else Message("Added: %(added)s. Already known: %(known)s. Refused: %(refused)s.", **counts)
        ]
        if self.encoding and not self.encoding.startswith("utf"):
            name = ENCODINGS.get(self.encoding, self.encoding)
            lines.append(
                Message("The text was read as %(name)s. If URLs look garbled, name another encoding.", name=name)
            )
        if self.start_page:
            lines.append(
                Message("Crawls find the other pages by following links from %(url)s.", url=readable(self.start_page))
            )
        others = [
            Message("Marked as retired in the file, and left out: %(count)s.", count=self.marked_retired),
            Message("Back from retirement: %(count)s.", count=self.returned),
            Message("Left out by the patterns or the address's folder: %(count)s.", count=self.excluded),
            Message("Sitemaps that could not be read: %(count)s.", count=self.failed),
            Message("No longer in the source, and left for the next sync: %(count)s.", count=self.missing),
            Message("No longer in the source, and still watched: %(count)s.", count=self.held),
            Message("No longer in the source, to be crawled once more: %(count)s.", count=self.leaving),
            Message("Retired by the patterns: %(count)s.", count=self.retired),
            Message("Retired with the former site address: %(count)s.", count=self.of_former_site),
        ]
        return lines + [line for line in others if line.values["count"]]
