from knugi import api
from tests.rendering.conftest import chromium  # noqa: F401
from tests.support.apps import NOINDEX, drawn, script


def test_pages_are_compared_as_their_scripts_draw_them(sites, make_product):
    live, staging = sites(1), sites(2)
    product = make_product(urls=drawn(live, ["/a", "/b"]), address=live.origin, render="auto")

    def codes():
        outcome = api.compare(product, staging.origin)
        assert outcome.compared == 2
        return [(cause.code, cause.pages) for cause in outcome.causes]

    drawn(staging, ["/a"])
    drawn(staging, ["/b"], NOINDEX)
    assert codes() == [("became_noindex", 1)]
    staging.routes["/main.js"] = script("throw new Error('no config')")
    assert codes() == [("page_empty", 2)]
