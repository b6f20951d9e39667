import pytest

from knugi import api
from knugi.findings.accepting import accept
from tests.sources.helpers import import_urls, sitemap
from tests.support.sites import html

PATHS = [f"/item/{n}" for n in range(10)]


@pytest.mark.parametrize(("gone", "still_listed", "errors"), [(2, 0, 0), (2, 1, 1), (6, 0, 6)])
def test_every_screen_counts_pages_that_left_and_fail_alike(
    site, make_product, admin_client, gone, still_listed, errors
):
    product = make_product()
    site.routes = {path: html(path) for path in PATHS} | {"/sitemap.xml": sitemap(site, *PATHS)}
    api.import_urls(product, site.url("/sitemap.xml"), keep=True)
    api.crawl(product)
    site.routes = {path: html(path) for path in PATHS[gone:]}
    site.routes["/sitemap.xml"] = sitemap(site, *PATHS[gone - still_listed :])
    import_urls(product.name, "--sync")
    api.crawl(product)

    inbox = admin_client.get("/admin/inbox/?tray=new").context
    reaches = [cause.description.reach for cause in inbox["causes"] if cause.code == "http_error"]
    watched = product.pages.current().count()
    assert [(reach.hit, reach.size) for reach in reaches] == [(errors, watched)] * bool(errors)
    on_tabs = sum(count for _name, _label, count in inbox["trays"])
    on_dashboard = admin_client.get("/admin/").context["totals"]["errors"]
    assert on_tabs == on_dashboard == accept(product.findings.open_errors()) >= errors
