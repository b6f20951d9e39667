"""What has happened to a page: its changes, and its findings as they opened and closed."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from knugi.models import Change, Finding, Page

_MOST = 100


@dataclass
class Moment:
    changes: list[Change] = field(default_factory=list)
    opened: list[Finding] = field(default_factory=list)
    resolved: list[Finding] = field(default_factory=list)


def timeline(page: Page) -> list[tuple[datetime, Moment]]:
    """The latest first. What one crawl saw shares its time."""
    moments: defaultdict[datetime, Moment] = defaultdict(Moment)
    for change in page.changes.order_by("-seen_at", "id")[:_MOST]:
        moments[change.seen_at].changes.append(change)
    for finding in page.findings.order_by("-id")[:_MOST]:
        moments[finding.opened_at].opened.append(finding)
        if finding.resolved_at:
            moments[finding.resolved_at].resolved.append(finding)
    return sorted(moments.items(), key=lambda pair: pair[0], reverse=True)
