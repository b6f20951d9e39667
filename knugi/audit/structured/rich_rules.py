"""Google's required properties for rich results, as data.

From developers.google.com/search/docs/appearance/structured-data. Subtypes inherit their type's rule, except for
`NOT_INHERITING`.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from knugi.audit.structured.formats import number
from knugi.audit.structured.graph import Node


@dataclass(frozen=True, eq=False)
class Rule:
    # Dotted paths; "a|b" is met by either.
    required: tuple[str, ...] = ()
    # The form, from `formats.FORMATS`, of the values at a path.
    formats: dict[str, str] = field(default_factory=dict)
    # For a property's values: the first of the rules that applies.
    parts: dict[str, tuple["Rule", ...]] = field(default_factory=dict)
    applies: Callable[[Node], bool] = lambda node: True
    # When a requirement, named by its first path, is waived: given the node and the node that holds it.
    waived: Mapping[str, Callable[[Node, Node], bool]] = field(default_factory=dict)
    # The rich result that a part gives in its own right.
    gives: str = ""


def _is(kind: str) -> Callable[[Node], bool]:
    return lambda node: kind in node.kinds


@lru_cache(maxsize=1)  # each crumb of a trail asks in turn
def _last_crumb(trail: Node) -> Node | None:
    """By position, as the order in which they are written means nothing. One that lacks a position may be last."""
    crumbs = reversed(trail.nodes("itemListElement"))
    return max(crumbs, key=_position, default=None)


def _position(crumb: Node) -> tuple[float, bool]:
    position = number(crumb.text("position"))
    lacks_item = "item" not in crumb.properties
    return (math.inf if lacks_item else 0) if position is None else position, lacks_item


def is_fact_check(review: Node) -> bool:
    return not review.kinds.isdisjoint(("ClaimReview", "MediaReview"))


def _describes_no_author(review: Node, holder: Node) -> bool:
    """A text is the author's name, and a bare id may be described on another page."""
    return not any(author.properties for author in review.nodes("author"))


def _is_remote(job: Node, holder: Node) -> bool:
    return job.text("jobLocationType").upper() == "TELECOMMUTE" and "applicantLocationRequirements" in job.properties


def _has_a_venue(event: Node) -> bool:
    """Online-only events get no rich result."""
    places = event.values("location")
    if places and all(isinstance(place, Node) and "VirtualLocation" in place.kinds for place in places):
        return False
    return not event.text("eventAttendanceMode").endswith("OnlineEventAttendanceMode")


def _is_course_list(items: Node) -> bool:
    return sum("Course" in item.kinds for item in items.nodes("itemListElement.item")) >= 3


_OFFERS = (
    Rule(applies=_is("Demand")),
    Rule(
        ("lowPrice", "priceCurrency"),
        {"lowPrice": "price", "priceCurrency": "currency"},
        applies=_is("AggregateOffer"),
    ),
    Rule(("price|priceSpecification.price",), {"price": "price", "priceSpecification.price": "price"}),
)

_REVIEW_NEEDS = ("author", "author.name", "reviewRating.ratingValue")
_REVIEW_FORMATS = {"author": "author", "author.name": "author", "reviewRating.ratingValue": "rating"}
_REVIEW_WAIVERS = {"author.name": _describes_no_author}
_RATING_NEEDS = ("ratingValue", "ratingCount|reviewCount")
_RATING_FORMATS = {"ratingValue": "rating", "ratingCount": "count", "reviewCount": "count"}
_NESTED_REVIEW = (
    Rule(applies=is_fact_check),
    Rule(_REVIEW_NEEDS, _REVIEW_FORMATS, waived=_REVIEW_WAIVERS, gives="Review"),
)
_STARS = {
    "review": _NESTED_REVIEW,
    "reviews": _NESTED_REVIEW,
    "aggregateRating": (Rule(_RATING_NEEDS, _RATING_FORMATS, gives="AggregateRating"),),
}
RATINGS = frozenset(("Review", "AggregateRating"))
# The types whose reviews and ratings give a review snippet.
REVIEWABLE = frozenset((
    "Book", "Course", "CreativeWorkSeason", "CreativeWorkSeries", "Episode", "Event", "Game", "HowTo", "MediaObject",
    "Movie", "MusicPlaylist", "MusicRecording", "Organization", "Product", "SoftwareApplication",
))  # fmt: skip
REVIEWED = Rule(
    ("name|review.itemReviewed.name|aggregateRating.itemReviewed.name",),
    parts=_STARS,
    applies=lambda node: not REVIEWABLE.isdisjoint(node.kinds) and not _STARS.keys().isdisjoint(node.properties),
)

