import json

import pytest

from knugi.extract import read_page

URL = "https://shop.test/p"


def read(html):
    return read_page(URL, [("Content-Type", "text/html; charset=utf-8")], html.encode()).facts


def block(data):
    return f'<script type="application/ld+json">{data if isinstance(data, str) else json.dumps(data)}</script>'


OFFER = {"types": ["Offer"], "properties": {"price": ["1200"], "url": ["https://shop.test/buy"]}}
PRODUCT = {"types": ["Product"], "properties": {"name": ["Oak & ash"], "offers": [OFFER]}}


@pytest.mark.parametrize(
    "html",
    [
        block('{"@context":"http://schema.org/","@type":"Product","name":"Oak &amp; ash","sku":null,"mpn":"",'
              '"offers":{"@type":"Offer","price":1200,"url":"https://shop.test/buy"}}'),
        block('{"@context":{"s":"https://schema.org/","cost":"s:price"},"@graph":[false,{"@type":"s:Product",'
              '"s:name":{"@value":"Oak & ash"},"http://schema.org/offers":{"@set":[{"@type":"s:Offer","cost":"1200",'
              '"s:url":"https://shop.test/buy"}]}}]}'),
        """<div itemscope itemtype="http://schema.org/Product" itemref="o"><b itemprop=name> Oak &amp; ash</b></div>
           <div id=o><p itemprop=offers itemscope itemtype="https://schema.org/Offer">
           <span itemprop=price content=1200>¥1,200</span><a itemprop=url href=/buy>Buy</a></p></div>""",
        """<div vocab="https://schema.org/" typeof=Product><b property=name>Oak &amp; ash</b>
           <a rel=nofollow href=/x></a>
           <p property=offers typeof=Offer><span property=price content=1200>¥1,200</span>
           <a property=url href=/buy></a>""",
        """<div prefix="s: http://schema.org/" typeof="s:Product"><b property="schema:name og:title">Oak &amp; ash</b>
           <div rel="s:offers"><p typeof="s:Offer"><i property="s:price">1200</i><a rel="s:url" href=/buy></a>""",
    ],
)  # fmt: skip
def test_every_syntax_gives_the_same_item(html):
    [item] = read(html)["items"]
    del item["syntax"]
    assert item == PRODUCT


@pytest.mark.parametrize(
    "text", ['{"a":{"b":1,"b":2},}', '{"a":1,}', "{'a':1}", '{"a":"x\ny"}', "{}{}", "<!-- {} -->", '{"a":NaN}']
)
def test_a_block_that_is_not_json_is_reported_and_hides_no_other(text):
    facts = read(block({"@context": "https://schema.org", "@type": ["Store", "Bakery"]}) + block(text))
    assert (facts["jsonld_invalid"], facts["schema_types"]) == (True, ["Bakery", "Store"])


def test_a_json_error_has_its_place():
    [error] = read(block('{"name": "NaN",\n "price": NaN}'))["jsonld_errors"]
    assert (error["block"], error["line"], error["column"]) == (1, 2, 11)
    assert '"price": NaN' in error["excerpt"]


def test_a_bare_ampersand_in_an_address_is_no_character_reference():
    [item] = read(block({"@type": "Thing", "url": "/?a=1&copy=2&region=3"}))["items"]
    assert item["properties"]["url"] == ["/?a=1&copy=2&region=3"]


def test_a_type_key_beside_the_real_one_is_a_property():
    facts = read(block({"@context": "https://schema.org", "@type": "Review", "type": "Best buy"}))
    assert facts["schema_types"] == ["Review"]


def test_only_top_level_items_give_schema_types():
    facts = read(
        "<main itemscope itemtype=https://schema.org/WebPage><p itemscope itemtype=https://schema.org/Event>"
        "<i itemprop=location itemscope itemtype=https://schema.org/Place></i></p><figure typeof=mw:File></figure>"
    )
    assert facts["schema_types"] == ["Event", "WebPage"]


def test_an_itemref_ring_ends():
    facts = read(
        "<p itemscope itemref=a></p><p id=a itemprop=x itemscope itemref=b></p><p id=b itemprop=y itemscope itemref=a>"
    )
    assert list(facts["items"][0]["properties"]["x"][0]["properties"]) == ["y"]
    assert facts["cut"] == []


@pytest.mark.parametrize(
    "html",
    [
        block('{"a":' * 5000 + "1" + "}" * 5000),
        block({"@type": "Thing", "name": [f"{n} " * 10 for n in range(20_000)]}),
        "<div itemscope>" + "<div itemprop=a itemscope>" * 1000,
    ],
    ids=["deep JSON", "many values", "deep Microdata"],
)
def test_items_past_a_bound_are_marked_as_cut(html):
    facts = read(html)
    assert (facts["cut"], facts["jsonld_invalid"]) == (["items"], False)
    assert len(json.dumps(facts)) < 1_000_000
