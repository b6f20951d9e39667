"""A page's own text: what is left without the pieces that its site repeats."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice
from typing import NamedTuple

from knugi.audit import thresholds
from knugi.extract.reading import BodyText
from knugi.extract.text import tidy

EXCERPT_LENGTH = 160


class Repeated(NamedTuple):
    """The hashes of the pieces that a site's pages share, and the amount of linked text in its menus."""

    in_a_group: frozenset[int] = frozenset()
    across_groups: frozenset[int] = frozenset()  # these are in `in_a_group` too
    menus: int = 0
    everywhere: frozenset[int] = frozenset()  # on nearly all of the pages that were read last

    def including(self, latest: Iterable[BodyText]) -> "Repeated":
        """With what the pages that were read last share, such as a footer that came with today's deploy."""
        texts = list(latest)
        shared = {piece: pages for piece, pages in _pages_with(texts).items() if pages >= thresholds.LATEST_PAGES}
        everywhere = (piece for piece, pages in shared.items() if pages >= len(texts) * thresholds.EVERYWHERE_SHARE)
        return self._replace(in_a_group=self.in_a_group.union(shared), everywhere=frozenset(everywhere))


class OwnText(NamedTuple):
    amount: int
    fingerprint: int  # the hash of its longest piece, which a carousel or a date beside it leaves alone
    excerpt: str


class Repeats(NamedTuple):
    """As `Repeated`, with the pieces that most groups repeat first."""

    in_a_group: list[int]
    across_groups: list[int]
    menus: int


def repeated_in(samples: list[list[BodyText]]) -> Repeats:
    """Each sample holds some pages of one group."""
    groups_with: Counter[int] = Counter()
    for texts in samples:
        pages_with = _pages_with(texts)
        least = max(2, len(texts) * thresholds.REPEATED_SHARE)
        groups_with.update(piece for piece, pages in pages_with.items() if pages >= least)
    # The pages with the fewest links have the menus alone.
    linked = sorted(text.linked for texts in samples for text in texts) or [0]
    common = groups_with.most_common()
    across_groups = [piece for piece, groups in common if groups > 1]
    return Repeats([piece for piece, _ in common], across_groups, linked[len(linked) // 10])


def _pages_with(texts: Iterable[BodyText]) -> Counter[int]:
    return Counter(chain.from_iterable(map(BodyText.amounts, texts)))


def own_pieces(text: BodyText, repeated: Repeated) -> dict[int, int]:
    return {piece: amount for piece, amount in text.amounts().items() if amount and piece not in repeated.in_a_group}


def own_text(text: BodyText, wording: dict[int, str], repeated: Repeated) -> OwnText:
    pieces = own_pieces(text, repeated)
    amount = text.prose - sum(text.amounts().values()) + sum(pieces.values())
    fingerprint = max(pieces, key=pieces.__getitem__, default=0)
    opening = " ".join(wording[piece] for piece in islice(pieces, 10))
    words = opening.split(maxsplit=EXCERPT_LENGTH // 2)
    return OwnText(amount, fingerprint, tidy(" ".join(words)[:EXCERPT_LENGTH]))


class TextChange:
    """How a page's text differs from what it was.

    What only its group repeats, such as a notice on every item, counts as having been the page's own once it is gone.
    A page that has gained as much as it lost has lost nothing, even if other pages show the same, as tag pages do.
    """

    def __init__(self, before: BodyText, after: BodyText, repeated: Repeated) -> None:
        old, new = before.amounts(), after.amounts()
        shared = repeated.across_groups.intersection(old) | repeated.in_a_group.intersection(old, new)
        had = {piece: amount for piece, amount in old.items() if piece not in shared}
        self.before = before.prose - sum(old[piece] for piece in shared)
        self.after = after.prose - sum(new[piece] for piece in repeated.in_a_group.intersection(new))
        self.paragraphs_gone = sum(size > thresholds.STRAY_TEXT for piece, size in had.items() if piece not in new)
        self.added = [piece for piece in new if piece not in old]
        self._shrunk_by = before.prose - after.prose + sum(new[each] for each in repeated.everywhere & {*self.added})
        self.kept_share = sum(amount for piece, amount in had.items() if piece in new) / (sum(had.values()) or 1)
        frame = repeated.in_a_group.intersection(old)
        self.frame_changed = any(old[piece] for piece in frame.difference(new)) or bool(
            repeated.across_groups & {*self.added}
        )
        self.frame_gone = len(frame) >= 3 and len(frame.intersection(new)) <= len(frame) * thresholds.LOST_SHARE
        self._unshared = sum(own_pieces(before, repeated).values())
        self._links = before.linked - repeated.menus, after.linked - repeated.menus

    def is_lost(self, *, h1_gone: bool) -> bool:
        links_before, links_after = self._links
        # Text that has moved into links, as when a list becomes cards, is still there.
        left = self.after + max(0, links_after - links_before)
        if self.before < (thresholds.LEAST_TEXT_WITH_H1 if h1_gone else thresholds.LEAST_TEXT):
            # A list of links has no other text to lose.
            is_emptied = abs(links_after) <= links_before * thresholds.EMPTIED_SHARE
            is_list = links_before >= thresholds.LOST_TEXT
            has_grown = max(self.after, -self._shrunk_by) >= thresholds.LEAST_TEXT
            return is_list and is_emptied and not (has_grown or self.frame_gone)
        if self._shrunk_by < self.before / 2:
            return False
        if self._unshared >= thresholds.LEAST_TEXT // 3 and self.after > self._unshared / 2:
            return False
        if not self.kept_share and left <= min(thresholds.STRAY_TEXT, self.before / 2):
            return True
        return left <= min(thresholds.LOST_TEXT, self.before * thresholds.LOST_SHARE)
