"""The site changes that releasing a staging site would make."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

from knugi.audit.records import Observation
from knugi.comparisons.breaks import MOST_EXAMPLES
from knugi.comparisons.judging import Pair
from knugi.comparisons.sampling import SampledPage
from knugi.findings.spread import Group
from knugi.findings.wording.headlines import pages_words
from knugi.findings.wording.reach import Reach
from knugi.page_texts.edits import edit_between
from knugi.site_changes.items import Item, in_common, is_shared, items_of
from knugi.site_changes.wording import Reached, lines

_MOST_ITEMS = 50


class SharedChanges:
    def __init__(self) -> None:
        self._pages: defaultdict[tuple[str, str, str], dict[SampledPage, Item]] = defaultdict(dict)

    def add(self, page: SampledPage, pair: Pair, production: Observation, staging: Observation) -> None:
        edit = edit_between(production.full_text.unpack(), staging.full_text.unpack()) if pair.shows_both else None
        for change in filter(None, (*pair.after.changes, edit)):
            for item in items_of(change, staging):
                self._pages[item.key][page] = item

    def rows(self, judged: Counter[Group], reach: Callable[[Counter[Group]], Reach]) -> list[dict[str, Any]]:
        """As they are stored: one for each set of pages, the most important first."""
        shared = []
        for (field, *_rest), items in self._pages.items():
            if is_shared(field, hits := Counter(page.group for page in items), judged):
                shared.append((Reached(in_common(items.values()), len(items), pages_words(reach(hits))), tuple(items)))
        by_pages = defaultdict(list)
        for item, pages in sorted(shared, key=lambda each: each[0].rank)[:_MOST_ITEMS]:
            by_pages[pages].append(item)
        return [
            {
                "headline": lines(items)[0].dump(),
                "pages": len(pages),
                "examples": [page.url for page in pages[:MOST_EXAMPLES]],
            }
            for pages, items in by_pages.items()
        ]
