import gc
import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test import TransactionTestCase
from django.utils import translation
from filelock import FileLock
from hypothesis import settings as hypothesis_settings

from knugi.child_process import LONGEST_READ_SECONDS, ChildPool
from tests.support.browser import chromium
from tests.support.database import Snapshot
from tests.support.installation import Installation
from tests.support.proxy import proxies, proxy  # noqa: F401
from tests.support.sites import Site

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


# What the two databases do each in their own way: schemas, locks, raw SQL, search and cursors.
DATABASES_DIFFER = (
    *("tests/upgrades/test_released_databases.py", "tests/workers/test_crashes.py", "tests/workers/test_reviews.py"),
    *("tests/tasks/", "tests/exports/", "tests/web_api/test_reading.py", "tests/admin/test_searching.py"),
    *("tests/jobs/test_query_jobs.py", "tests/jobs/test_changed_findings.py"),
)
ABOUT_PROCESSES = ("tests/crawl/", "tests/workers/", "tests/rendering/", "tests/browser_checks/")
# Idle workers take tests from the end of another's share. So these stay with one, which upgrades each release once,
# and the longest tests are not left for last.
FIRST = ("tests/upgrades/", "tests/workers/test_soak.py")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """Marks the tests before `-m` selects, and orders them after every plugin has."""
    files = set()
    for item in items:
        fixtures = set(item.fixturenames)
        # The console looks the same in a browser on either database, and other tests ask for its every address.
        if "console" not in fixtures and (
            item.get_closest_marker("django_db") or {"django_db_setup", "upgraded", "empty_database"} & fixtures
        ):
            item.add_marker("database")
            if item.nodeid.startswith(DATABASES_DIFFER) or item.path not in files:
                item.add_marker("brief")
            files.add(item.path)
    yield
    # Tests of the console follow each other, and so share a browser.
    items.sort(key=lambda item: (not item.nodeid.startswith(FIRST), "console" not in item.fixturenames))


def pytest_collection_finish():
    """Otherwise the collector takes a quarter of a migration's time. The threshold is that of Knugi's own commands."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(nextitem):
    try:
        return (yield)
    finally:
        if not (nextitem and "console" in nextitem.fixturenames):
            chromium.close()


@pytest.fixture(scope="session")
def django_db_keepdb(django_db_modify_db_settings, tmp_path_factory, worker_id):
    """Migrating takes seconds, so on SQLite one worker does it and each starts from a copy."""
    if connection.vendor != "sqlite" or worker_id == "master":
        return False
    folder = tmp_path_factory.getbasetemp().parent / "migrated"
    with FileLock(f"{folder}.lock"), Installation(folder, database="") as knugi:
        if not folder.exists():
            done = knugi.run("migrate")
            assert done.returncode == 0, done.stderr
    shutil.copy(folder / "knugi.sqlite3", connection.settings_dict["TEST"]["NAME"])
    return True


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        migrated = Snapshot()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransactionTestCase, "_fixture_teardown", lambda test: migrated.restore())
        yield


@pytest.fixture(scope="session")
def lasting_children():
    with closing(ChildPool(LONGEST_READ_SECONDS)) as pool:
        yield SimpleNamespace(call=pool.call, close=lambda: None)


@pytest.fixture(autouse=True)
def shared_children(request, monkeypatch, lasting_children):
    """Starting a child to read pages takes as long as a small crawl. Only tests about processes start their own."""
    if not request.node.nodeid.startswith(ABOUT_PROCESSES):
        monkeypatch.setattr("knugi.crawl.crawler.ChildPool", lambda seconds: lasting_children)


@pytest.fixture(autouse=True)
def english():
    """A request's language stays active in its thread, and would reach the next test."""
    with translation.override("en"):
        yield


@pytest.fixture
def sites():
    """`sites(n)` starts a web site on 127.0.0.n."""
    started = []

    def start(number=1, **options):
        started.append(Site(number, **options))
        return started[-1]

    yield start
    for site in started:
        site.close()


@pytest.fixture
def site(sites):
    return sites(1)


@pytest.fixture
def make_product(transactional_db):
    """A product that is due every day, with no interval, retries or browser check. Commits are real, for workers."""
    from knugi import api

    def make(name="shop", urls=(), **values):
        product = api.add_product(
            name, **{"days": "all", "interval_seconds": 0, "retries": 0, "browser_check": False} | values
        )
        api.add_urls(product, urls)
        return product

    return make


@pytest.fixture
def installation(transactional_db, tmp_path):
    """Real `manage.py` processes, on the database that the test itself sees."""
    with Installation(tmp_path / "data") as made:
        yield made
