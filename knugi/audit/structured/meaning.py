"""A page's structured data as what it says, apart from syntax, order, nesting and spelling."""

from knugi.audit.structured.graph import Graph, Node, roots_of
from knugi.audit.structured.values import value_meaning
from knugi.extract import PageFacts
from knugi.extract.facts import MAX_DEPTH

Value = str | Node
Trait = tuple[str, str | int]  # a property and what one of its values says


class Meaning:
    def __init__(self, facts: PageFacts, url: str) -> None:
        self._base = facts["base"] or url
        graph = Graph(facts)
        for node in graph.nodes:
            if "BreadcrumbList" in node.kinds:
                for crumb in node.nodes("itemListElement"):
                    _flatten_crumb(crumb)
        for node in graph.nodes:
            for name, values in node.properties.items():
                node.properties[name] = [_address_or(value) for value in values]
        self.roots = [node for node in roots_of(graph.top_level, graph.nodes) if node.types or node.properties]
        self._texts: dict[tuple[str, str], str] = {}
        self._own = {node: self._own_traits(node) for node in graph.nodes}
        links = {node: list(node.links()) for node in graph.nodes}
        # Each round takes in one more step of links, which ends even where they form a ring.
        self._prints = dict.fromkeys(graph.nodes, 0)
        for _ in range(MAX_DEPTH):
            earlier = self._prints
            self._prints = {
                node: hash((own, frozenset([(name, earlier[target]) for name, target in links[node]])))
                for node, own in self._own.items()
            }
            if earlier == self._prints:
                break

    def prints(self) -> set[int]:
        """What `of` gives for every node, however deep."""
        return set(self._prints.values())

    def of(self, name: str, value: Value) -> str | int:
        """Equal for the values of a property that say the same."""
        if isinstance(value, Node):
            return self._prints[value]
        if (name, value) not in self._texts:
            self._texts[name, value] = value_meaning(name, value, self._base)
        return self._texts[name, value]

    def traits(self, node: Node) -> frozenset[Trait]:
        """Its types and values. Its id is only how the page links to it."""
        return self._own[node].union((name, self._prints[target]) for name, target in node.links())

    def _own_traits(self, node: Node) -> frozenset[Trait]:
        """Those that do not depend on other nodes."""
        texts = [(name, v) for name, values in node.properties.items() for v in values if isinstance(v, str)]
        return frozenset([("@type", name) for name in node.types] + [(name, self.of(name, v)) for name, v in texts])


def _address_or(value: Value) -> Value:
    """A reference to something undescribed says what its address says."""
    return value.id if isinstance(value, Node) and value.is_reference and value.id else value


def _flatten_crumb(crumb: Node) -> None:
    """`item: {@id, name}` says what `item` and `name` say side by side."""
    for page in crumb.nodes("item")[:1]:
        if address := page.text("url") or page.id:
            crumb.properties["item"] = [address]
            if "name" in page.properties:
                crumb.properties.setdefault("name", page.properties["name"])
