"""Structured data that goes with the head's tags is part of that one cause."""

import pytest

from knugi.audit.codes import CODES
from tests.audit.reviewed import HEAD, PRODUCT, Page, causes, html

DATA, TAGS = ("rich_result_lost", "Product"), ("head_lost", "")


@pytest.fixture
def page():
    page = Page()
    page.serves(html(PRODUCT, head=HEAD))
    return page


def test_they_are_one_error_for_as_long_as_both_are_gone(page):
    for _crawl in range(2):
        ((code, _key, values),) = page.serves(html(head="")).problems
        assert (code, CODES[code].is_grave(values)) == ("head_lost", True)
        assert "schema.org/Product" in values["tags"]
    assert not causes(page.serves(html(PRODUCT)))


def test_the_head_is_not_fixed_while_its_data_is_missing(page):
    page.serves(html(head=""))
    result = page.serves(html())
    assert (causes(result), "head_lost" in result.superseded) == ({DATA}, True)


@pytest.mark.parametrize("first", [html(), html(PRODUCT, head="")], ids=["data", "tags"])
def test_one_after_the_other_are_two_breaks(page, first):
    page.serves(first)
    for _crawl in range(2):
        assert causes(page.serves(html(head=""))) == {DATA, TAGS}
