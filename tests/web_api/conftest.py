import pytest
from django.core.cache import cache

from tests.admin.conftest import boss, broken_shop, member, shop  # noqa: F401


@pytest.fixture(autouse=True)
def fresh_rate_limits():
    """A test's requests would count against the next test's user of the same id."""
    yield
    cache.clear()
