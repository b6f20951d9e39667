import json

import pytest

from knugi.audit.codes import sentence
from knugi.audit.structured.checks import StructuredData
from knugi.extract import Watch
from knugi.extract.page import GOOGLEBOT_BYTES
from tests.audit.reviewed import HEAD, OFFER, PRODUCT, Page, causes, facts_of, html, jsonld

REVIEW = {"@type": "Review", "author": "A", "reviewRating": {"ratingValue": 4}}
STARS = {"@type": "AggregateRating", "ratingValue": 4, "reviewCount": 2}
JOB = {"@type": "JobPosting", "title": "T", "description": "D", "datePosted": "2030-04-01", "hiringOrganization": "H"}
JOB |= {"jobLocation": {"address": {"addressCountry": "JP"}}}
RANGE = {"@type": "AggregateOffer", "lowPrice": 900, "priceCurrency": "JPY"}
GROUP = {"@type": "ProductGroup", "name": "Desks", "image": "/desks.jpg"}
PRODUCT_JSON = json.dumps({"@context": "https://schema.org"} | PRODUCT)
REPEATED = PRODUCT_JSON.replace('"name"', '"name": "Ash", "name"')
FILLER = f"<style>{'あ' * (GOOGLEBOT_BYTES // 3)}</style>"


def selling(**offer):
    return PRODUCT | {"offers": OFFER | offer}


def with_block(text):
    return html(head=f'{HEAD}<script type="application/ld+json">{text}</script>')


@pytest.mark.parametrize(
    "items",
    [
        [selling(availability="InStock", priceCurrency="usd")],
        [selling(availability={"@id": "http://schema.org/PreOrder"})],
        [PRODUCT | {"image": None, "offers": RANGE}],
        [PRODUCT | {"image": None, "offers": None, "review": REVIEW}],
        [GROUP | {"hasVariant": {"@type": "Product", "offers": OFFER}}],
        [{"@type": "ItemList", "itemListElement": [selling(priceCurrency="円") | {"image": None}]}],
        [PRODUCT | {"review": [REVIEW, REVIEW | {"author": "B"}], "aggregateRating": STARS}],
        [REVIEW | {"itemReviewed": {"@type": "Restaurant", "name": "N"}}],
        [JOB | {"validThrough": "2030-06-15"}],
        *([{"@type": name}] for name in ("UserComments", "UserLikes", "BroadcastEvent", "CourseInstance", "DataFeed")),
    ],
)
def test_what_google_accepts_has_no_finding(items):
    assert causes(Page().serves(html(*items))) == set()


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        (PRODUCT | {"image": ""}, ("listing_incomplete", "Product.image")),
        (selling(priceCurrency=None), ("listing_incomplete", "Product.offers.priceCurrency")),
        (selling(price="0.00"), ("listing_free", "")),
        (selling(priceCurrency="円"), ("property_invalid", "Product.offers.priceCurrency")),
        (selling(priceCurrency="YEN"), ("property_invalid", "Product.offers.priceCurrency")),
        (selling(availability="在庫あり"), ("property_invalid", "Product.offers.availability")),
        (
            PRODUCT | {"aggregateRating": STARS | {"reviewCount": 0}},
            ("property_invalid", "Product.aggregateRating.reviewCount"),
        ),
        (PRODUCT | {"review": [REVIEW, REVIEW | {"author": "B"}]}, ("reviews_unrated", "Product")),
        (REVIEW | {"itemReviewed": {"@type": "Thing", "name": "N"}}, ("review_unsupported", "Thing")),
        ({"@type": "Service", "aggregateRating": STARS}, ("review_unsupported", "Service")),
        (JOB | {"validThrough": "2030-05-01T00:00+09:00"}, ("job_expired", "")),
    ],
)
def test_what_search_console_would_report_is_one_warning(item, cause):
    result = Page().serves(html(item))
    assert causes(result) == causes(result, "warning") == {cause}
    assert cause[0] in result.judged


def test_a_value_that_is_an_error_already_is_not_a_warning_too():
    result = Page().serves(html(PRODUCT | {"offers": RANGE | {"priceCurrency": "円"}}))
    assert causes(result) == {("property_malformed", "Product.offers.priceCurrency")}


def test_an_event_is_held_to_its_rules_even_if_it_is_also_broadcast():
    assert ("property_missing", "name") in {
        (code, key.partition(".")[2])
        for code, key in causes(Page().serves(html({"@type": ["BroadcastEvent", "Event"]})))
    }


@pytest.mark.parametrize(
    ("item", "sentences"),
    [
        (PRODUCT | {"@type": "product"}, ["“product” differs from schema.org’s “Product” only in letter case"]),
        (
            selling(price=None, Price=1),
            [
                "Product.offers.price is missing. “Price” differs from it only in letter case",
                "“Price” differs from schema.org’s “price” only in letter case",
            ],
        ),
    ],
)
def test_a_name_in_the_wrong_case_is_told_the_right_one(item, sentences):
    for problem, start in zip(Page().serves(html(item)).problems, sentences, strict=True):
        assert str(sentence(*problem)).startswith(start)


