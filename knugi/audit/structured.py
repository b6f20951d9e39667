"""All checks of a page's structured data."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from knugi.audit.faults import Fault
from knugi.audit.formats import day_of
from knugi.audit.graph import Graph
from knugi.audit.records import Problem
from knugi.audit.rich_results import RichResults
from knugi.audit.vocabulary import vocabulary_faults
from knugi.extract import Facts

ITEM_CODES = frozenset((
    "type_unknown", "vocabulary_missing", "property_unknown", "property_missing", "property_malformed",
    "breadcrumb_short", "price_expired", "rich_result_retired",
))  # fmt: skip


class StructuredData:
    """Of items that were cut off at a bound, nothing is claimed: what is missing may be in the rest."""

    def __init__(self, facts: Facts) -> None:
        self.whole = "items" not in facts["cut"]
        self.graph = Graph(facts)
        self.faults: list[Fault] = []
        self.rich_types: set[str] = set()
        self.mentioned_types: set[str] = set()
        if self.whole and self.graph.nodes:
            rich = RichResults(self.graph)
            self.rich_types, self.mentioned_types = rich.types, rich.mentioned
            self.faults = [*rich.faults, *_expired_prices(self.graph), *vocabulary_faults(self.graph)]


def _expired_prices(graph: Graph) -> Iterator[Fault]:
    # A day's grace, so that the date has passed in every time zone.
    yesterday = datetime.now(UTC).date() - timedelta(days=1)
    for node in graph.nodes:
        if "priceValidUntil" in node.properties:
            until = node.text("priceValidUntil")
            if len(until) >= len("YYYYMMDD") and (day := day_of(until)) and day < yesterday:
                yield Fault(Problem("price_expired", "", {"value": until}), node, "priceValidUntil", until)
