import pytest

from knugi.audit.structured.checks import StructuredData
from knugi.audit.structured.tree import tree_rows
from tests.audit.reviewed import OFFER, PRODUCT, Page, causes, facts_of, html

STARS = {"@type": "AggregateRating", "ratingValue": 4.5, "reviewCount": 3}
REVIEW = {"@type": "Review", "author": {"@type": "Person", "name": "A"}, "reviewRating": {"ratingValue": "80%"}}
EVENT = {"@type": "MusicEvent", "name": "N", "startDate": "2030-04-01T19:00+09:00", "location": {"address": "Nara"}}
JOB = {"@type": "JobPosting", "title": "T", "description": "D", "datePosted": "2030-04-01", "hiringOrganization": "H"}
QUESTION = {"@type": "Question", "name": "Q", "answerCount": 0}
CRUMBS = [{"position": 1, "name": "Top", "item": "/"}, {"position": 2, "name": "Oak"}]
BARE_SHOP = {"@type": "Store", "name": "Shop"}


def found(*items):
    return causes(Page().serves(html(*items)))


@pytest.mark.parametrize(
    "items",
    [
        [PRODUCT | {"review": REVIEW, "aggregateRating": STARS}],
        [PRODUCT | {"offers": {"@type": "Offer", "priceSpecification": {"price": "9.50", "priceCurrency": "USD"}}}],
        [{"@type": "ProductGroup", "name": "N", "hasVariant": [{"@type": "Product", "url": "/a"}, PRODUCT]}],
        [PRODUCT | {"@id": "#v", "name": None}, {"@type": "ProductGroup", "name": "N", "hasVariant": {"@id": "#v"}}],
        [REVIEW | {"itemReviewed": {"@type": "Product", "name": "Oak"}}],
        [REVIEW | {"@id": "#r"}, PRODUCT | {"review": {"@id": "#r"}}],
        [{"@type": "NewsArticle", "publisher": {"@id": "#s"}}, BARE_SHOP | {"@id": "#s"}],
        [{"@type": "ProfilePage", "mainEntity": BARE_SHOP}],
        [EVENT],
        [EVENT | {"location": {"@type": "VirtualLocation", "url": "/live"}}],
        [JOB | {"jobLocation": {"address": {"addressCountry": "JP"}}}],
        [JOB | {"jobLocationType": "TELECOMMUTE", "applicantLocationRequirements": {"name": "JP"}}],
        [{"@type": "QAPage", "mainEntity": QUESTION}],
        [{"@type": "BreadcrumbList", "itemListElement": CRUMBS[::-1]}],
        [{"@type": "Recipe", "name": "N", "image": "/i"}],
        [{"@type": "WebSite", "potentialAction": {"@type": "SearchAction", "query-input": "required"}}],
        [{"@type": "MediaReview", "author": "A"}],
        [{"@type": "3DModel"}, {"@type": "http://xmlns.com/foaf/0.1/Agent", "nick": "n"}],
        [{"@context": ["https://schema.org", "https://vocabulary.test/"], "@type": "Credential"}],
    ],
)
def test_proper_markup_has_no_finding(items):
    assert found(*items) == set()


@pytest.mark.parametrize(
    ("item", "path"),
    [
        (PRODUCT | {"name": " "}, "Product.name"),
        (PRODUCT | {"offers": []}, "Product.offers"),
        (PRODUCT | {"offers": [OFFER, OFFER | {"price": None}]}, "Product.offers.price"),
        (PRODUCT | {"offers": {"@id": "#nowhere"}}, "Product.offers.price"),
        (PRODUCT | {"offers": "1200"}, "Product.offers.price"),
        (PRODUCT | {"offers": {"@type": "AggregateOffer", "priceCurrency": "JPY"}}, "Product.offers.lowPrice"),
        (PRODUCT | {"aggregateRating": STARS | {"reviewCount": None}}, "Product.aggregateRating.ratingCount"),
        ({"@type": "WebPage", "mainEntity": PRODUCT | {"name": None}}, "Product.name"),
        ({"@type": "Book", "aggregateRating": STARS}, "Book.name"),
        (REVIEW, "Review.itemReviewed.name"),
        (BARE_SHOP, "Store.address"),
        (EVENT | {"location": "Nara"}, "MusicEvent.location.address"),
        (JOB, "JobPosting.jobLocation.address.addressCountry"),
        ({"@type": "QAPage", "mainEntity": QUESTION | {"answerCount": 1}}, "QAPage.mainEntity.acceptedAnswer"),
        (
            {"@type": "BreadcrumbList", "itemListElement": [CRUMBS[1], CRUMBS[0] | {"item": None}]},
            "BreadcrumbList.itemListElement.item",
        ),
        ({"@type": "VideoObject", "name": "N", "uploadDate": "2030-04-01"}, "VideoObject.thumbnailUrl"),
        ({"@type": "WebApplication", "name": "N", "offers": OFFER}, "WebApplication.aggregateRating"),
        ({"@type": "Course", "name": "N"}, "Course.description"),
    ],
)
def test_a_missing_property_is_named_by_its_path(item, path):
    assert found(item) == {("property_missing", path)}


