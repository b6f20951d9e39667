import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knugi.extract import read_page

URL = "https://shop.test/a/b"
HTML = ("Content-Type", "text/html; charset=utf-8")


def read(html, *headers):
    return read_page(URL, [HTML, *headers], html.encode()).facts


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("text/html; charset=Shift_JIS", "<title>髙橋①</title>".encode("cp932")),
        ("text/html", "<meta charset=Windows-31J><title>髙橋①</title>".encode("cp932")),
        ("text/html; charset=utf-8", "<meta charset=euc-jp><title>髙橋①</title>".encode()),
        ("text/html; charset=Shift_JIS", "<title>髙橋①</title>".encode("utf-8-sig")),
        ("", "<title>髙橋①</title>".encode("utf-16")),
    ],
)
def test_text_is_decoded_as_browsers_decode_it(content_type, body):
    assert read_page(URL, [("content-type", content_type)], body).facts["title"] == "髙橋①"


def test_only_ascii_whitespace_collapses():
    assert read("<title>\n 店　名 \t| 通販\u00a0</title>")["title"] == "店　名 | 通販\u00a0"


def test_icons_templates_and_comments_are_not_the_page():
    facts = read(
        "<!-- <title>Old</title> --><template><meta name=robots content=noindex><h1>Row</h1></template>"
        "<h1><svg><title>Icon</title></svg>Oak<br>table<script>count()</script></h1>"
    )
    assert (facts["title"], facts["h1"], facts["noindex"]) == ("", "Oak table", False)


def test_the_other_facts_of_the_head_are_read():
    facts = read(
        '<html lang=ja><meta property="og:title" content="T"><META NAME=Description CONTENT=" D ">'
        "<link rel=alternate hreflang=en-US href=/en><h1><img alt=Logo></h1><h2>Sizes</h2>",
        ("Link", '</ja>; rel="alternate"; hreflang="ja"'),
    )
    assert (facts["lang"], facts["description"], facts["named"]) == ("ja", "D", {"meta:og:title": "T"})
    assert facts["hreflang"] == {"en-us": ["https://shop.test/en"], "ja": ["https://shop.test/ja"]}
    assert (facts["h1"], facts["h1s"], facts["headings"]) == ("", ["Logo"], ["h1", "h2 Sizes"])


@pytest.mark.parametrize(
    ("html", "link", "canonical"),
    [
        ("<base href=/x/y/><link rel='Canonical' href=' ../z#top '>", "", "https://shop.test/x/z"),
        ("<noscript><img src=pixel></noscript><link rel=canonical href=/c>", "", "https://shop.test/c"),
        ("<div></div><link rel=canonical href=/c>", "", ""),
        ("<link rel=canonical href=/c media=print>", "", ""),
        ("<link rel=canonical href='javascript:void(0)'>", "", ""),
        (
            "<base href=/x/>",
            '</i,1>; title="a, <b>; rel=canonical", <c;v=1>; REL=canonical',
            "https://shop.test/a/c;v=1",
        ),
        ("", "</棚>; rel=canonical".encode().decode("latin-1"), "https://shop.test/%E6%A3%9A"),
        ("<link rel=canonical href=/head>", "</header>; rel=canonical", "https://shop.test/head"),
    ],
)
def test_the_canonical_is_the_one_that_google_would_use(html, link, canonical):
    assert read(html, ("Link", link))["canonical"] == canonical


def test_a_query_is_written_in_the_encoding_of_its_page():
    body = "<meta charset=shift_jis><link rel=canonical href='/棚?q=棚'>".encode("cp932")
    assert read_page(URL, [], body).facts["canonical"] == "https://shop.test/%E6%A3%9A?q=%92I"


@pytest.mark.parametrize(
    ("header", "rules"),
    [
        ("NONE", ["nofollow", "noindex"]),
        ("index, follow, all", []),
        ("noindex nofollow", ["nofollow", "noindex"]),
        ("max-image-preview: none", ["max-image-preview:none"]),
        ("bingbot: nofollow, noindex", []),
        ("googlebot-news: noindex", []),
        ("bingbot: nofollow, Googlebot: noindex", ["noindex"]),
        (
            "unavailable_after: Fri, 25 Jun 2100 15:00:00, noindex",
            ["noindex", "unavailable_after:fri, 25 jun 2100 15:00:00"],
        ),
    ],
)
def test_robots_rules_are_those_that_bind_googlebot(header, rules):
    assert read("", ("X-Robots-Tag", header))["robots"] == rules


