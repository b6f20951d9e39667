import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knugi.audit import Difference
from knugi.audit.structured.tree import tree_rows
from knugi.extract import Watch
from tests.audit.reviewed import HEAD, OFFER, PRODUCT, URL, Page, causes, html

TOP = "https://shop.test/"


def second_crawl(before, after, headers=()):
    page = Page()
    first = page.serves(before)
    second = page.serves(after, headers)
    return second.changes, causes(second) - causes(first)


def product(**values):
    return html(PRODUCT | values)


def offer(**values):
    return product(offers=OFFER | values)


def trail(*crumbs):
    return html({"@type": "BreadcrumbList", "itemListElement": [{"@type": "ListItem"} | crumb for crumb in crumbs]})


def graph(*items):
    return html({"@graph": list(items)})


FIRST, LAST = {"position": 1, "name": "Top", "item": TOP}, {"position": 2, "name": "Oak"}
SHOP = {"@type": "Organization", "name": "Shop"}
PAGE = {"@type": "WebPage", "@id": "#page"}
ON_PAGE = PRODUCT | {"@id": "#oak", "mainEntityOfPage": {"@id": "#page"}}
EVENTS = [
    {"@type": "Event", "@id": "#a", "name": "Fair", "subEvent": {"@id": "#b"}},
    {"@type": "Event", "@id": "#b", "superEvent": {"@id": "#a"}},
]
MICRODATA = """<h1>楢の机</h1><div itemscope itemtype=http://schema.org/Product><b itemprop=name>Oak</b>
<img itemprop=image src=/oak.jpg><link itemprop=offers href=#o></div><p itemscope itemid=#o itemtype=http://schema.org/Offer>
<i itemprop=price content=1200.0>¥1,200</i><meta itemprop=priceCurrency content=JPY>"""