@pytest.mark.parametrize(
    ("item", "path"),
    [
        *[
            (PRODUCT | {"offers": OFFER | {"price": price}}, "Product.offers.price")
            for price in ("1,200", "$12", "１２００", "NaN", -1, True, {"value": 1})
        ],
        (PRODUCT | {"aggregateRating": STARS | {"ratingValue": 9}}, "Product.aggregateRating.ratingValue"),
        (PRODUCT | {"review": REVIEW | {"author": "A" * 100}}, "Product.review.author"),
        *[(EVENT | {"startDate": day}, "MusicEvent.startDate") for day in ("2030年4月1日", "2030-02-30", "1/4/2030")],
        ({"@type": "Dataset", "name": "N", "description": "D" * 5001}, "Dataset.description"),
    ],
)
def test_a_malformed_value_is_named_by_its_path(item, path):
    assert found(item) == {("property_malformed", path)}


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        (PRODUCT | {"brand": {"@type": "brand"}}, ("type_unknown", "brand")),
        (PRODUCT | {"price": 1}, ("property_unknown", "Product.price")),
        (PRODUCT | {"@context": None}, ("vocabulary_missing", "Product")),
        (PRODUCT | {"offers": OFFER | {"priceValidUntil": "2001-01-01"}}, ("price_expired", "")),
        ({"@type": "FAQPage"}, ("rich_result_retired", "FAQPage")),
        ({"@type": "http://data-vocabulary.org/Breadcrumb"}, ("rich_result_retired", "data-vocabulary.org")),
        ({"@type": "BreadcrumbList", "itemListElement": CRUMBS[:1]}, ("breadcrumb_short", "")),
    ],
)
def test_other_faults_of_items_have_their_codes(item, cause):
    assert found(item) == {cause}


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        (PRODUCT | {"aggregateRating": STARS}, PRODUCT, {"AggregateRating"}),
        (PRODUCT | {"aggregateRating": STARS, "review": REVIEW}, PRODUCT | {"aggregateRating": STARS}, set()),
        (PRODUCT, PRODUCT | {"@context": "https://shema.org"}, {"Product"}),
        (PRODUCT, {"@type": "ItemList", "itemListElement": PRODUCT}, {"Product"}),
        ({"@type": "NewsArticle"}, {"@type": "BlogPosting"}, set()),
        ({"@type": "FAQPage"}, {"@type": "WebPage"}, set()),
        (
            {"@type": "BreadcrumbList", "itemListElement": CRUMBS},
            {"@type": "BreadcrumbList", "itemListElement": CRUMBS[:1]},
            {"BreadcrumbList"},
        ),
    ],
)
def test_a_rich_result_that_the_page_had_is_missed(before, after, lost):
    page = Page()
    page.serves(html(before))
    assert causes(page.serves(html(after)), "error") == {("rich_result_lost", name) for name in lost}


def test_the_tree_marks_each_fault_in_its_place():
    offers = [{"@type": "Offer", "price": "1,200"}, {"@id": "#o"}]
    rows = tree_rows(facts_of(html(PRODUCT | {"offers": offers}, {"@type": "Offer", "@id": "#o"})))
    assert [(row.depth, row.name, row.types, row.missing, [p.code for p in row.problems]) for row in rows] == [
        (0, "", ["Product"], False, []),
        (1, "name", [], False, []),
        (1, "image", [], False, []),
        (1, "offers", ["Offer"], False, []),
        (2, "price", [], False, ["property_malformed"]),
        (1, "offers", [], False, []),
        (0, "", ["Offer"], False, []),
        (1, "price", [], True, ["property_missing"]),
    ]


def test_coverage_counts_nested_rich_results_but_not_mentions():
    page = {"@type": "WebPage", "mainEntity": PRODUCT, "publisher": BARE_SHOP}
    assert StructuredData(facts_of(html(page, EVENT))).coverage_types() == ["MusicEvent", "Product", "WebPage"]


@pytest.mark.parametrize(
    ("plain", "extra"),
    [
        ({"@type": "Course"}, {"hasCourseInstance": {"@type": "CourseInstance", "courseMode": "Online"}}),
        ({"@type": "VideoObject"}, {"@type": ["VideoObject", "LearningResource"]}),
        ({"@type": "Car"}, {"vehicleIdentificationNumber": "KNUG1000000000001"}),
    ],
)
def test_a_retired_variant_of_a_living_rich_result_is_told_from_it(plain, extra):
    assert "rich_result_retired" not in dict(found(plain))
    assert "rich_result_retired" in dict(found(plain | extra))
