import pytest

from knugi import api
from tests.admin.conftest import boss, member  # noqa: F401
from tests.comparisons.shops import PATHS, Bakery
from tests.support.browser import console  # noqa: F401


@pytest.fixture(autouse=True)
def prompt_second_look(monkeypatch):
    monkeypatch.setattr("knugi.audit.thresholds.SECOND_LOOK_SECONDS", 0)


@pytest.fixture
def live(sites):
    return Bakery(sites(1))


@pytest.fixture
def staging(sites):
    return Bakery(sites(2))


@pytest.fixture
def shop(live, make_product):
    """It has never been crawled."""
    return make_product(urls=[live.root + path for path in PATHS], address=live.root)


@pytest.fixture
def compare(shop, staging):
    return lambda **how: api.compare(shop, staging.root, **how)


@pytest.fixture
def severities(compare):
    """Compares, and gives each cause's severity by its code."""

    def find(**how):
        outcome = compare(**how)
        assert (outcome.error, outcome.not_compared) == (None, 0)
        return {cause.code: cause.severity for cause in outcome.causes}

    return find
