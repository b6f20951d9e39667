import pytest

from knugi import api
from tests.alerts.conftest import mail_server, receiver  # noqa: F401
from tests.support.browser import console  # noqa: F401
from tests.support.inn import Inn


@pytest.fixture
def inn(site, make_product):
    inn = Inn(site)
    inn.product = make_product("inn", inn.urls)
    api.crawl(inn.product)
    return inn
