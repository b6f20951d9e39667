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
def another_database(*, copied):
    """Switch to a new database, which is empty or a copy of the present one."""
    former, name = connection.settings_dict["NAME"], f"upgrade_{uuid4().hex}"
    if connection.vendor == "sqlite":
        name = str(settings.DATA_DIR / name)
        connection.close()
        if copied:
            shutil.copy(former, name)
    else:
        connection.cursor().execute(f'CREATE DATABASE {name} TEMPLATE "{former if copied else "template0"}"')
    _switch_to(name)
    try:
        yield
    finally:
        _switch_to(former)
        if connection.vendor == "sqlite":
            Path(name).unlink()
        else:
            connection.cursor().execute(f"DROP DATABASE {name} WITH (FORCE)")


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
        metafunc.parametrize("upgraded", RELEASES[chosen], indirect=True, ids=names[chosen], scope="module")


@pytest.fixture(scope="module")
def upgraded(request, django_db_blocker):
    with ExitStack() as stack:
        stack.enter_context(django_db_blocker.unblock())
        stack.enter_context(another_database(copied=False))
        recording = Recording(request.param, stack)
        recording.load()
        printed("setup")
        yield recording


@pytest.fixture
def release(upgraded):
    """A release's database, just after today's `setup` has run on it."""
    for site in upgraded.sites.values():
        site.log.clear()
    with another_database(copied=True):
        yield upgraded
