import pytest

from knugi.models import Finding
from knugi.rendering.installation import chromium_paths
from tests.support.needs import need


@pytest.fixture(autouse=True)
def chromium():
    return need(chromium_paths(), "Chromium")[0]


def open_codes():
    return sorted(Finding.objects.filter(state="open").values_list("code", flat=True))
