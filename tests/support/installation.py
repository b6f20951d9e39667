"""Knugi as an operator runs it: real processes, on the test's own database."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

from django.db import connection

ROOT = Path(__file__).resolve().parents[2]


def database_url():
    name = connection.settings_dict["NAME"]
    if connection.vendor == "sqlite":
        return f"sqlite:///{name}"
    return urlsplit(os.environ["KNUGI_TEST_DATABASE_URL"])._replace(path=f"/{name}").geturl()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(check, seconds=30):
    """Wait until `check()` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.05)
    return value


class Installation:
    def __init__(self, data_dir, database=None):
        self.data_dir = data_dir
        url = database_url() if database is None else database
        self.env = os.environ | {"KNUGI_DATA_DIR": str(data_dir), "KNUGI_DATABASE_URL": url}
        self.env.pop("DJANGO_SETTINGS_MODULE", None)
        self._started = []

    def spawn(self, *command, **env):
        process = subprocess.Popen(
            [str(part) for part in command],
            cwd=ROOT,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._started.append(process)
        return process

    def start(self, *args, **env):
        return self.spawn(sys.executable, "manage.py", *args, **env)

    def start_celery(self, name, **env):
        options = ["--concurrency=1", f"--hostname={name}", "--without-mingle", "--without-gossip"]
        return self.spawn(sys.executable, "-m", "celery", "--quiet", "-A", "knugi", "worker", *options, **env)

    def finish(self, process):
        out, err = process.communicate(timeout=120)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def run(self, *args, **env):
        return self.finish(self.start(*args, **env))

    def kill(self, process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self._started:
            if process.returncode is None:
                self.kill(process)
