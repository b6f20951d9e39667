"""These tests use databases of their own, of the same kind as the other tests', since they start from an old schema."""

import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

import pytest
from django.conf import settings
from django.contrib.contenttypes.models import ContentType
from django.db import connection

from tests.upgrades.listings import printed
from tests.upgrades.recording import RELEASES, Recording


@contextmanager
def another_database(copy_of=None):
    """The name of a new database, which is empty or a copy."""
    name = f"upgrade_{uuid4().hex}"
    if connection.vendor == "sqlite":
        name = str(settings.DATA_DIR / name)
        if copy_of:
            shutil.copy(copy_of, name)
    else:
        connection.cursor().execute(f'CREATE DATABASE {name} TEMPLATE "{copy_of or "template0"}"')
    try:
        yield name
    finally:
        if connection.vendor == "sqlite":
            Path(name).unlink()
        else:
            connection.cursor().execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def using(name):
    former = connection.settings_dict["NAME"]
    _switch_to(name)
    try:
        yield
    finally:
        _switch_to(former)


def _switch_to(name):
    connection.close()
    connection.settings_dict["NAME"] = name
    ContentType.objects.clear_cache()


def pytest_generate_tests(metafunc):
    """A test runs on every release, unless `@pytest.mark.releases(first="0.2.0", last=...)` narrows them."""
    if "upgraded" in metafunc.fixturenames:
        names = [folder.name for folder in RELEASES]
        mark = metafunc.definition.get_closest_marker("releases")
        bounds = {"first": names[0], "last": names[-1]} | (mark.kwargs if mark else {})
        chosen = slice(names.index(bounds["first"]), names.index(bounds["last"]) + 1)
        metafunc.parametrize("upgraded", RELEASES[chosen], indirect=True, ids=names[chosen], scope="session")


@pytest.fixture(scope="session")
def upgraded(request, django_db_blocker):
    """A release's recording, and the name of its database. Upgrading one takes seconds, so tests get a copy."""
    with ExitStack() as stack:
        with django_db_blocker.unblock():
            name = stack.enter_context(another_database())
            with using(name):
                recording = Recording(request.param, stack)
                recording.load()
                printed("setup")
        yield recording, name
        with django_db_blocker.unblock():
            stack.close()


@pytest.fixture
def release(upgraded, django_db_blocker):
    """A release's database, just after today's `setup` has run on it."""
    recording, name = upgraded
    for site in recording.sites.values():
        site.log.clear()
    with django_db_blocker.unblock(), another_database(copy_of=name) as copy, using(copy):
        yield recording


@pytest.fixture
def empty_database(django_db_blocker):
    """For a test that makes its own old rows. Migrating back to them would take several times as long."""
    with django_db_blocker.unblock(), another_database() as name, using(name):
        yield
