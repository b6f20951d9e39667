import subprocess
import sys

import pytest

from knugi.extract import Watch, check_selector, read_page, soup_of
from knugi.messages import Refusal

HEADERS = [("Content-Type", "text/html; charset=Shift_JIS")]
PAGE = "<script src=/gtm.js></script><script>tag('G-1')</script><table><tr><td class='b a'> ①  円<td>2</table>"


@pytest.mark.parametrize(
    ("selector", "attribute", "value"),
    [
        ("table > tbody td.a", "", "① 円"),
        ("td", "", "2 | ① 円"),
        ("td", "CLASS", "a b"),
        ("script[src]", "", "<script>"),
        ("script:not([src])", "", "tag('G-1')"),
        ("script", "src", "/gtm.js"),
        (".price", "", ""),
    ],
)
def test_a_watch_reads_what_its_selector_matches_in_a_browser(selector, attribute, value):
    facts = read_page("https://shop.test/", HEADERS, PAGE.encode("cp932"), [Watch("w", selector, attribute)]).facts
    assert facts["watched"] == [{"name": "w", "selector": selector, "attribute": attribute, "value": value}]


def test_the_soup_is_decoded_as_the_facts_are():
    assert soup_of(HEADERS, "<title>髙</title>".encode("cp932")).title.string == "髙"


@pytest.mark.parametrize("selector", ["", "p >", "//div[@id]", "p::text", "p:nope", "@media"])
def test_a_bad_selector_is_refused(selector):
    with pytest.raises(Refusal, match="is not a CSS selector"):
        check_selector(selector)


def test_a_page_without_watches_loads_neither_beautiful_soup_nor_django():
    code = (
        "import sys, knugi.audit, knugi.extract as e; e.read_page('http://a.test/', [], b'<p>').facts;"
        "print({'bs4', 'django'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_soup_holds_the_whole_page():
    page = (
        '<!DOCTYPE html>\n<html><head><template><b>x</b></template></head><body class="a b"><!-- c -->'
        '<svg viewBox="0 0 1 1"><a></a></svg><p hidden="">1 &lt; 2<br/></p><script>1<2</script></body></html>'
    )
    assert str(soup_of(HEADERS, page.replace("\n", "").encode())) == page


@pytest.mark.parametrize("before", ["<xmp><![odd[</xmp>", "<div>" * 3000, "<br>" * 3000], ids=["odd", "deep", "long"])
def test_no_markup_keeps_a_watch_from_its_value(before):
    facts = read_page(
        "https://shop.test/", HEADERS, f"{before}<em id=price title=980>".encode(), [Watch("w", "body em", "title")]
    ).facts
    assert facts["watched"][0]["value"] == "980"
