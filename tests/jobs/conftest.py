import io
import json
from datetime import datetime

import pytest
import time_machine
from django.contrib.auth.models import Group, User
from django.core.management import call_command
from django.test import Client

from tests.support.browser import console  # noqa: F401


@pytest.fixture
def clock():
    """`clock("06-02 03:00")` moves Python's clock, in Tokyo in 2030. It starts at midnight on 1 June."""
    with time_machine.travel(datetime.fromisoformat("2030-06-01 00:00:01+09:00")) as traveller:
        yield lambda time: traveller.move_to(datetime.fromisoformat(f"2030-{time}+09:00"))


@pytest.fixture
def knugi(transactional_db, clock, settings, tmp_path):
    """Run a command, at a time if one is given, and return its standard output."""
    settings.DATA_DIR = tmp_path

    def run(*args, at=None):
        if at:
            clock(at)
        out = io.StringIO()
        call_command(*map(str, args), stdout=out, stderr=io.StringIO())
        return out.getvalue()

    return run


@pytest.fixture
def history(knugi):
    """The given keys of a job's tasks, the oldest first. Times lose their year, seconds and offset."""

    def read(name, *keys):
        rows = reversed(json.loads(knugi("sched", "history", name, "--json")))
        picked = [tuple(row[key][5:16] if key.endswith("_at") else row[key] for key in keys) for row in rows]
        return [row[0] for row in picked] if len(keys) == 1 else picked

    return read


@pytest.fixture
def export_job(knugi, tmp_path):
    """Create a job that exports to files of its own. Returns a function that reads them, the oldest first."""

    def create(name, schedule="", *options):
        knugi(
            "sched", "create", name, schedule, "--type", "export", "-r", f"{tmp_path}/{name}/{{task}}.jsonl", *options
        )

        def files(key="id"):
            paths = sorted((tmp_path / name).glob("*.jsonl"), key=lambda path: int(path.stem))
            return [[json.loads(line)[key] for line in path.read_text().splitlines()] for path in paths]

        return files

    return create


@pytest.fixture
def shop(knugi, make_product, site):
    return make_product(urls=site.fill(2), days="none")


@pytest.fixture
def member(shop):
    def log_in(name, group="Editor"):
        client = Client()
        client.user = User.objects.create_user(name, is_staff=True)
        client.user.groups.add(Group.objects.get(name=group))
        shop.members.add(client.user)
        client.force_login(client.user)
        return client

    return log_in
