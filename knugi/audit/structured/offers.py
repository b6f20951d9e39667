"""What a page sells: its prices, the values of its offers, and Google's rules for a merchant listing."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from knugi.audit.records import Problem
from knugi.audit.structured.formats import is_currency, number
from knugi.audit.structured.graph import Fault, Node
from knugi.extract.facts import IN_STOCK, SOLD_OUT
from knugi.extract.vocabulary import compact

# The members of schema.org's ItemAvailability.
_AVAILABILITIES = frozenset((
    "backorder", "discontinued", "instock", "instoreonly", "limitedavailability", "madetoorder", "onlineonly",
    "outofstock", "preorder", "presale", "reserved", "soldout",
))  # fmt: skip
_UNAVAILABLE = {"discontinued", "outofstock", "soldout"}
# A price with one of these is a former price or a members' price, and not what a visitor pays.
_OTHER_PRICES = ("priceType", "validForMemberTier")


class Sale(NamedTuple):
    """One offer. `item` is the page's subject itself, or one of its variants."""

    subject: Node
    item: Node
    offer: Node

    @property
    def path(self) -> str:
        return self.subject.label + ("" if self.item is self.subject else ".hasVariant")

    @property
    def is_direct(self) -> bool:
        """Whether a product can be bought here. An AggregateOffer only sums up what others ask."""
        return "Product" in self.subject.kinds and "AggregateOffer" not in self.offer.kinds

    def has(self, name: str) -> bool:
        """A variant inherits what its group says."""
        return self.item.has(name) or self.subject.has(name)

    def price(self) -> tuple[float | None, str]:
        """The amount, unless it is missing or malformed, and the currency as written."""
        current = (spec for spec in self.offer.nodes("priceSpecification") if not any(map(spec.has, _OTHER_PRICES)))
        holder = self.offer if self.offer.has("price") else next(current, self.offer)
        amount = number(holder.text("price") or holder.text("lowPrice"))
        currency = holder.text("priceCurrency") or self.offer.text("priceCurrency")
        valid = amount is not None and 0 <= amount < math.inf
        return amount if valid else None, currency or self.offer.text("priceSpecification.priceCurrency")


def sales_of(subjects: Iterable[Node]) -> list[Sale]:
    """Each offer once. Groups come first, so that a variant which is also a top-level item keeps its group."""
    sales: dict[Node, Sale] = {}
    for subject in sorted(subjects, key=lambda node: not node.has("hasVariant")):
        for item in (subject, *subject.nodes("hasVariant")):
            for offer in (*item.nodes("offers"), *item.nodes("offers.offers")):
                if "Demand" not in offer.kinds:
                    sales.setdefault(offer, Sale(subject, item, offer))
    return list(sales.values())


def product_prices(sales: Iterable[Sale]) -> dict[str, float]:
    """By a name that lasts from crawl to crawl, such as "Oak desk JPY".

    Offers that nothing tells apart are numbered from the cheapest, as "1/3". When one of them comes or goes, all get
    new names, so that none is taken for another.
    """
    amounts = defaultdict(list)
    for sale in sales:
        amount, currency = sale.price()
        if amount is not None and "Product" in sale.subject.kinds:
            names = (_name(sale.item) or _name(sale.subject), _name(sale.offer), currency.upper())
            amounts[" ".join(dict.fromkeys(filter(None, names)))].append(amount)
    return {
        f"{name} {rank}/{len(alike)}" if len(alike) > 1 else name: amount
        for name, alike in amounts.items()
        for rank, amount in enumerate(sorted(alike), 1)
    }


def _name(node: Node) -> str:
    return node.text("sku") or node.text("name")


def availability_of(sales: Iterable[Sale]) -> str:
    """A page is sold out when all its products' offers are."""
    offers = (sale.offer for sale in sales if "Product" in sale.subject.kinds)
    said = {_term(_text(value)) for offer in offers for value in offer.values("availability")} & _AVAILABILITIES
    return IN_STOCK if said - _UNAVAILABLE else SOLD_OUT if said else ""


def _text(value: str | Node) -> str:
    return value if isinstance(value, str) else value.id or value.label


def _term(text: str) -> str:
    return compact(text.removeprefix("schema:")).lower()


def is_merchant_listing(sale: Sale) -> bool:
    amount, currency = sale.price()
    return sale.is_direct and sale.has("name") and sale.has("image") and bool(amount) and is_currency(currency)


def listing_faults(sale: Sale) -> Iterator[Fault]:
    """What a merchant listing needs beyond a product snippet, whose own needs are reported as errors."""
    amount, currency = sale.price()
    if not sale.is_direct or amount is None:
        return
    if not sale.has("image"):
        yield Fault(Problem("listing_incomplete", f"{sale.path}.image", {}), sale.item, "image")
    if not currency:
        yield Fault(Problem("listing_incomplete", f"{sale.path}.offers.priceCurrency", {}), sale.offer, "priceCurrency")
    if amount == 0:
        yield Fault(Problem("listing_free", "", {}), sale.offer)


def offer_faults(sale: Sale) -> Iterator[Fault]:
    for holder in (sale.offer, *sale.offer.nodes("priceSpecification")):
        if (currency := holder.text("priceCurrency")) and not is_currency(currency):
            yield _invalid(sale, holder, "priceCurrency", currency, "currency")
    for value in sale.offer.values("availability"):
        if _term(text := _text(value)) not in _AVAILABILITIES:
            yield _invalid(sale, sale.offer, "availability", text, "availability")


def _invalid(sale: Sale, holder: Node, name: str, value: str, form: str) -> Fault:
    problem = Problem("property_invalid", f"{sale.path}.offers.{name}", {"value": value, "form": form})
    return Fault(problem, holder, name)
