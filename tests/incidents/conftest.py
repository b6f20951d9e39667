import pytest

from knugi import api
from knugi.models import PageGroup
from tests.alerts.conftest import mail_server, receiver  # noqa: F401
from tests.support.browser import console  # noqa: F401
from tests.support.inn import Inn


@pytest.fixture
def inn(site, make_product):
    inn = Inn(site)
    inn.product = make_product("inn", inn.urls)
    api.crawl(inn.product)
    for pattern in ("/room/*", "/news.php?id=*"):
        group, _ = PageGroup.objects.get_or_create(product=inn.product, pattern=pattern)
        inn.product.pages.filter(url__contains=pattern[:-1]).update(group=group)
    return inn
