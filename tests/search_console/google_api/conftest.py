from datetime import UTC, datetime

import pytest
import time_machine

from knugi.models import Task
from knugi.search_console.google.connecting import connect
from knugi.search_console.google.reading import read_now
from knugi.tasks.heartbeat import Heartbeat
from knugi.tasks.work import Work
from knugi.workers import task_kinds
from tests.admin.conftest import member  # noqa: F401
from tests.support.search_console import Google


@pytest.fixture
def google(sites, settings):
    mock = Google(sites(9))
    settings.KNUGI_GOOGLE_API_URL = mock.origin
    yield mock
    assert mock.breaches == []


@pytest.fixture
def clock():
    """`clock(2)` moves to that day of June 2030, at noon in Tokyo."""
    with time_machine.travel(datetime(2030, 6, 1, 3, tzinfo=UTC)) as traveller:
        yield lambda day, hour=3: traveller.move_to(datetime(2030, 6, day, hour, tzinfo=UTC))


@pytest.fixture
def connected(make_product, google, clock):
    """Makes a product whose pages are never asked for, and connects it."""

    def make(paths=("/",), name="shop", origin="https://shop.test"):
        product = make_product(name, [origin + path for path in paths], address=origin, enabled=False)
        product.pages.update(verdict="indexable", checked_at=datetime.now(UTC))
        google.properties = google.properties or {f"{origin}/": "SITE_FULL_USER"}
        connect(product, google.key_file())
        return product

    return make


@pytest.fixture
def read(google, clock):
    """Makes a product's reading on a day of June, without the loop of a worker. The mock's calls are of that one."""

    def run(product, day):
        clock(day)
        google.calls.clear()
        heartbeat, task = Heartbeat(), read_now(product)
        Task.objects.filter(pk=task.pk).update(worker=heartbeat.id, state="running")
        task.refresh_from_db()
        task_kinds.perform(Work(task, heartbeat))
        heartbeat.leave()
        assert "Unexpected" not in str(task.error)
        return task

    return run
