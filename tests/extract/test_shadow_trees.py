"""`<template shadowrootmode>` is part of the page, as it is to a browser."""

import pytest

from knugi.extract import Watch, read_page
from knugi.extract.facts import read_anew


def read(body, watched=()):
    return read_page("https://shop.example/a", [("Content-Type", "text/html")], body.encode(), watched)


def tree(content, mode="open"):
    return f'<template shadowrootmode="{mode}">{content}</template>'


def test_headings_text_links_and_watched_fields_are_read():
    content = '<h1>Oak</h1><p>A desk for <b>1800</b> yen</p><a href="/b">More</a>'
    reading = read(f"<shop-item>{tree(content)}</shop-item>", [Watch("price", "shop-item b")])
    assert (reading.facts["h1"], reading.facts["watched"][0]["value"]) == ("Oak", "1800")
    assert "A desk for" in reading.wording.values()
    assert [link.url for link in reading.links.unpack()] == ["https://shop.example/b"]


@pytest.mark.parametrize(
    ("body", "h1s"),
    [
        (f"<div>{tree('<h1>Oak</h1>', 'CLOSED')}</div>", ["Oak"]),
        (f"<x-a>{tree('<h1><slot name=a>no</slot> <slot>no</slot></h1>')}desk<b slot=a>Oak</b></x-a>", ["Oak desk"]),
        (f"<x-a>{tree('<h1><slot name=a>Oak</slot></h1>')}desk</x-a>", ["Oak"]),
        (f"<x-a>{tree('<x-b>' + tree('<h1><slot></slot></h1>') + '<slot></slot></x-b>')}Oak</x-a>", ["Oak"]),
        (f"<x-a>{tree('<template><slot></slot></template><h1><slot></slot></h1>')}Oak</x-a>", ["Oak"]),
        (f"<x-a>{tree('<h1>Oak</h1>')}{tree('<h1>Second</h1>')}</x-a>", ["Oak"]),
        (f"<x-a>{tree('<h1>Oak</h1>', 'other')}</x-a>", []),
        (f"<ul>{tree('<h1>Oak</h1>')}</ul>", []),
        (f"<template><x-a>{tree('<h1>Oak</h1>')}</x-a></template>", []),
        (f"<svg><x-a>{tree('')}</x-a></svg>", []),
    ],
)
def test_slots_are_filled_and_what_a_browser_leaves_inert_stays_so(body, h1s):
    assert read(body).facts["h1s"] == h1s


def test_only_a_page_with_shadow_trees_is_read_anew():
    plain, shadowed = read("<h1>Oak</h1>").facts, read(f"<div>{tree('<h1>Oak</h1>')}</div>").facts
    earlier = read("<div></div>").facts | {"version": 3}
    assert {"h1", "text", "links", "watched"} <= read_anew(earlier, shadowed) - read_anew(earlier, plain)
    assert "noindex" not in read_anew(earlier, shadowed)
