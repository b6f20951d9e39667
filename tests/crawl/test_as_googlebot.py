"""Where Googlebot fares differently from Knugi."""

import pytest

from knugi import api
from knugi.models import Facts
from tests.support.sites import Answer, html, redirect, text

BARRED = text("User-agent: Googlebot\nDisallow: /members")


def serious(product):
    return [finding.code for finding in api.findings(product) if "block" in finding.code or "cookie" in finding.code]


@pytest.fixture
def moved(make_product, site):
    """Its one page redirects through /members to a page that is open to all."""
    site.routes |= {"/": redirect("/members"), "/members": redirect("/home"), "/home": html()}
    return make_product(urls=[site.url("/")])


@pytest.mark.parametrize("agent", ["Googlebot", "*"])
def test_barring_a_redirects_target_blocks_the_page(moved, site, agent):
    api.crawl(moved)
    site.routes["/robots.txt"] = text(f"User-agent: {agent}\nDisallow: /members")
    api.crawl(moved)
    assert (api.results(moved)[0].verdict, serious(moved)) == ("blocked", ["became_blocked"])
    assert site.url("/members") in api.findings(moved).get(code="became_blocked").detail
    del site.routes["/robots.txt"]
    api.crawl(moved)
    assert serious(moved) == []


def test_a_target_on_another_host_is_held_to_that_hosts_rules(make_product, site, sites):
    other = sites(2)
    other.routes |= {"/robots.txt": BARRED, "/members": html()}
    site.routes["/"] = redirect(other.url("/members"))
    product = make_product(urls=[site.url("/")])
    api.crawl(product)
    assert serious(product) == ["blocked"]


def test_a_bar_that_an_earlier_version_did_not_look_for_is_no_regression(moved, site):
    api.crawl(moved)
    older = moved.pages.get().facts.data | {"version": 2}
    moved.pages.update(facts=Facts.objects.create(id=Facts.id_of(older), data=older))
    site.routes["/robots.txt"] = BARRED
    for _ in range(2):
        api.crawl(moved)
        assert (serious(moved), list(api.changes(moved))) == (["blocked"], [])


@pytest.mark.parametrize("by_way_of", ["/", "/gate"])
def test_a_page_that_redirects_to_itself_until_a_cookie_is_sent_gets_a_warning(make_product, site, by_way_of):
    sets_cookie = Answer(status=302, headers={"Location": by_way_of, "Set-Cookie": "seen=1"})
    site.routes |= {"/": lambda request: html() if request.headers["Cookie"] else sets_cookie, "/gate": redirect("/")}
    product = make_product(urls=[site.url("/")])
    api.crawl(product)
    assert api.findings(product).get(code="cookie_required").severity == "warning"

    site.routes |= {"/": Answer(status=302, headers={"Location": "/home", "Set-Cookie": "seen=1"}), "/home": html()}
    api.crawl(product)
    assert serious(product) == []
