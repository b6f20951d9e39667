from collections import Counter

import pytest

from knugi.groups.placing import MAX_GROUPS, Placed, Template, place

WORDS = ["ash", "birch", "cedar", "elm", "fir"]
MANY = [first + second + third for first in WORDS for second in WORDS for third in WORDS]


def sizes(pages):
    place(pages, {page.template for page in pages if page.template})
    return Counter(page.template for page in pages)


def each(text, values=WORDS):
    return [text.format(value) for value in values]


@pytest.mark.parametrize(
    ("addresses", "expected"),
    [
        (
            ["/", *each("/item/{}", range(3)), *each("/ja/item/{}"), *each("/guide/{}"), "/news/one"],
            {"/item/*": 3, "/ja/item/*": 5, "/guide/*": 5, None: 2},
        ),
        (
            each("/2030/01/02/{}/") + each("/2030/0{}/09/diary/", range(3)) + each("/2029/12/31/{}/"),
            {"/2030/*/*/*/": 8, "/2029/*/*/*/": 5},
        ),
        (
            each("/inn.php?id={}") + each("/area.php?p=1&id={}") + each("/area.php?id={}&p=2") + each("/?{}"),
            {"/inn.php?id=*": 5, "/area.php?id=*&p=*": 10, "/?*": 5},
        ),
        (
            each("/item/{}/reviews") + each("/item/{}/photos") + each("/item/{}/sizes"),
            {"/item/*/reviews": 5, "/item/*/photos": 5, "/item/*/sizes": 5},
        ),
        (
            each("/item-{}.html", range(4)) + each("/{}.html") + ["/top10.html"] + each("/{}.pdf"),
            {"/item-*.html": 4, "/*.html": 6, "/*.pdf": 5},
        ),
        (
            each("/manual/en/{}") + each("/manual/ja/{}") + each("/manual/fr/{}"),
            {"/manual/en/*": 5, "/manual/ja/*": 5, "/manual/fr/*": 5},
        ),
        ([f"/shop/{shop}/{shop}-{n}" for shop in MANY for n in range(4)], {"/shop/*/*": 500}),
        ([f"/{user}/{n}" for user in MANY for n in range(3)] + each("/help/{}", MANY), {"/*/*": 375, "/help/*": 125}),
        (each("/item/{}") + each("blog.example.com/item/{}"), {"/item/*": 5, "blog.example.com/item/*": 5}),
        (each("{}.example.com/menu", MANY), {"*/menu": 125}),
        (each("/a" * 1000 + "/{}"), {"/a" * 11 + "/*": 5}),
    ],
)
def test_addresses_alone_make_groups(addresses, expected):
    found = sizes([Placed(address) for address in addresses])
    assert {template and template.pattern: count for template, count in found.items()} == expected


def flat_site():
    return [Placed(f"/{name}", 1 if at < 30 else 2 if at < 38 else 3) for at, name in enumerate(MANY[:40])]


def test_a_pattern_is_split_only_by_layouts_with_a_real_share():
    assert sizes(flat_site()) == {Template("/*"): 32, Template("/*", 2): 8}


def test_a_few_pages_that_have_been_read_split_nothing():
    pages = [Placed(f"/item/{n}", n % 2 if n < 8 else None) for n in range(100)]
    assert sizes(pages) == {Template("/item/*"): 100}


def test_a_redesign_moves_no_page_and_later_pages_join_their_like():
    pages = flat_site()
    before = sizes(pages)
    for page in pages[::2]:
        page.layout += 10
    assert sizes(pages) == before
    pages += [Placed(f"/{name}", 11 + at % 2) for at, name in enumerate(MANY[40:60])]
    assert sizes(pages) == {Template("/*"): 42, Template("/*", 2): 18}


def test_a_section_keeps_its_group_when_many_appear_beside_it():
    pages = [Placed(address) for address in each("/shop/tea/{}")]
    sizes(pages)
    pages += [Placed(f"/shop/{shop}/{shop}-{n}") for shop in [*MANY, "tea"] for n in range(3)]
    assert sizes(pages) == {Template("/shop/tea/*"): 8, Template("/shop/*/*"): 375}


def test_the_largest_groups_are_formed_up_to_the_limit():
    pages = [Placed(f"/find?key{key}={n}") for key in range(MAX_GROUPS + 10) for n in range(3)]
    found = sizes(pages + [Placed(address) for address in each("/item/{}")])
    assert (len(found) - 1, found[None], found[Template("/item/*")]) == (MAX_GROUPS, 33, 5)
