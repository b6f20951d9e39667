import re
from pathlib import Path

import pytest

from knugi.audit import codes
from knugi.audit.codes.words import FIELDS, FORMS, VERDICTS
from knugi.audit.structured.formats import FORMATS
from tests.audit.reviewed import HEAD, URL, Page, causes, html

REFERENCE = Path(__file__).parents[2] / "docs/reference"
DOCS = "".join((REFERENCE / name).read_text(encoding="utf-8") for name in ("findings.md", "codes.md"))


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (html(head="<title>　</title>", body=""), {"title_missing", "description_missing", "h1_missing"}),
        (html(head=HEAD * 2, body="<h1>A</h1><h1>B</h1>"), {"title_repeated", "description_repeated", "h1_repeated"}),
        (html(body="<h1><img alt=Shop></h1>"), set()),
        (html(head=HEAD.replace("楢の机", "a" * 70)), set()),
        (
            html(head=HEAD.replace("楢の机", "楢" * 36).replace("A desk", "机" * 121)),
            {"title_long", "description_long"},
        ),
        (html(head=HEAD + "<link rel=canonical href=/other>"), {"canonical_conflict"}),
        (html(head=HEAD + "<link rel=canonical href=%7Eoak>"), set()),
        (html(head=HEAD + "<link rel=canonical href='http://'>"), {"canonical_invalid"}),
        (html(head="<div></div>" + HEAD), {"canonical_misplaced"}),
        (html(head=HEAD.replace(URL, "/other")), {"canonical_elsewhere"}),
        (html(head=HEAD + "<meta http-equiv=refresh content='0;url=/x'>"), {"meta_refresh"}),
    ],
    ids=lambda value: "" if isinstance(value, str) else "+".join(sorted(value)),
)
def test_the_head_and_headings_are_checked(page, expected):
    result = Page().serves(page)
    assert {code for code, _ in causes(result)} == expected
    assert expected <= result.judged


def test_only_bad_hreflang_codes_are_reported():
    bad = {"jp", "en-uk", "en_us", "es-419", "us"}
    tags = [f"<link rel=alternate hreflang={code} href=/>" for code in (*bad, "x-default", "ja-JP", "zh-Hant-TW", "uk")]
    assert causes(Page().serves(html(head=HEAD + "".join(tags)))) == {("hreflang_invalid", code) for code in bad}


def test_a_pdf_needs_no_title():
    assert not Page().serves("%PDF", [("Content-Type", "application/pdf")]).problems


def test_a_flood_of_one_code_is_bounded_and_resolves_none_of_it():
    result = Page().serves(html(*({"@type": f"Type{n}"} for n in range(99))))
    assert len(result.problems) == 25
    assert "type_unknown" not in result.judged


def test_the_words_name_the_cause_and_the_value():
    key = "Product.offers.price"
    assert str(codes.title("property_missing", key)) == "Product.offers.price is missing"
    assert "“100%s”" in str(codes.sentence("property_malformed", key, {"value": "100%s", "form": "price"}))
    down = {"cause": "", "detail": "", "status": 503}
    assert "status 503" in str(codes.sentence("host_down", "https://shop.test", down))
    assert "DNS" in str(codes.sentence("host_down", "https://shop.test", down | {"cause": "dns", "status": None}))
    assert str(codes.field_words("watch:Price")) == "Watched field “Price”"


@pytest.mark.parametrize("code", codes.CODES)
def test_a_title_and_advice_need_no_values(code):
    assert "%" not in f"{codes.title(code, 'key')}{codes.console_advice(code, '')}"
    assert "accept the finding" not in str(codes.advice(code)).replace("this", "the")


def test_every_form_has_words():
    assert FORMS.keys() >= FORMATS.keys()


def test_the_docs_list_every_code_with_its_severity():
    listed = dict(re.findall(r"^\| `(\w+)` \| (error|warning|notice)[ *]+\|", DOCS, re.M))
    assert listed == {name: code.severity for name, code in codes.CODES.items()}


def test_the_docs_list_every_verdict_and_field():
    assert [name for name in (*VERDICTS, *FIELDS) if f"`{name}`" not in DOCS] == []
