"""How grave a harmful change of a page's parts is, by its reach and by its page."""

import pytest

from knugi import api
from tests.support.sites import html

BUY = "<form method=post action=/cart><button>Add to cart</button></form>"
NEWSLETTER = "<form method=post action=/subscribe><input name=mail></form>"
MESSAGE = "<form method=post><textarea></textarea></form>"
ITEMS = [f"/item/{number}" for number in range(10)]
GUIDES = [f"/guide/{number}" for number in range(4)]
BODIES = {
    **dict.fromkeys(ITEMS, BUY),
    **dict.fromkeys([*GUIDES, "/", "/about", "/company"], ""),
    **dict.fromkeys(["/write-to-us", GUIDES[0]], MESSAGE),
}


def publish(site, edits, footer=NEWSLETTER):
    for path, body in (BODIES | edits).items():
        site.routes[path] = html(path, body=f'{body}{footer}<a href="{site.url("/about")}">About</a>')


@pytest.fixture(autouse=True)
def prompt_second_look(monkeypatch):
    monkeypatch.setattr("knugi.audit.thresholds.SECOND_LOOK_SECONDS", 0)


@pytest.fixture
def shop(make_product, site):
    publish(site, {})
    return make_product(urls=[site.url(path) for path in BODIES], address=site.url("/"))


EDITS = [
    ({"/write-to-us": ""}, {"form_lost": "error"}),
    ({GUIDES[0]: ""}, {"form_lost": "warning"}),
    ({ITEMS[0]: ""}, {"form_lost": "warning"}),
    (dict.fromkeys(ITEMS, ""), {"form_lost": "error"}),
    (dict.fromkeys(ITEMS[:6], "<p>Sold out</p>"), {"sold_out": "notice"}),
    (dict.fromkeys(ITEMS[:9], "<p>Sold out</p>"), {"sold_out": "error"}),
    ({"/": "<p>{{ campaign.title }}</p>"}, {"template_shown": "error"}),
    ({"/": f"<p>{'Our new guide says why. ' * 4} Write {{{{ name }}}} there.</p>"}, {"template_shown": "warning"}),
    (dict.fromkeys(GUIDES[1:], '<a href="http://shop.local/help">Help</a>'), {"private_address": "error"}),
]


def regressions(product):
    found = product.findings.filter(state="open", last_good_at__isnull=False)
    return dict(found.values_list("code", "severity"))


@pytest.mark.parametrize(("edits", "expected"), EDITS)
def test_a_crawl_and_a_comparison_judge_alike(shop, site, sites, edits, expected):
    publish(staging := sites(2), edits)
    assert {cause.code: cause.severity for cause in api.compare(shop, staging.url("/"), limit=0).causes} == expected
    api.crawl(shop)
    publish(site, edits)
    api.crawl(shop)
    assert regressions(shop) == expected


def test_a_link_to_staging_is_a_leak_but_not_on_staging_itself(shop, site, sites):
    publish(staging := sites(2), {})
    link = f'<a href="{staging.url("/help")}">Help</a>'
    publish(site, {"/about": link})
    api.crawl(shop)
    api.set_staging(shop, hosts=[staging.url("/")])
    assert "private_address" not in {cause.code for cause in api.compare(shop, staging.url("/")).causes}
    publish(site, {"/about": link, "/": link})
    api.crawl(shop)
    leaks = shop.findings.filter(code="private_address").values_list("page__url", "severity")
    assert list(leaks) == [(site.url("/"), "error")]
