"""Which newly failing files a deploy may have renamed between the reading of their pages and their check.

Such a file is believed to be broken only once a page has been seen to ask for it after it failed.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from knugi.audit import thresholds
from knugi.audit.targets import TargetAnswer
from knugi.extract.link_list import FILES
from knugi.links.graph import PageNode
from knugi.links.target_faults import TargetFault


class Doubts(NamedTuple):
    faults: list[TargetFault]
    # By a file's address, the page to read again.
    pages: dict[str, PageNode]


class _File(NamedTuple):
    fault: TargetFault
    answer: TargetAnswer
    # Of the pages that use it, the one read last.
    page: PageNode


def find_doubts(new_faults: Iterable[TargetFault]) -> Doubts:
    doubts = Doubts([], {})
    for files in _decided_together(new_faults):
        unconfirmed = [file for file in files if not file.answer.still_used]
        if any(file.answer.followed_up for file in unconfirmed):
            # A page has been read for them, and did not ask for the file. They wait for the next crawl.
            doubts.faults.extend(file.fault for file in unconfirmed)
        elif len(unconfirmed) == len(files):
            # No page has been read for them yet.
            doubts.faults.extend(file.fault for file in files)
            newest = max(files, key=lambda file: file.page.checked_at)
            doubts.pages[newest.fault.cause.url] = newest.page
    return doubts


def _decided_together(faults: Iterable[TargetFault]) -> Iterable[list[_File]]:
    """A shared file is decided alone. Of those that belong to a page each, such as photos, one decides for a group."""
    together: defaultdict[Hashable, list[_File]] = defaultdict(list)
    for fault in faults:
        if file := _checked_after_its_pages(fault):
            is_shared = fault.pages >= thresholds.GROUP_PAGES
            alike = (fault.target.kind, file.page.group, fault.target.known.failing_since)
            together[fault.cause if is_shared else alike].append(file)
    return together.values()


def _checked_after_its_pages(fault: TargetFault) -> _File | None:
    """None for any fault but that of a file which failed when it was asked for, and for one that a page has shown."""
    answer, checked_at, page = fault.target.known.answer, fault.target.known.checked_at, fault.latest
    if fault.target.kind not in FILES or fault.cause.code == "mixed_content":
        return None
    if answer and answer.fault and checked_at and page and page.checked_at < checked_at:
        return _File(fault, answer, page)
    return None
