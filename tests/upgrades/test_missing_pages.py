"""What a release noted of pages that had left their source goes on under today's rule."""

import pytest

from knugi import api
from knugi.models import Finding, Page, Product
from tests.sources.helpers import missing, paths, sitemap

pytestmark = pytest.mark.releases(first="0.2.0", last="0.2.0")


def sync(product):
    api.import_urls(product, product.source.address, keep=True)


def test_held_pages_stay_watched_and_a_leaving_one_leaves(release):
    news, store = Product.objects.find("news"), Product.objects.find("store")
    held = missing(news)
    assert (len(held), missing(store)) == (3, ["/summer"])
    for product in (news, store):
        sync(product)
        api.crawl(product)
    assert (missing(news), news.findings.open_errors().get().code) == (held, "source_lost_pages")
    assert paths(store, retired=True) == ["/spring", "/summer"]


def test_a_removed_page_has_an_ordinary_error_that_is_over(release):
    error = Page.objects.get(url=release.sites["store"].url("/spring")).findings.get(severity="error")
    assert (error.code, error.key, error.state, "404" in error.detail) == ("http_error", "404", "closed", True)
    assert not Finding.objects.lasting().filter(page__retired=True).exists()


def test_the_first_sync_holds_pages_though_their_sitemap_was_not_noted(release):
    store, site = Product.objects.find("store"), release.sites["store"]
    store.source.filled_sitemaps += [site.url("/emptied.xml")]
    store.source.save()
    kept = [path for path in paths(store, unlisted_at=None, listed_in__gt=0) if path not in ("/access", "/hours")]
    before, site.routes["/sitemap.xml"] = site.routes["/sitemap.xml"], sitemap(site, *kept)
    try:
        sync(store)
    finally:
        site.routes["/sitemap.xml"] = before
    api.crawl(store)
    assert missing(store) == ["/access", "/hours", "/summer"]
