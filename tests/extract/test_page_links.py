import random
from html import escape

import pytest

from knugi.extract import read_page
from knugi.extract.facts import read_anew
from knugi.extract.link_list import Link
from knugi.extract.page_links import MAX_LINKS
from knugi.messages import Refusal
from knugi.net.urls import normalise

SITE = "https://shop.test"


def read(html, url=f"{SITE}/shelf/pens", encoding="utf-8"):
    return read_page(url, [("Content-Type", f"text/html; charset={encoding}")], html.encode(encoding))


def paths(html):
    return [link.url.removeprefix(SITE) for link in read(html).links.unpack()]


def test_every_kind_is_read_with_its_text():
    html = """<link rel=canonical href=/pens><link rel=alternate hreflang=ja href=/ja/><link rel=Stylesheet href=/a.css>
        <script src=//cdn.test/a.js></script><a href="ink#top"> Blue\n\t<b>ink</b></a>
        <a href=/cart rel="noopener NOFOLLOW"><img src=/cart.png alt=かご></a>"""
    assert read(html).links.unpack() == [
        Link("stylesheet", f"{SITE}/a.css"),
        Link("script", "https://cdn.test/a.js"),
        Link("link", f"{SITE}/shelf/ink", "Blue ink"),
        Link("link", f"{SITE}/cart", "かご", nofollow=True),
        Link("image", f"{SITE}/cart.png", "かご"),
        Link("hreflang", f"{SITE}/ja/", "ja"),
        Link("canonical", f"{SITE}/pens"),
    ]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            '<img srcset="/w_6,q_8/a.png 640w,/b.png 2x, /c.png, /d.png,">',
            ["/w_6,q_8/a.png", "/b.png", "/c.png", "/d.png"],
        ),
        ('<img src="data:image/gif;base64,AA" data-src=/a.png data-lazy=true>', ["/a.png"]),
        ("<picture><source data-srcset=/a.webp><img src=/a.png></picture>", ["/a.webp", "/a.png"]),
        ("<base href=/guide/><a href=care>x</a><a href=care#more>x</a>", ["/guide/care"]),
        ("<a href=/%7e%e6%a3%9a>x</a><a href=/~棚>x</a>", ["/~%E6%A3%9A"]),
        ("<a href=/a/../b/./c></a><a href=/a//b/></a><a href=/a.b~_-/></a>", ["/b/c", "/a//b/", "/a.b~_-/"]),
        ("<link rel=preconnect href=https://cdn.test><link rel=dns-prefetch href=//cdn.test>", []),
        ("<a href=#top></a><a href=''></a><a href=mailto:a@b.test></a><a href=javascript:go()></a><img src>", []),
        ("<a href='/item/{{ id }}'></a><template><a href=/a></a></template><a href='http://[bad'></a>", []),
        ("<script type=text/plain src=/a.js></script><script type=module src=/b.js></script>", ["/b.js"]),
        ("<a href=/cdn-cgi/l/email-protection data-cfemail=5a3b>[email protected]</a>", []),
        ("<a href=/cdn-cgi/l/email-protection#5a3b></a><a href=//shop.test/cdn-cgi/l/email-protection></a>", []),
        ("<img src=/cdn-cgi/image/width=80/a.png><map><area href=/b></map>", ["/b", "/cdn-cgi/image/width=80/a.png"]),
        ('<img srcset="/赤\u3000靴.png 2x,\t/b\xa0c.png">', ["/%E8%B5%A4%E3%80%80%E9%9D%B4.png", "/b%C2%A0c.png"]),
        ("<base href='javascript:void(0)'><a href=ink>x</a><img src=/a.png>", ["/shelf/ink", "/a.png"]),
        ("<base href='data:,x'><a href=ink>x</a>", ["/shelf/ink"]),
        ("<script nomodule src=/old.js></script><script type=module nomodule src=/new.js></script>", ["/new.js"]),
        ("<link rel=ModulePreload href=/chunk.js>", ["/chunk.js"]),
        ("<a href=https://user:secret@shop.test/a>x</a>", []),
    ],
)
def test_only_what_a_browser_would_fetch_is_a_target(html, expected):
    assert paths(html) == expected


def test_every_link_is_stored_in_the_form_that_a_page_of_that_address_has():
    chance = random.Random(1)
    starts = ["", "", "//", "///", "http://", "https://", "https:", "https:/", "HTTP://"]
    labels = [
        "shop",
        "shop",
        "test",
        "test",
        "A",
        "1",
        "0x7f",
        "xn--a",
        "xn--r8jz45g",
        "-",
        "a_b",
        "",
        "a" * 40,
        "u@h",
        "h:443",
    ]
    parts = [
        *"///////??#.",
        "..",
        "a",
        "B",
        "0",
        "%2e",
        "%7e",
        "%2F",
        "%E6",
        "%",
        "棚",
        "a" * 150,
        *"~,:;=@()+-&'|^\\ \n[]!*",
    ]

    def reference():
        start = chance.choice(starts)
        host = ".".join(chance.choices(labels, k=chance.randint(1, 7))) if start else ""
        return f"{start}{host}/" + "".join(chance.choices(parts, k=chance.choice([0, 1, 2, 3, 5, 8])))

    def normal(written):
        try:
            return [normalise(written, f"{SITE}/shelf/pens")]
        except Refusal:
            return []

    long = [("/" + "a" * 150) * count + "?" + "b" * 200 for count in range(9, 16)]
    escaped = [f"{start}%{byte:02X}{end}" for byte in range(256) for start, end in (("/a/", "/b"), ("/?q=", "&b"))]
    for written in [*long, *escaped, *(reference() for _ in range(4000))]:
        assert [link.url for link in read(f'<a href="{escape(written)}">').links.unpack()] == normal(written), written


def test_a_query_is_written_in_the_encoding_of_its_page():
    assert read("<a href=/?q=棚>x</a>", encoding="shift_jis").links.unpack()[0].url == f"{SITE}/?q=%92I"


@pytest.mark.parametrize(
    ("html", "base", "is_new"),
    [("<link rel=modulepreload href=/a.js>", "", True), ("", "javascript:void(0)", True), ("<a href=/>", "", False)],
)
def test_links_that_an_earlier_reader_missed_are_not_gained(html, base, is_new):
    facts = read(f"<title>Pens</title>{html}").facts
    assert ("links" in read_anew(facts | {"version": 3, "base": base}, facts)) is is_new


def test_links_are_no_facts():
    assert read("<a href=/a>One</a>").facts == read("<a href=/b>Two</a><img src=/c.png>").facts


def test_links_past_the_limit_cost_the_page_none_of_its_other_kinds():
    found = paths("".join(f"<a href=/{n}>x</a>" for n in range(MAX_LINKS + 5)) + "<img src=/a.png>")
    assert (len(found), found[-1]) == (MAX_LINKS + 1, "/a.png")


def test_pages_share_the_blocks_of_their_menu_whatever_precedes_it():
    menu = "".join(f"<a href=/menu/{n}>Menu {n}</a>" for n in range(300))
    one, other = read(f"<a href=/a>A</a>{menu}").links, read(f"<a href=/b>B</a><a href=/c>C</a>{menu}").links
    assert len(one.blocks) > 5
    assert len(one.blocks.keys() - other.blocks.keys()) == 1
