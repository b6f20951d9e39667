"""A throwaway PostgreSQL server on loopback.

`python -m tests.support.postgres COMMAND...` runs a command with KNUGI_TEST_DATABASE_URL naming one.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.installation import free_port

# Nothing need outlast a crash, and statistics of tables that are emptied after each test would only mislead.
_FOR_TESTS = ("full_page_writes=off", "autovacuum=off")


def postgres_folder():
    """Where initdb and pg_ctl are, or None. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class Postgres:
    def __init__(self, settings=()):
        self._settings = ("fsync=off", "max_connections=200", *settings)
        self._folder = Path(tempfile.mkdtemp(prefix="knugi-postgres-"))
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.port = free_port()
        self.url = f"postgres://knugi@127.0.0.1:{self.port}/postgres"

    def _call(self, program, *args):
        command = [postgres_folder() / program, "-D", self._folder / "data", *args]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = " -c ".join([f"-p {self.port} -h 127.0.0.1 -k {self._folder}", *self._settings])
        self._call("pg_ctl", "start", "--wait", "-l", self._folder / "log", "-o", options)

    def stop(self):
        if (self._folder / "data" / "postmaster.pid").exists():
            self._call("pg_ctl", "stop", "--wait", "-m", "immediate")

    def __enter__(self):
        if self._user:
            shutil.chown(self._folder, self._user)
        self._call("initdb", "-U", "knugi", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self._folder)


if __name__ == "__main__":
    if not postgres_folder():
        sys.exit("PostgreSQL is not installed.")
    with Postgres(_FOR_TESTS) as server:
        status = subprocess.call(sys.argv[1:], env=os.environ | {"KNUGI_TEST_DATABASE_URL": server.url})
    sys.exit(status)
