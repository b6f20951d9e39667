"""All checks of a page's structured data."""

from collections.abc import Iterator
from datetime import datetime

from knugi.audit.dates import has_passed
from knugi.audit.records import Problem
from knugi.audit.structured.faults import Fault
from knugi.audit.structured.graph import Graph
from knugi.audit.structured.rich_results import RichResults
from knugi.audit.structured.vocabulary import vocabulary_faults
from knugi.extract import PageFacts

ITEM_CODES = frozenset((
    "type_unknown", "vocabulary_missing", "property_unknown", "property_missing", "property_malformed",
    "breadcrumb_short", "price_expired", "rich_result_retired",
))  # fmt: skip


class StructuredData:
    """Of items that were cut off at a bound, nothing is claimed: what is missing may be in the rest.

    Without `now`, nothing has expired.
    """

    def __init__(self, facts: PageFacts, now: datetime | None = None) -> None:
        self.whole = "items" not in facts["cut"]
        self.graph = Graph(facts)
        self.faults: list[Fault] = []
        self.rich_types: set[str] = set()
        self.mentioned_types: set[str] = set()
        if self.whole and self.graph.nodes:
            rich = RichResults(self.graph)
            self.rich_types, self.mentioned_types = rich.types, rich.mentioned
            self.faults = [*rich.faults, *vocabulary_faults(self.graph)]
            if now:
                self.faults += expired_prices(self.graph, now)


def expired_prices(graph: Graph, now: datetime) -> Iterator[Fault]:
    for node in graph.nodes:
        if "priceValidUntil" in node.properties and has_passed(until := node.text("priceValidUntil"), now):
            yield Fault(Problem("price_expired", "", {"value": until}), node, "priceValidUntil", until)
