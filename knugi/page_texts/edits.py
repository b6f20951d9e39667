"""Which passages a text has lost and gained, and which of those count. The time taken is linear in its length."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple
from zlib import crc32

from knugi.audit.records import Difference
from knugi.extract.text import MAX_TEXT, plain

TEXT = "text"
MAX_PASSAGES = 10_000
# Of each side of a change.
MAX_CHANGED_PASSAGES = 50
# A passage that has differed at so many crawls in a row stops counting.
TIMES_COUNTED = 3

# A long paragraph is parted after its sentences, and wherever one of those is too long.
_SENTENCE = re.compile(rf".{{1,{MAX_TEXT}}}?(?:(?<=[。\uff01\uff1f])|(?<=[.!?]) |$)|.{{{MAX_TEXT}}}")
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")


class Hunk(NamedTuple):
    """What was lost and gained in one place."""

    follows: str  # the unchanged passage before it, or ""
    lost: list[str]
    gained: list[str]


class Streak(NamedTuple):
    """A passage's changes at crawls in a row."""

    times: int = 0
    reworded: bool = False  # more than its numbers has changed
    day: str = ""  # of the last one


def passages_of(text: str) -> list[str]:
    """Its paragraphs, headings, list items and table rows, each as one line."""
    lines = filter(None, map(plain, text.split("\n")))
    parts = (part for line in lines for part in ([line] if len(line) <= MAX_TEXT else _SENTENCE.findall(line)))
    return list(islice(filter(None, map(str.strip, parts)), MAX_PASSAGES))


def hunks_between(before: list[str], after: list[str]) -> list[Hunk]:
    """A passage that has only moved is in none."""
    lost, gained = _only_in(before, after), _only_in(after, before)
    places = (place for place in dict.fromkeys(["", *after]) if place in lost or place in gained)
    return [Hunk(place, lost.get(place, []), gained.get(place, [])) for place in places]


def edit_between(before: str, after: str) -> Difference | None:
    """For two texts of which no past is known."""
    return counted_edit(passages_of(before), passages_of(after), {}, "")[0]


def counted_edit(
    before: list[str], after: list[str], streaks: Mapping[str, Streak], today: str
) -> tuple[Difference | None, dict[str, Streak]]:
    """The edit without the passages that no longer count, and the streaks of the new text's passages by their keys.

    A streak ends when its passage is seen unchanged on a later day. So today's date keeps one under hourly checks.
    """
    lost: set[str] = set()
    gained: set[str] = set()
    going_on = {key: streaks[key] for key in map(_key, after) if key in streaks and streaks[key].day == today}
    hunks = hunks_between(before, after)
    for hunk in hunks:
        for old, new in _replacements(hunk):
            past = [streaks.get(_key(passage), Streak()) for passage in old]
            times = min((streak.times for streak in past), default=0)
            was_reworded = any(streak.reworded for streak in past)
            is_reworded = list(map(_shape, old)) != list(map(_shape, new))
            # A counter that gives way to other words counts, and so does a passage that goes or becomes several.
            is_as_usual = (was_reworded or not is_reworded) and new and not len(old) == 1 < len(new)
            if times < TIMES_COUNTED or not is_as_usual:
                lost.update(old)
                gained.update(new)
            if old:
                streak = Streak(min(times + 1, TIMES_COUNTED), was_reworded or is_reworded, today)
                going_on |= dict.fromkeys(map(_key, new), streak)
    if not (lost or gained):
        return None, going_on
    old = [passage for hunk in hunks for passage in hunk.lost if passage in lost]
    new = [passage for hunk in hunks for passage in hunk.gained if passage in gained]
    return Difference(TEXT, "\n".join(old[:MAX_CHANGED_PASSAGES]), "\n".join(new[:MAX_CHANGED_PASSAGES])), going_on


def _only_in(passages: list[str], others: list[str]) -> dict[str, list[str]]:
    """By the shared passage that they follow. Of equal passages, those in the same neighbourhood are the shared."""
    in_place = Counter(zip(["", *others], others, strict=False))
    surplus = Counter(passages) - Counter(others)
    found, place = defaultdict(list), ""
    for pair in zip(["", *passages], passages, strict=False):
        passage = pair[1]
        if in_place[pair] or not surplus[passage]:
            in_place[pair] = max(0, in_place[pair] - 1)
            place = passage
        else:
            surplus[passage] -= 1
            found[place].append(passage)
    return found


def _replacements(hunk: Hunk) -> Iterator[tuple[list[str], list[str]]]:
    """What took the place of what: first passages that differ only in numbers, then the others by their order."""
    by_shape: defaultdict[str, deque[int]] = defaultdict(deque)
    for at, passage in enumerate(hunk.lost):
        by_shape[_shape(passage)].append(at)
    unpaired, gained = dict(enumerate(hunk.lost)), []
    for passage in hunk.gained:
        if alike := by_shape[_shape(passage)]:
            yield [unpaired.pop(alike.popleft())], [passage]
        else:
            gained.append(passage)
    if len(unpaired) == len(gained):
        yield from (([old], [new]) for old, new in zip(unpaired.values(), gained, strict=True))
    else:
        yield list(unpaired.values()), gained


def _shape(passage: str) -> str:
    return _NUMBER.sub("0", passage)


def _key(passage: str) -> str:
    return f"{crc32(passage.encode()):x}"
