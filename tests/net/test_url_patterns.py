import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from knugi.messages import Refusal
from knugi.net.patterns import Pattern, Patterns
from knugi.net.urls import normalise


@pytest.mark.parametrize(
    ("pattern", "url", "matches"),
    [
        ("/tag/", "https://a.test/blog/tag/x", True),
        ("/tag/", "https://a.test/tags", False),
        ("/shop", "https://shop.test/", False),
        ("?sort=", "https://a.test/list?sort=1", True),
        ("?sort=", "https://a.test/xsort=1", False),
        ("/blog/*", "https://a.test/blog/1", True),
        ("/blog/*", "https://a.test/en/blog/1", False),
        ("/*?page=", "https://a.test/a/b?page=2", True),
        ("*.pdf$", "https://a.test/a.pdf.html", False),
        ("*.pdf$", "https://a.test/a.pdf/b.PDF", True),
        ("/$", "https://a.test/", True),
        ("/$", "https://a.test/a/", False),
        ("https://a.test/p/*/reviews", "https://a.test/p/1/reviews", True),
        ("blog.a.test", "https://blog.a.test/", True),
        ("/商品/", "https://a.test/商品/1", True),
        ("/%E5%95%86%E5%93%81/", "https://a.test/商品/1", True),
        ("／商品／＊", "https://a.test/商品/1", True),
        ("/カ\u3099イト\u3099", "https://a.test/ガイド", True),
        ("日本語.test", "https://日本語.test/", True),
        ("/a b", "https://a.test/a%20b", True),
        ("[1]", "https://a.test/1", False),
    ],
)
def test_a_pattern_matches_as_people_expect(pattern, url, matches):
    assert Pattern(pattern).matches(normalise(url)) is matches


@given(st.text("ab*", max_size=8), st.booleans(), st.text("ab", max_size=10))
def test_wildcards_agree_with_a_regular_expression(body, to_end, path):
    pattern = f"/{body}*" + ("a$" if to_end else "")
    assert Pattern(pattern).matches(f"https://x.test/{path}") is bool(re.match(pattern.replace("*", ".*"), f"/{path}"))


def test_many_wildcards_do_not_blow_up():
    assert not Pattern("*a" * 500 + "b").matches("https://x.test/" + "a" * 2000)


def test_exclusion_wins_over_inclusion():
    patterns = Patterns("/p/\n\n/news/", "draft")
    paths = ["/p/1", "/news/1", "/p/draft", "/about"]
    assert [patterns.allows(f"https://a.test{path}") for path in paths] == [True, True, False, False]


@pytest.mark.parametrize("text", ["^/blog", "/blog/.*", r"\.pdf$"])
def test_a_regular_expression_is_refused_rather_than_never_matching(text):
    with pytest.raises(Refusal, match="regular expression"):
        Pattern(text)