@pytest.mark.parametrize(
    ("block", "found"),
    [
        (REPEATED, {("jsonld_repeated_key", "name")}),
        (json.dumps(PRODUCT_JSON), {("jsonld_encoded_twice", "")}),
        (json.dumps([json.dumps(PRODUCT_JSON)]), {("jsonld_encoded_twice", "")}),
        *((empty, set()) for empty in ("", "\n \ufeff", "null", '""', "[]")),
    ],
)
def test_a_block_that_gives_google_nothing_is_an_error_only_where_it_gave_a_rich_result(block, found):
    assert causes(Page().serves(with_block(block))) == found
    page = Page()
    page.serves(html(PRODUCT))
    assert causes(page.serves(with_block(block)), "error")


def test_hreflang_in_the_body_is_reported_and_does_not_count():
    text = html(head=HEAD + "<div></div><link rel=alternate hreflang=en href=/en>")
    assert Page().serves(text).problems == [("hreflang_misplaced", "", {"url": "https://shop.test/en"})]
    assert facts_of(text)["hreflang"] == {}


def test_only_watches_are_read_past_googlebots_limit():
    text = html(body=f"<h1>楢の机</h1>{FILLER}{jsonld(PRODUCT)}<meta name=robots content=noindex><b>1</b>")
    page = Page()
    assert causes(page.serves(text, watched=[Watch("last", "b")])) == {("html_too_long", "")}
    assert (page.facts["items"], page.facts["h1"], page.facts["watched"][0]["value"]) == ([], "楢の机", "1")


@pytest.mark.parametrize("padding", ["", " "])
def test_a_block_or_a_character_that_the_limit_cuts_is_no_further_fault(padding):
    text = html(body=f"<h1>楢の机</h1>{padding}" + jsonld(PRODUCT | {"name": "x"}).replace('"x"', f'"{FILLER}"'))
    facts = facts_of(text, [("Content-Type", "text/html")])
    assert (facts["too_long"], facts["jsonld_errors"], facts["title"]) == (True, [], "楢の机")


@pytest.mark.parametrize(
    ("item", "listing", "prices"),
    [
        (PRODUCT, True, {"Oak JPY": 1200}),
        (PRODUCT | {"image": None, "sku": "A1"}, False, {"A1 JPY": 1200}),
        (selling(price=0), False, {"Oak JPY": 0}),
        *((selling(price=price), False, {}) for price in ("1,200", "1e999")),
        (PRODUCT | {"offers": RANGE}, False, {"Oak JPY": 900}),
        (PRODUCT | {"offers": [OFFER, OFFER | {"price": 5}]}, True, {"Oak JPY 1/2": 5, "Oak JPY 2/2": 1200}),
        (
            selling(price=None, priceSpecification=[{"price": 9, "priceType": "StrikethroughPrice"}, {"price": 5}]),
            True,
            {"Oak JPY": 5},
        ),
        (GROUP | {"hasVariant": [{"sku": "S", "offers": OFFER}, {"url": "/m"}]}, True, {"S JPY": 1200}),
        ({"@type": "ItemList", "itemListElement": [PRODUCT]}, False, {}),
        ({"@type": "Book", "name": "N", "image": "/i", "offers": OFFER}, False, {}),
    ],
)
def test_the_pages_own_products_give_its_listing_and_prices(item, listing, prices):
    data = StructuredData(facts_of(html(item)))
    assert (data.merchant_listing, data.prices) == (listing, prices)


def upgraded(text, rich):
    """A page whose last crawl was made by reader 2, which found these rich results."""
    page = Page()
    page.serves(text)
    page.facts["version"], page.memory.rich = 2, rich
    return page


@pytest.mark.parametrize(
    "text", [with_block(REPEATED), html(body=f"<h1>楢の机</h1>{FILLER}{jsonld(PRODUCT)}")], ids=len
)
def test_an_upgrade_loses_nothing_that_only_the_earlier_reader_took(text):
    page = upgraded(html(PRODUCT), ["Product"])
    for _ in range(2):
        result = page.serves(text)
        assert (result.changes, causes(result, "error")) == ([], set())


def test_an_upgrade_loses_nothing_that_only_the_earlier_rules_counted():
    text = html({"@type": "UserComments"})
    assert causes(upgraded(text, ["Event"]).serves(text)) == set()


def test_an_upgrade_still_sees_what_broke_on_other_pages():
    result = upgraded(html(PRODUCT), ["Product"]).serves(html())
    assert (causes(result), [change.field for change in result.changes]) == (
        {("rich_result_lost", "Product")},
        ["Product"],
    )


@pytest.mark.parametrize(
    ("author", "missing"),
    [
        ({"@type": "Person", "name": ""}, {"Product.review.author"}),
        ({"@type": "Person", "name": " ", "url": "/people/1"}, {"Product.review.author.name"}),
        ({"@type": "Person", "name": "A reader"}, set()),
        ({"@id": "https://shop.test/people/1#person"}, set()),
        ("A reader", set()),
    ],
    ids=range(5),
)
def test_a_reviews_author_needs_a_name(author, missing):
    review = {"@type": "Review", "author": author, "reviewRating": {"@type": "Rating", "ratingValue": 4}}
    data = StructuredData(facts_of(html(PRODUCT | {"review": review})))
    assert {key for code, key, _ in data.problems if code == "property_missing"} == missing


def test_an_address_with_nothing_in_it_is_missing():
    shop = {"@type": "LocalBusiness", "name": "Oak", "address": {"@type": "PostalAddress", "streetAddress": ""}}
    assert [each[:2] for each in StructuredData(facts_of(html(shop))).problems] == [
        ("property_missing", "LocalBusiness.address")
    ]
