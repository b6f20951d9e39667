import pytest

from knugi import api
from tests.support.linked import LinkedSite


@pytest.fixture
def shop(site, make_product):
    """Crawled once, and sound."""
    shop = LinkedSite(site)
    shop.product = make_product("shop", shop.urls)
    api.crawl(shop.product)
    assert shop.found() == {}
    site.log.clear()
    return shop
