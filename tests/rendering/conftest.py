import pytest

from knugi.rendering.installation import chromium_path
from tests.support.needs import need


@pytest.fixture(autouse=True)
def chromium():
    return need(chromium_path(), "Chromium")
