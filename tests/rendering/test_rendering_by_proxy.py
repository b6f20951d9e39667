from knugi import api
from knugi.models import Page
from tests.support.apps import script, served


def test_the_browsers_requests_go_through_it(site, make_product, proxy, settings):
    proxy.use(settings)
    urls = served(site, ["/a"])
    site.routes["/main.js"] = script("document.title = 'Drawn'")
    api.crawl(make_product(urls=urls, render="always"))
    assert Page.objects.get().title == "Drawn"
    assert sorted(proxy.requests()) == sorted(f"GET {site.url(hit.path)}" for hit in site.log)
