"""All checks of a page's structured data."""

from datetime import datetime

from knugi.audit.expiry import expired_prices
from knugi.audit.faults import Fault
from knugi.audit.graph import Graph
from knugi.audit.rich_results import RichResults
from knugi.audit.vocabulary import vocabulary_faults
from knugi.extract import Facts

ITEM_CODES = frozenset((
    "type_unknown", "vocabulary_missing", "property_unknown", "property_missing", "property_malformed",
    "breadcrumb_short", "price_expired", "rich_result_retired",
))  # fmt: skip


class StructuredData:
    """Of items that were cut off at a bound, nothing is claimed: what is missing may be in the rest.

    Without `now`, nothing has expired.
    """

    def __init__(self, facts: Facts, now: datetime | None = None) -> None:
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
