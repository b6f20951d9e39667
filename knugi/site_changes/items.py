"""A page's changes as items that other pages may share, and when enough of them do."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from knugi.audit.records import Difference
from knugi.findings.spread import Group, widespread_groups
from knugi.net.fetch import Fetch
from knugi.net.urls import is_front_page, target_of
from knugi.page_texts.edits import TEXT
from knugi.sources.retirement import are_many, has_moved

LOST, GAINED, CHANGED = "lost", "gained", "changed"
# These stand in the place of a field, for what befalls a page as a whole.
MOVED, GONE, BACK, ADDED, UNLISTED = OF_WHOLE_PAGES = ("moved", "gone", "back", "added", "unlisted")
# The fields that hold several values, and what separates those.
_SEPARATORS = {TEXT: "\n", "form": " | ", "loads": " | ", "tags": ", ", "robots": ", "}
_GONE_STATUSES = ("404", "410")


class Item(NamedTuple):
    """Pages share an item when its `key` is the same. Only a field that holds several values has a `value`."""

    field: str
    verb: str
    value: str = ""
    before: str = ""
    after: str = ""

    @property
    def key(self) -> tuple[str, str, str]:
        return self.field, self.verb, self.value


def items_of(change: Difference, answer: Fetch) -> list[Item]:
    """`answer` is the one that showed the change. Failures are left to findings."""
    field, before, after = change
    if field == "status":
        if after in _GONE_STATUSES and before not in _GONE_STATUSES:
            return [Item(GONE, LOST)]
        return [Item(BACK, GAINED)] if before in _GONE_STATUSES and after.startswith("2") else []
    if field == "source":  # one that is gone or has moved is told as that
        return [Item(UNLISTED, LOST)] if after.startswith("2") else []
    if field in ("final_status", "discovery"):
        return []
    if field == "redirect" and not before and has_moved(answer) and not _is_sent_home(answer):
        return [Item(MOVED, GAINED, after=after)]
    if separator := _SEPARATORS.get(field):
        old, new = (dict.fromkeys(filter(None, side.split(separator))) for side in (before, after))
        lost = [Item(field, LOST, value) for value in old if value not in new]
        return lost + [Item(field, GAINED, value) for value in new if value not in old]
    return [Item(field, CHANGED if before and after else LOST if before else GAINED, "", before, after)]


def _is_sent_home(answer: Fetch) -> bool:
    return is_front_page(answer.final_url, "") and target_of(answer.final_url) != target_of(answer.url)


def in_common(items: Iterable[Item]) -> Item:
    """Of items with one key. A value before or after is kept only if all have the same."""
    first, *others = items
    return first._replace(
        before=first.before if all(each.before == first.before for each in others) else "",
        after=first.after if all(each.after == first.after for each in others) else "",
    )


def is_shared(
    field: str,
    hits: Counter[Group],
    seen: Mapping[Group, int],
    *,
    site: int | None = None,
    latest: Callable[[Group], Iterable[float]] = lambda group: (),
) -> bool:
    """By the rule of widespread findings. Whole pages also count by the rule for many that leave a source."""
    if field in OF_WHOLE_PAGES and are_many(hits.total(), sum(seen.values()) if site is None else site):
        return True
    return field != ADDED and bool(widespread_groups(hits, seen, site=site, latest=latest))


def without_passages(text: str, passages: set[str]) -> str:
    separator = _SEPARATORS[TEXT]
    return separator.join(each for each in text.split(separator) if each not in passages)
