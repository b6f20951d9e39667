"""Which newly failing files a deploy may have renamed between the reading of their pages and their check."""

from collections import defaultdict
from collections.abc import Hashable

from knugi.audit import thresholds
from knugi.links.graph import PageNode, Target
from knugi.links.targets import Targets


class Doubts:
    """`failing` has each file with the pages that used it."""

    def __init__(self, targets: Targets, failing: dict[Target, list[PageNode]]) -> None:
        # Those that no page is known to have asked for since they were seen to fail.
        self.files: set[Target] = set()
        # By a file's address, the page that can tell.
        self.pages: dict[str, PageNode] = {}
        samples: defaultdict[Hashable, list[Target]] = defaultdict(list)
        latest = {file: max(pages, key=lambda page: page.checked_at) for file, pages in failing.items()}
        for file, page in latest.items():
            known = targets.known(file)
            if not page.was_read_since(known.checked_at):
                # Of files that belong to a page each, such as the items' photos, one stands for its group.
                is_shared = file.uses >= thresholds.GROUP_PAGES
                samples[file if is_shared else (file.kind, page.group, known.failing_since)].append(file)
        for sample in samples.values():
            answers = {file: answer for file in sample if (answer := targets.known(file).answer)}
            unconfirmed = [file for file, answer in answers.items() if not answer.still_used]
            if any(answers[file].followed_up for file in unconfirmed):
                self.files.update(unconfirmed)
            elif len(unconfirmed) == len(sample):
                self.files.update(sample)
                file = max(sample, key=lambda file: latest[file].checked_at)
                self.pages[file.url] = latest[file]
