import shutil

import pytest

from tests.soak import soak
from tests.support.needs import need
from tests.support.postgres import postgres_folder


@pytest.mark.parametrize("driver", ["threads", "celery"])
def test_random_kills_lose_no_page_and_shorten_no_gap(driver):
    if driver == "celery":
        need(postgres_folder() and shutil.which("redis-server"), "PostgreSQL or Redis")
    figures = soak(driver, pages=120, hosts=10, kills=4)
    assert figures.holds, figures
