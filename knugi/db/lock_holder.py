"""Finding the process that keeps SQLite's write lock. Nothing can take that lock from it, even when it is frozen."""

import re
from contextlib import suppress
from pathlib import Path

from django.db import OperationalError, connection

from knugi.db.locking import exclusive

LOCK_REMEDY = (
    "If it is frozen (ps shows the state T), resume it with kill -CONT or end it with kill -9."
    " If it is a shell or a database tool, close its transaction."
)
# SQLite's writer locks this byte of the -shm file: https://www.sqlite.org/walformat.html
_WRITE_LOCK_BYTE = 120


def is_locked(error: Exception) -> bool:
    return isinstance(error, OperationalError) and str(error) == "database is locked"


def can_lock(seconds: int) -> bool:
    """Whether the write lock comes free within that time."""
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {seconds * 1000}")
        try:
            with exclusive():
                return True
        except OperationalError as error:
            if is_locked(error):
                return False
            raise
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")


def why_locked() -> str:
    holder = f"process {pid}" if (pid := _holder()) else "another process"
    return f"{holder} keeps the database locked, so nothing can be saved"


def _holder() -> str | None:
    """Only Linux lists who holds a lock."""
    with suppress(OSError):
        inode = Path(f"{connection.settings_dict['NAME']}-shm").stat().st_ino
        line = rf"^\d+: POSIX +ADVISORY +WRITE (\d+) \w+:\w+:{inode} {_WRITE_LOCK_BYTE} "
        if found := re.search(line, Path("/proc/locks").read_text(), re.MULTILINE):
            return found[1]
    return None
