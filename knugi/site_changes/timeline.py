"""What has happened to a page: its changes, and its findings as they opened and closed."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from knugi.models import Change, Finding, Page
from knugi.page_texts.edits import TEXT
from knugi.site_changes.reading import Told, site_changes_of

_MOST = 100


@dataclass
class Moment:
    changes: list[Change] = field(default_factory=list)
    edit: Change | None = None  # of its text
    site_changes: list[Told] = field(default_factory=list)
    opened: list[Finding] = field(default_factory=list)
    resolved: list[Finding] = field(default_factory=list)


def timeline(page: Page) -> list[tuple[datetime, Moment]]:
    """The latest first. What one crawl saw shares its time."""
    moments: defaultdict[datetime, Moment] = defaultdict(Moment)
    for change in page.changes.order_by("-seen_at", "id")[:_MOST]:
        if change.field == TEXT:
            moments[change.seen_at].edit = change
        else:
            moments[change.seen_at].changes.append(change)
    for seen_at, told in site_changes_of(page):
        moments[seen_at].site_changes.append(told)
    for finding in page.findings.order_by("-id")[:_MOST]:
        moments[finding.opened_at].opened.append(finding)
        if finding.resolved_at:
            moments[finding.resolved_at].resolved.append(finding)
    return sorted(moments.items(), key=lambda pair: pair[0], reverse=True)
