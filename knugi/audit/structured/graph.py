"""A page's items with their references resolved: all that share an id are one node."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from knugi.audit.records import Problem
from knugi.audit.structured.schema_org import lineage
from knugi.audit.structured.values import is_address_property
from knugi.extract import Item, PageFacts
from knugi.extract.vocabulary import short_name


@dataclass(eq=False, slots=True)
class Node:
    id: str = ""
    types: list[str] = field(default_factory=list)
    properties: dict[str, list["str | Node"]] = field(default_factory=dict)
    mixed: bool = False  # see `Item`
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

    def has(self, path: str) -> bool:
        name, _, rest = path.partition(".")
        values = self.properties.get(name, [])
        if rest:
            return any(isinstance(value, Node) and value.has(rest) for value in values)
        # A thing that has nothing but a type, as when its one property is empty, says as little as an empty text.
        return any(isinstance(value, str) or value.properties or value.id for value in values)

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
    def __init__(self, facts: PageFacts) -> None:
        self.nodes: list[Node] = []
        self._by_id: dict[str, Node] = {}
        self._by_item: dict[int, Node] = {}
        self.top_level = list(dict.fromkeys(self._add(item) for item in facts["items"]))
        for node in self.nodes:
            node.kinds = lineage(*node.types)
        if self._by_id:
            self._link_addresses()

    def node_of(self, item: Item) -> Node:
        return self._by_item[id(item)]

    def _link_addresses(self) -> None:
        """`<link itemprop="offers" href="#offer">` refers to the item of that id, as `{"@id": "#offer"}` does."""
        described = {name: node for name, node in self._by_id.items() if not node.is_reference}
        described |= {name[name.index("#") :]: node for name, node in described.items() if "#" in name}
        for node in self.nodes:
            for name, values in node.properties.items():
                if not is_address_property(name):
                    values = [described.get(value, value) if isinstance(value, str) else value for value in values]
                node.properties[name] = list(dict.fromkeys(values))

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
        node.mixed |= item.get("mixed", False)
        for name, values in item["properties"].items():
            added = [value if isinstance(value, str) else self._add(value) for value in values]
            node.properties.setdefault(name, []).extend(added)
        return node


def roots_of(top_level: list[Node], nodes: Iterable[Node]) -> list[Node]:
    """The top-level nodes that are not part of another, so that nesting and referring come to the same."""
    referred = {target for node in nodes for _, target in node.links() if target is not node}
    roots: dict[Node, None] = {}
    reached = set()
    # Nodes that refer to each other in a ring are left over. One stands for the ring: a product before its offer.
    for node in sorted(top_level, key=lambda node: (node in referred, "Intangible" in node.kinds, node.label, node.id)):
        if node not in reached:
            waiting = [node]
            while waiting:
                current = waiting.pop()
                roots.pop(current, None)
                if current not in reached:
                    reached.add(current)
                    waiting += (target for _, target in current.links())
            roots[node] = None
    return list(roots)


class Fault(NamedTuple):
    """A problem in structured data, with its place."""

    problem: Problem
    node: Node
    name: str = ""  # the property at fault, or the path that is missing; "" for the node itself
    value: str | None = None  # the one value at fault
