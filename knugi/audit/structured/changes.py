"""Changes in structured data, by path."""

from collections import deque

from knugi.audit.records import MAX_KEY, Difference
from knugi.audit.structured.graph import Node
from knugi.audit.structured.meaning import Meaning, Value
from knugi.audit.structured.pairing import IDENTIFYING, likely_pairs
from knugi.extract import PageFacts
from knugi.extract.text import tidy

MAX_CHANGES = 50
MAX_PAIRS = 5000
SUMMARY_VALUES = 6
# A thing that has only one of these says no more than that value, written as text.
_NAMING = ("name", "url", "contentUrl")


def item_changes(before: PageFacts, after: PageFacts, url: str) -> list[Difference]:
    return _Comparison(Meaning(before, url), Meaning(after, url)).changes()


class _Comparison:
    """Works outwards from the roots, so that a node which many refer to is reported once, by its shortest path."""

    def __init__(self, old: Meaning, new: Meaning) -> None:
        self._old, self._new = old, new
        self._found: dict[str, tuple[list[str], list[str]]] = {}
        self._waiting: deque[tuple[str, Node, Node]] = deque()
        self._paired: set[tuple[Node, Node]] = set()
        self._partners: dict[Node, Node] = {}

    def changes(self) -> list[Difference]:
        groups: dict[str, tuple[list[Value], list[Value]]] = {}
        for side, (meaning, other) in enumerate(((self._old, self._new), (self._new, self._old))):
            # What is said on the other side too has at most moved into or out of another item.
            said = other.prints()
            for root in meaning.roots:
                if meaning.of("", root) not in said:
                    groups.setdefault(root.label, ([], []))[side].append(root)
        for label, (old, new) in sorted(groups.items()):
            self._compare_values(label, "", old, new)
        while self._waiting and len(self._found) < MAX_CHANGES and len(self._paired) < MAX_PAIRS:
            self._compare_nodes(*self._waiting.popleft())
        return [
            Difference(path[:MAX_KEY], tidy(" | ".join(old)), tidy(" | ".join(new)))
            for path, (old, new) in list(self._found.items())[:MAX_CHANGES]
        ]

    def _compare_nodes(self, path: str, old: Node, new: Node) -> None:
        if old.types != new.types:
            self._record(f"{path}.@type", [", ".join(old.types)], [", ".join(new.types)])
        for name in sorted(old.properties.keys() | new.properties.keys()):
            self._compare_values(f"{path}.{name}", name, old.properties.get(name, []), new.properties.get(name, []))

    def _compare_values(self, path: str, name: str, before: list[Value], after: list[Value]) -> None:
        old = {self._old.of(name, value): value for value in before}
        new = {self._new.of(name, value): value for value in after}
        gone = _not_among(name, old, new, self._old, self._new)
        come = _not_among(name, new, old, self._new, self._old)
        pairs = self._pairs(gone, come)
        for pair in pairs.items():
            if pair not in self._paired:
                self._paired.add(pair)
                self._waiting.append((path, *pair))
        edited = {*pairs, *pairs.values()}
        removed, added = ([_summary(value) for value in values if value not in edited] for values in (gone, come))
        if removed or added:
            self._record(path, removed, added)

    def _pairs(self, gone: list[Value], come: list[Value]) -> dict[Node, Node]:
        """Take vanished nodes for edits of new ones. Two that were paired at another path are not weighed again."""
        new = dict.fromkeys(node for node in come if isinstance(node, Node))
        pairs, old = {}, []
        for node in gone:
            if isinstance(node, Node) and (partner := self._partners.get(node)) and partner in new:
                pairs[node] = partner
                del new[partner]
            elif isinstance(node, Node):
                old.append(node)
        if old and new:
            pairs |= likely_pairs(old, list(new), self._old, self._new)
            self._partners |= pairs
        return pairs

    def _record(self, path: str, before: list[str], after: list[str]) -> None:
        old, new = self._found.setdefault(path, ([], []))
        old += before
        new += after


def _not_among(
    name: str, values: dict[str | int, Value], others: dict[str | int, Value], ours: Meaning, theirs: Meaning
) -> list[Value]:
    """`brand: "Oak"` is among `brand: {@type: Brand, name: "Oak"}`, and the other way round."""
    named = {theirs.of(name, text) for other in others.values() if (text := _only_name(other))}
    return [
        value
        for meaning, value in values.items()
        if meaning not in others
        and meaning not in named
        and not ((text := _only_name(value)) and ours.of(name, text) in others)
    ]


def _only_name(value: Value) -> str:
    if isinstance(value, Node) and len(value.properties) <= 1:
        name = next(iter(value.properties), None)
        return value.id if name is None else value.text(name) if name in _NAMING else ""
    return ""


def _summary(value: Value) -> str:
    if isinstance(value, str):
        return value
    names = sorted(value.properties, key=lambda name: (name not in IDENTIFYING, name))
    firsts = {name: value.properties[name][0] for name in names[:SUMMARY_VALUES]}
    shown = [f"{name}: {first if isinstance(first, str) else first.label}" for name, first in firsts.items()]
    return f"{value.label} ({', '.join(shown)})" if shown else value.label
