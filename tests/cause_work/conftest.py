import pytest

from tests.admin.conftest import boss, broken_shop, member, shop  # noqa: F401
from tests.support.months import story  # noqa: F401


@pytest.fixture(autouse=True)
def no_pause_before_a_second_look(monkeypatch):
    monkeypatch.setattr("knugi.audit.thresholds.SECOND_LOOK_SECONDS", 0)
