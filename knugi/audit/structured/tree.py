"""A page's structured data for display, with its faults in place."""

from dataclasses import dataclass, field
from datetime import datetime

from knugi.audit.records import Problem
from knugi.audit.structured.checks import StructuredData
from knugi.audit.structured.graph import Fault, Graph, Node
from knugi.extract import Item, PageFacts
from knugi.extract.facts import NO_VOCABULARY


@dataclass
class Row:
    """A top-level item (depth 0, no name), or one value of a property of the nearest shallower row above it."""

    depth: int
    name: str = ""
    types: list[str] = field(default_factory=list)
    value: str = ""  # a text, or an item's id
    syntax: str = ""  # on top-level items
    missing: bool = False  # a required property that the page does not have
    problems: list[Problem] = field(default_factory=list)


def tree_rows(facts: PageFacts, now: datetime | None = None) -> list[Row]:
    """The items as the page wrote them, in order. Blocks that are not JSON are in `facts["jsonld_errors"]`."""
    data = StructuredData(facts, now)
    tree = _Tree(data.graph, data.faults)
    for item in facts["items"]:
        tree.add(item, 0, "", [])
    return tree.rows


class _Tree:
    def __init__(self, graph: Graph, faults: list[Fault]) -> None:
        self.rows: list[Row] = []
        self._graph = graph
        self._faults: dict[Node, dict[str, dict[str | None, list[Problem]]]] = {}
        self._shown: set[Node] = set()
        for problem, node, name, value in faults:
            self._faults.setdefault(node, {}).setdefault(name, {}).setdefault(value, []).append(problem)

    def add(self, item: Item, depth: int, name: str, problems: list[Problem]) -> None:
        node = self._graph.node_of(item)
        types = [kind.removeprefix(NO_VOCABULARY) for kind in item["types"]]
        row = Row(depth, name, types, item.get("id", ""), item.get("syntax", ""), problems=problems)
        self.rows.append(row)
        for prop, values in item["properties"].items():
            for value in values:
                found = self._problems(node, prop, value if isinstance(value, str) else None)
                if isinstance(value, str):
                    self.rows.append(Row(depth + 1, prop, value=value, problems=found))
                else:
                    self.add(value, depth + 1, prop, found)
        # A node's own faults go where it is first described, not to each reference to it.
        if node not in self._shown and (item["types"] or item["properties"] or node.is_reference):
            self._shown.add(node)
            row.problems += self._problems(node, "", None)
            for path in self._faults.get(node, ()):
                if path and path not in node.properties:
                    self.rows.append(Row(depth + 1, path, missing=True, problems=self._problems(node, path, None)))

    def _problems(self, node: Node, name: str, value: str | None) -> list[Problem]:
        by_value = self._faults.get(node, {}).get(name, {})
        problems = by_value.get(None, []) + by_value.get(value, [])
        return list({problem[:2]: problem for problem in problems}.values())
