"""Google's rules for review stars, beyond the required properties."""

from collections.abc import Iterator, Sequence

from knugi.audit.records import Problem
from knugi.audit.structured.formats import number
from knugi.audit.structured.graph import Fault, Node
from knugi.audit.structured.rich_rules import RATINGS, REVIEWABLE, is_fact_check


def review_faults(subjects: Sequence[Node]) -> Iterator[Fault]:
    ratings = [node for node in subjects if "AggregateRating" in node.kinds]
    rated = {item for rating in ratings for item in rating.nodes("itemReviewed")}
    for rating in ratings:
        yield from _zero_counts(rating, rating.label)
    for node in subjects:
        if not node.kinds.isdisjoint(RATINGS) and not is_fact_check(node):
            yield from (_unreviewable(item) for item in node.nodes("itemReviewed") if _cannot_be_reviewed(item))
        reviews = [review for review in (*node.nodes("review"), *node.nodes("reviews")) if not is_fact_check(review)]
        if _cannot_be_reviewed(node):
            if reviews or node.has("aggregateRating"):
                yield _unreviewable(node)
        elif node.kinds:
            for rating in node.nodes("aggregateRating"):
                yield from _zero_counts(rating, f"{node.label}.aggregateRating")
            if len(reviews) > 1 and not node.has("aggregateRating") and node not in rated:
                yield Fault(Problem("reviews_unrated", node.label, {}), node, "aggregateRating")


def _cannot_be_reviewed(node: Node) -> bool:
    """Nothing is claimed of a type that is not schema.org's, or of an item that the page does not describe."""
    return REVIEWABLE.isdisjoint(node.kinds) and bool(node.kinds or (node.properties and not node.types))


def _unreviewable(node: Node) -> Fault:
    return Fault(Problem("review_unsupported", node.label, {}), node)


def _zero_counts(rating: Node, path: str) -> Iterator[Fault]:
    for name in ("ratingCount", "reviewCount"):
        if number(text := rating.text(name)) == 0:
            yield Fault(
                Problem("property_invalid", f"{path}.{name}", {"value": text, "form": "positive"}), rating, name
            )