def test_each_robots_header_and_tag_stands_alone():
    assert read("", ("X-Robots-Tag", "bingbot: nofollow"), ("x-robots-tag", "noindex"))["noindex"]
    assert read("<meta name=robots content=index><p><meta name=GoogleBot content=noindex>")["noindex"]
    assert not read("<meta name=bingbot content=noindex>")["noindex"]


@pytest.mark.parametrize(
    ("content", "target"),
    [("0; URL='/new'", "https://shop.test/new"), ("300", ""), ("5;url=/a/b", ""), ("1800;url=/logout", "")],
)
def test_only_a_prompt_refresh_to_another_page_counts(content, target):
    assert read(f'<meta http-equiv=Refresh content="{content}">')["refresh"] == target


def test_a_pdf_has_the_facts_of_its_headers():
    headers = [("Content-Type", "application/pdf"), ("X-Robots-Tag", "noindex"), ("Link", "</c>; rel=canonical")]
    facts = read_page(URL, headers, b"%PDF <title>No</title>").facts
    assert (facts["html"], facts["title"], facts["noindex"]) == (False, "", True)
    assert facts["canonical"] == "https://shop.test/c"


def test_an_edit_past_the_bound_of_a_text_still_shows():
    one, other = (read(f"<title>{'x' * 9000}{end}</title>")["title"] for end in "ab")
    assert one != other
    assert len(one) < 1100


def test_body_text_leaves_the_facts_as_they_are():
    page = "<div itemscope itemtype=https://schema.org/Article><p itemprop=articleBody>%s</p></div>"
    assert read(page % "7 views") == read(page % "8 views")


PIECES = [
    b"<title>", b"<h1>", b"<svg>", b"<template>", b"\0", b"\xff", b"&#xd800;", b"<base href='http://['>",
    b"<link rel=canonical href='//\0'>", b"<div itemscope id=a itemref=a itemprop=b>", b"<i itemscope itemref='a a'>",
    b"<p vocab=x typeof=T property=p rel=r>", b"<p rel=schema:r>", b"</script>", b"<meta name=robots content=':'>",
    b'<script type=application/ld+json>{"@type":"\\ud800","\\u0000":["\\udfff\\u0000"],"@id":"\\ud800"}</script>',
]  # fmt: skip


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.sampled_from(PIECES) | st.binary(max_size=5), max_size=12).map(b"".join),
    st.text(st.sampled_from('<>;,="\\ \0\xffrel:0'), max_size=20),
)
def test_any_answer_gives_facts_that_a_database_can_store(body, header):
    headers = [HTML, ("Link", header), ("Refresh", header), ("X-Robots-Tag", header)]
    facts = read_page(URL, headers, body).facts
    stored = json.dumps(facts, ensure_ascii=False, allow_nan=False).encode()
    assert b"\\u0000" not in stored.replace(b"\\\\", b"")
    assert json.loads(stored) == facts


def test_a_robots_tag_in_noscript_counts():
    assert read("<noscript><img src=p.gif></noscript><noscript><META NAME=ROBOTS CONTENT=noindex></noscript>")[
        "noindex"
    ]
    assert not read("<noscript>robots: noindex<!-- <meta name=robots content=noindex> --></noscript>")["noindex"]


def test_an_empty_element_swallows_the_rest_only_in_html():
    body = b'<html><head><script src="/js/a.js" /><style/><title>Oak</title></head></html>'
    assert read_page(URL, [("Content-Type", "application/xhtml+xml")], body).facts["title"] == "Oak"
    assert read_page(URL, [HTML], body).facts["title"] == ""


def test_a_jp_address_settles_an_undeclared_encoding():
    body = "<title>地図</title>".encode("euc_jp")
    assert read_page("https://shop.example.jp/", [("Content-Type", "text/html")], body).facts["title"] == "地図"
