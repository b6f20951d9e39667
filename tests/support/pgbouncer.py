"""PgBouncer in transaction mode on loopback, in front of a throwaway PostgreSQL server."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.installation import eventually, free_port
from tests.support.needs import need

# A busy pooler gives each transaction another connection. This one wipes the session after each, to the same effect.
_SETTINGS = """
[databases]
* = host=127.0.0.1 port={server}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = {folder}/users
pool_mode = transaction
server_reset_query_always = 1
"""


@contextmanager
def pgbouncer(server):
    """Gives the address of the server's database behind it."""
    program = need(shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer"), "PgBouncer")
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        Path(folder, "users").write_text('"knugi" ""')
        Path(folder, "settings").write_text(_SETTINGS.format(server=server.port, port=port, folder=folder))
        with subprocess.Popen([program, "--quiet", f"{folder}/settings"], user=user) as process:
            try:
                eventually(lambda: _is_listening(port))
                yield f"postgres://knugi@127.0.0.1:{port}/postgres"
            finally:
                process.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
