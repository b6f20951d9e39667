"""All checks of a page's structured data."""

from collections.abc import Iterator
from datetime import datetime

from knugi.audit.dates import has_passed
from knugi.audit.records import Problem
from knugi.audit.structured.graph import Fault, Graph, Node
from knugi.audit.structured.offers import (
    availability_of,
    is_merchant_listing,
    listing_faults,
    offer_faults,
    product_prices,
    sales_of,
)
from knugi.audit.structured.reviews import review_faults
from knugi.audit.structured.rich_results import RichResults
from knugi.audit.structured.vocabulary import vocabulary_faults
from knugi.extract import PageFacts


class StructuredData:
    """Of items that were cut off at a bound, nothing is claimed: what is missing may be in the rest.

    Without `now`, nothing has expired.
    """

    def __init__(self, facts: PageFacts, now: datetime | None = None) -> None:
        self.whole = "items" not in facts["cut"]
        self.graph = Graph(facts)
        self._top_level_types = facts["schema_types"]
        self.faults: list[Fault] = []
        self.rich_types: set[str] = set()
        self.mentioned_types: set[str] = set()
        self.merchant_listing = False  # whether a product of the page's own meets the rules for one
        self.prices: dict[str, float] = {}  # those of the page's own products, by `product_prices`' names
        self.availability = ""  # `IN_STOCK` or `SOLD_OUT`, if its products say so
        if self.whole and self.graph.nodes:
            self._check(now)

    @property
    def problems(self) -> list[Problem]:
        return [fault.problem for fault in self.faults]

    def coverage_types(self) -> list[str]:
        """The types of the page's top-level items, and of nested ones that give a rich result of their own."""
        nested = [name for name in self.rich_types if not any(name in node.kinds for node in self.graph.top_level)]
        return sorted({*self._top_level_types, *nested})

    def _check(self, now: datetime | None) -> None:
        rich = RichResults(self.graph)
        self.rich_types, self.mentioned_types = rich.types, rich.mentioned
        sales = sales_of(rich.subjects)
        self.merchant_listing, self.prices = any(map(is_merchant_listing, sales)), product_prices(sales)
        self.availability = availability_of(sales)
        self.faults = [*rich.faults, *vocabulary_faults(self.graph), *review_faults(rich.subjects)]
        reported = {(fault.node, fault.name) for fault in rich.faults}
        for sale in sales:
            found = (*offer_faults(sale), *listing_faults(sale))
            self.faults += [fault for fault in found if (fault.node, fault.name) not in reported]
        if now:
            jobs = [node for node in rich.subjects if "JobPosting" in node.kinds]
            self.faults += _expired("price_expired", self.graph.nodes, "priceValidUntil", now)
            self.faults += _expired("job_expired", jobs, "validThrough", now)


def _expired(code: str, nodes: list[Node], name: str, now: datetime) -> Iterator[Fault]:
    for node in nodes:
        if name in node.properties and has_passed(until := node.text(name), now):
            yield Fault(Problem(code, "", {"value": until}), node, name, until)