HARMLESS = {
    "price as text": (offer(), offer(price="1200.00")),
    "one value as a list": (product(), product(offers=[OFFER], **{"@type": ["Product"]})),
    "context over http": (product(), product(**{"@context": "http://schema.org/"})),
    "enumeration": (offer(availability="http://schema.org/InStock"), offer(availability="InStock")),
    "relative image": (product(image=TOP + "%e6%a5%a2.png"), product(image="../楢.png")),
    "images reordered": (product(image=["/a", "/b"]), product(image=["/b", "/a"])),
    "same moment": (offer(validFrom="2030-01-01T09:00:00+09:00"), offer(validFrom="2030-01-01T00:00Z")),
    "same duration": (offer(leaseLength="PT90M"), offer(leaseLength="PT1H30M")),
    "entities": (product(name="A & B"), product(name="A &amp; B")),
    "long text, decomposed": (product(name="ガ" * 290), product(name=unicodedata.normalize("NFD", "ガ" * 290))),
    "brand as a thing": (product(brand="Kunugi"), product(brand={"@type": "Brand", "name": "Kunugi"})),
    "blocks as a graph": (html(PRODUCT, SHOP), graph(SHOP, PRODUCT)),
    "offer by reference": (product(), html(OFFER | {"@id": URL + "#o"}, PRODUCT | {"offers": {"@id": "#o"}})),
    "seller nested again": (html(SHOP | {"@id": "#s"}, PRODUCT | {"brand": {"@id": "#s"}}), product(brand=SHOP)),
    "listed product nested again": (
        graph(PRODUCT | {"@id": "#p"}, {"@type": "ItemList", "itemListElement": {"@id": "#p"}}),
        html({"@type": "ItemList", "itemListElement": PRODUCT}),
    ),
    "ring reordered": (graph(*EVENTS), graph(*reversed(EVENTS))),
    "ring flattened": (html(PAGE | {"mainEntity": ON_PAGE}), graph(ON_PAGE, PAGE | {"mainEntity": {"@id": "#oak"}})),
    "to Microdata": (product(), html(body=MICRODATA)),
    "crumbs reordered": (trail(FIRST, LAST), trail(LAST, FIRST)),
    "crumb as a thing": (trail(FIRST, LAST), trail({"position": "1", "item": {"@id": "/", "name": "Top"}}, LAST)),
    "canonical respelled": (html(), html(head=HEAD.replace(URL, "//SHOP.test:443/p/%7eoak"))),
    "default robots": (html(), html(head=HEAD + "<meta name=robots content='INDEX,follow'>")),
    "heading laid out": (html(), html(body="<h1>\n<b>楢の</b>\n<br>机</h1><h2>News</h2><p>8 views")),
    "no-break space": (html(), html(head=HEAD.replace("A desk", "A&nbsp;desk"))),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_an_equivalent_spelling_is_no_change_and_no_finding(name):
    assert second_crawl(*HARMLESS[name]) == ([], set())


def test_moving_rules_and_links_into_headers_is_no_change():
    tags = "<meta name=robots content='nofollow,noarchive'><link rel=alternate hreflang=en-US href=/en>"
    headers = [
        ("X-Robots-Tag", "NOARCHIVE, nofollow"),
        ("Link", f"<{URL}>; rel=canonical, </en>; rel=alternate; hreflang=en-us"),
    ]
    assert second_crawl(html(head=HEAD + tags), html(head=HEAD.partition("<link")[0]), headers) == ([], set())


def offers(*prices):
    return product(offers=[OFFER | {"sku": sku, "price": price} for sku, price in zip("AB", prices, strict=True)])


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        (offer(), offer(price=12), ("Product.offers.price", "1200", "12")),
        (offer(), offer(priceCurrency=None), ("Product.offers.priceCurrency", "JPY", "")),
        (offers(1, 2), offers(2, 1), ("Product.offers.price", "1 | 2", "2 | 1")),
        (product(sku="007"), product(sku="7"), ("Product.sku", "007", "7")),
        (product(image="/a%2Fb"), product(image="/a/b"), ("Product.image", "/a%2Fb", "/a/b")),
        (trail(FIRST, LAST), trail(LAST, FIRST | {"item": "/x"}), ("BreadcrumbList.itemListElement.item", TOP, "/x")),
        (
            html(SHOP | {"http://x.test/a.b": 1}),
            html(),
            ("Organization", "Organization (name: Shop, http://x.test/a.b: 1)", ""),
        ),
        (html(), html(head=HEAD.replace("楢の机", "undefined")), ("title", "楢の机", "undefined")),
        (html(), html(body=""), ("h1", "楢の机", "")),
        (html(), html(head=HEAD.partition("<link")[0]), ("canonical", URL, "")),
        (html(), html(head=HEAD + "<meta name=robots content=nofollow>"), ("robots", "", "nofollow")),
        (html(head=HEAD + "<link rel=alternate hreflang=en href=/>"), html(), ("hreflang:en", TOP, "")),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_a_real_edit_is_one_change(before, after, change):
    assert second_crawl(before, after)[0] == [change]


def test_a_node_that_many_refer_to_changes_once():
    def site(name):
        shop = {"@id": "#s"}
        return graph(SHOP | shop | {"name": name}, PRODUCT | {"brand": shop, "offers": OFFER | {"seller": shop}})

    assert second_crawl(site("Old"), site("New"))[0] == [("Product.brand.name", "Old", "New")]


def test_a_product_and_an_offer_that_refer_to_each_other_change_under_the_product():
    def ring(price):
        sale = OFFER | {"@id": "#o", "price": price, "itemOffered": {"@id": "#p"}}
        return graph(sale, PRODUCT | {"@id": "#p", "offers": {"@id": "#o"}})

    assert second_crawl(ring(1200), ring(12))[0] == [("Product.offers.price", "1200", "12")]


def test_a_watched_value_changes_but_an_edited_selector_does_not():
    page = Page()
    page.serves(html(body="<b>1</b><i>2</i>"), watched=[Watch("price", "b")])
    assert page.serves(html(body="<b>1</b><i>2</i>"), watched=[Watch("price", "i"), Watch("new", "b")]).changes == []
    assert page.serves(html(body=""), watched=[Watch("price", "i")]).changes == [Difference("watch:price", "2", "")]


KEYS = ["@id", "@type", "@graph", "@reverse", "@context", "name", "offers", "price", "item", "itemListElement",
        "position", "review", "reviewRating", "ratingValue", "mainEntity", "startDate", "a.b"]  # fmt: skip
WORDS = ["#a", "#b", "Product", "Review", "BreadcrumbList", "Event", "QAPage", "1e999", "", "0001-01-01T00:00+09:00"]
VALUES = st.recursive(
    st.sampled_from([*WORDS, 1, None, True]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=5),
    max_leaves=12,
)
ITEMS = st.lists(
    st.builds(
        lambda kind, rest: {"@type": kind} | rest,
        st.sampled_from(WORDS),
        st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=4),
    ),
    max_size=3,
)


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(ITEMS, ITEMS)
def test_any_items_can_be_reviewed_and_the_order_of_their_blocks_is_no_change(earlier, items):
    page = Page()
    page.serves(html(*earlier))
    page.serves(html(*items))
    assert len(tree_rows(page.facts)) >= len(page.facts["items"])
    assert page.serves(html(*reversed(items))).changes == []
