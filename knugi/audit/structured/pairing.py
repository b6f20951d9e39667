"""Telling which new item is an edit of which vanished one."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import product

from knugi.audit.structured.graph import Node
from knugi.audit.structured.meaning import Meaning, Trait

IDENTIFYING = ("name", "url", "sku", "headline")
# A value that more items than this share says little about which is which. Leaving it out keeps the work linear.
MAX_SHARING = 5


def likely_pairs(gone: list[Node], come: list[Node], old: Meaning, new: Meaning) -> dict[Node, Node]:
    """Those that share the most values come first, and the rest are paired in order, type by type."""
    before, after = _by_trait(gone, old.traits), _by_trait(come, new.traits)
    likeness: Counter[tuple[int, int]] = Counter()
    for trait in before.keys() & after.keys():
        if max(len(before[trait]), len(after[trait])) <= MAX_SHARING:
            for places in product(before[trait], after[trait]):
                likeness[places] += 3 if trait[0] in IDENTIFYING else 1
    pairs: dict[Node, Node] = {}
    taken = set()
    for one, other in sorted(likeness, key=lambda places: (-likeness[places], places)):
        if gone[one] not in pairs and come[other] not in taken:
            pairs[gone[one]] = come[other]
            taken.add(come[other])
    rest_gone = sorted((node for node in gone if node not in pairs), key=lambda node: node.label)
    rest_come = sorted((node for node in come if node not in taken), key=lambda node: node.label)
    return pairs | dict(zip(rest_gone, rest_come, strict=False))


def _by_trait(nodes: list[Node], traits: Callable[[Node], frozenset[Trait]]) -> dict[Trait, list[int]]:
    """The places in the list of the nodes that have each trait."""
    places = defaultdict(list)
    for place, node in enumerate(nodes):
        for trait in traits(node):
            places[trait].append(place)
    return places
