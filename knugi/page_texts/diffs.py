"""Lost and gained passages as a diff: by words, or by characters where words are written without spaces."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from knugi.iterables import shared_start

# Thai, Lao, kana, Chinese characters and their full-width forms.
_LETTERS = r"[^\W\u0e00-\u0eff\u3000-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]+"
_TOKEN = re.compile(rf"{_LETTERS}(?:(?:['’]|(?<=\d)[.,](?=\d)){_LETTERS})*|.")
# Matching takes time by the product of two lengths. Beyond this, the whole stretch that differs is marked.
_MOST_PAIRS = 250_000
# A lost passage was edited into one of the next few gained ones if they share so much of their words.
_LOOK_AHEAD = 10
_ALIKE = 0.4


class Stretch(NamedTuple):
    tag: str  # "del", "ins", or "" for what is unchanged
    text: str


def diff(lost: list[str], gained: list[str]) -> Iterator[list[Stretch]]:
    """One line for each passage that was edited, removed or added."""
    at = 0
    for old in lost:
        shares = [_share(old, new) for new in gained[at : at + _LOOK_AHEAD]]
        if max(shares, default=0) < _ALIKE:
            yield [Stretch("del", old)]
            continue
        partner = at + shares.index(max(shares))
        yield from ([Stretch("ins", new)] for new in gained[at:partner])
        yield [stretch for stretch in _edited(_TOKEN.findall(old), _TOKEN.findall(gained[partner])) if stretch.text]
        at = partner + 1
    yield from ([Stretch("ins", new)] for new in gained[at:])


def _share(old: str, new: str) -> float:
    one, other = ({*_TOKEN.findall(passage)} - {" "} for passage in (old, new))
    return len(one & other) / max(len(one), len(other), 1)


def _edited(old: list[str], new: list[str]) -> Iterator[Stretch]:
    start = shared_start(old, new)
    end = shared_start(old[start:][::-1], new[start:][::-1])
    before, after = old[start : len(old) - end], new[start : len(new) - end]
    blocks = []
    if len(before) * len(after) <= _MOST_PAIRS:
        # A lone space or character that happens to match would only chop a change into bits.
        blocks = [block for block in SequenceMatcher(None, before, after).get_matching_blocks() if block.size > 1]
    yield Stretch("", "".join(old[:start]))
    i = j = 0
    for next_i, next_j, size in [*blocks, (len(before), len(after), 0)]:
        yield Stretch("del", "".join(before[i:next_i]))
        yield Stretch("ins", "".join(after[j:next_j]))
        yield Stretch("", "".join(before[next_i : next_i + size]))
        i, j = next_i + size, next_j + size
    yield Stretch("", "".join(old[len(old) - end :]))