_CRUMB = Rule(
    ("position", "name|item.name", "item"),
    {"position": "count"},
    waived={"item": lambda crumb, trail: crumb is _last_crumb(trail)},
)
_ANSWER = (Rule(("text",)),)
_QUESTION = Rule(
    ("name", "answerCount", "acceptedAnswer|suggestedAnswer"),
    {"answerCount": "count"},
    {"acceptedAnswer": _ANSWER, "suggestedAnswer": _ANSWER},
    waived={"acceptedAnswer": lambda question, page: number(question.text("answerCount")) == 0},
)
_COURSE = Rule(("name", "description"))

RULES = {
    "Product": Rule(
        ("name", "offers|review|aggregateRating"),
        parts={"offers": _OFFERS, "hasVariant": (Rule(parts={"offers": _OFFERS}),)},
        waived={
            "offers": lambda product, holder: "hasVariant" in product.properties or "reviews" in product.properties
        },
    ),
    "Review": Rule(
        (*_REVIEW_NEEDS, "itemReviewed.name"),
        _REVIEW_FORMATS,
        waived=_REVIEW_WAIVERS,
        applies=lambda node: not is_fact_check(node),
    ),
    "AggregateRating": Rule((*_RATING_NEEDS, "itemReviewed.name"), _RATING_FORMATS),
    "BreadcrumbList": Rule(("itemListElement",), parts={"itemListElement": (_CRUMB,)}),
    "Event": Rule(("name", "startDate", "location.address"), {"startDate": "date"}, applies=_has_a_venue),
    "JobPosting": Rule(
        ("title", "description", "datePosted", "hiringOrganization", "jobLocation.address.addressCountry"),
        {"datePosted": "date"},
        waived={"jobLocation.address.addressCountry": _is_remote},
    ),
    "LocalBusiness": Rule(("name", "address")),
    "Recipe": Rule(("name", "image")),
    "VideoObject": Rule(("name", "thumbnailUrl", "uploadDate"), {"uploadDate": "date"}),
    "QAPage": Rule(("mainEntity",), parts={"mainEntity": (_QUESTION,)}),
    "SoftwareApplication": Rule(
        ("name", "offers.price|offers.lowPrice|offers.priceSpecification.price", "aggregateRating|review"),
        {"offers.price": "price"},
        # Google takes a game for an app only when it has a second type that says so.
        applies=lambda node: node.types != ["VideoGame"],
    ),
    "Course": _COURSE,
    "ItemList": Rule(
        parts={"itemListElement": (Rule(("position", "url|item.url"), {"position": "count"}, {"item": (_COURSE,)}),)},
        applies=_is_course_list,
    ),
    "Dataset": Rule(("name", "description"), {"description": "summary"}, {"distribution": (Rule(("contentUrl",)),)}),
    "ProfilePage": Rule(("mainEntity.name|mainEntity.alternateName",)),
    "Article": Rule(),
    "Organization": Rule(applies=lambda node: "LocalBusiness" not in node.kinds),
}

# schema.org files these under a type above, but they are not what its rich result shows: a comment or a broadcast is
# no event to attend, a feed is no dataset, and an operating system is no app.
NOT_INHERITING = frozenset((
    "UserInteraction", "PublicationEvent", "DeliveryEvent", "CourseInstance", "DataFeed", "OperatingSystem",
    "RuntimePlatform", "Recommendation",
))  # fmt: skip

# A type that the page had is not lost while one of these gives the same rich result.
STAND_INS = {"Review": "AggregateRating", "Organization": "LocalBusiness"}

# Still valid schema.org, but Google shows them no more. Each name starts with the type that it is about.
RETIRED: dict[str, Callable[[Node], bool]] = {
    "FAQPage": lambda node: True,
    "HowTo": lambda node: "Recipe" not in node.kinds,
    "ClaimReview": lambda node: True,
    "SpecialAnnouncement": lambda node: True,
    "Occupation": lambda node: "estimatedSalary" in node.properties,
    "Course.hasCourseInstance": lambda node: "hasCourseInstance" in node.properties,
    "LearningResource": lambda node: "VideoObject" in node.kinds,
    "Car.vehicleIdentificationNumber": lambda node: "vehicleIdentificationNumber" in node.properties,
}
