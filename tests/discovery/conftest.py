from functools import partial

import pytest

from tests.discovery.blog import Blog


@pytest.fixture
def make_blog(site, make_product):
    return partial(Blog, site, make_product)


@pytest.fixture
def blog(make_blog):
    return make_blog()
