import pytest

from knugi import api
from knugi.findings.accepting import accept, accept_code, reopen_code
from tests.support.sites import html, text


@pytest.fixture
def shop(make_product, site):
    product = make_product(urls=site.fill(3))
    api.crawl(product)
    return product


def states(product, code="http_error"):
    return list(product.findings.filter(code=code).order_by("page", "id").values_list("state", flat=True))


def answer(shop, site, *statuses):
    site.routes |= {f"/p/{number}": text("No", status) for number, status in enumerate(statuses)}
    api.crawl(shop)


def test_undoing_a_standing_accept_keeps_a_page_s_own(shop, site):
    answer(shop, site, 404, 404)
    accept(shop.findings.filter(page__url=site.url("/p/0")))
    assert accept_code(shop.pk, "http_error") == 1
    assert reopen_code(shop.pk, "http_error") == 1
    assert states(shop) == ["accepted", "open"]


def test_always_accepting_one_cause_leaves_the_code_s_others_open(shop, site):
    accept_code(shop.pk, "http_error", "404")
    answer(shop, site, 404, 403, 500)
    assert states(shop) == ["accepted", "open", "open"]


@pytest.mark.parametrize(("undone", "left"), [("", ["accepted", "open"]), ("404", ["accepted", "accepted"])])
@pytest.mark.parametrize("order", [("", "404"), ("404", "")])
def test_of_two_standing_accepts_only_one_is_undone(shop, site, order, undone, left):
    answer(shop, site, 404, 500)
    for key in order:
        accept_code(shop.pk, "http_error", key)
    reopen_code(shop.pk, "http_error", undone)
    assert states(shop) == left


def test_an_accepted_canonical_that_moves_on_is_new(shop, site):
    for target in ("/p/1?visit=1", "/p/1?visit=2", "/p/2"):
        site.routes["/p/0"] = html("/p/0", f'<link rel="canonical" href="{target}">')
        api.crawl(shop)
        if target.endswith("visit=1"):
            accept(shop.findings.all())
    assert states(shop, "canonical_moved") == ["closed", "open"]
