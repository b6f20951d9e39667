"""A page's items with their references resolved: all that share an id are one node."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from knugi.audit.schema_org import lineage
from knugi.extract import Facts, Item
from knugi.extract.vocabulary import short_name


@dataclass(eq=False, slots=True)
class Node:
    id: str = ""
    types: list[str] = field(default_factory=list)
    properties: dict[str, list["str | Node"]] = field(default_factory=dict)
    cut: set[str] = field(default_factory=set)  # the properties that had more values than were kept
    kinds: frozenset[str] = frozenset()  # its schema.org types with their supertypes

    @property
    def label(self) -> str:
        return short_name(self.types[0]) if self.types else "Thing"

    @property
    def is_reference(self) -> bool:
        """Whether it only names something that the page does not describe."""
        return not self.types and not self.properties

    def values(self, path: str) -> list["str | Node"]:
        """The values at a dotted path."""
        name, _, rest = path.partition(".")
        values = self.properties.get(name, [])
        if not rest:
            return values
        return [found for value in values if isinstance(value, Node) for found in value.values(rest)]

    def nodes(self, path: str) -> list["Node"]:
        return [value for value in self.values(path) if isinstance(value, Node)]

    def text(self, path: str) -> str:
        return next((value for value in self.values(path) if isinstance(value, str)), "")

    def links(self) -> Iterator[tuple[str, "Node"]]:
        for name, values in self.properties.items():
            for value in values:
                if isinstance(value, Node):
                    yield name, value


class Graph:
    def __init__(self, facts: Facts) -> None:
        self.nodes: list[Node] = []
        self._by_id: dict[str, Node] = {}
        self._by_item: dict[int, Node] = {}
        self.top_level = list(dict.fromkeys(self._add(item) for item in facts["items"]))
        for node in self.nodes:
            node.kinds = lineage(*node.types)
            if node.id:
                node.properties = {name: list(dict.fromkeys(values)) for name, values in node.properties.items()}
        # What was dropped at a bound might have added to any node that has an id.
        self.partial = any(node.cut for node in self.nodes)

    def node_of(self, item: Item) -> Node:
        return self._by_item[id(item)]

    def _add(self, item: Item) -> Node:
        identifier = item.get("id", "")
        node = self._by_id.get(identifier)
        if node is None:
            node = Node(identifier)
            self.nodes.append(node)
            if identifier:
                self._by_id[identifier] = node
        self._by_item[id(item)] = node
        if item["types"] and item["types"] != node.types:
            node.types = sorted({*node.types, *item["types"]})
        node.cut.update(item.get("cut", ()))
        for name, values in item["properties"].items():
            added = [value if isinstance(value, str) else self._add(value) for value in values]
            node.properties.setdefault(name, []).extend(added)
        return node


def roots_of(top_level: list[Node], nodes: Iterable[Node]) -> list[Node]:
    """The top-level nodes that are not part of another, so that nesting and referring come to the same."""
    referred = {target for node in nodes for _, target in node.links() if target is not node}
    roots, reached = [], set()
    # Nodes that refer to each other in a ring are left over. The fullest of them stands for the ring.
    for node in sorted(top_level, key=lambda node: (node in referred, -len(node.properties), node.label)):
        if node not in reached:
            roots.append(node)
            waiting = [node]
            while waiting:
                if (current := waiting.pop()) not in reached:
                    reached.add(current)
                    waiting += (target for _, target in current.links())
    return roots
