"""Finding processes through Linux's /proc."""

from contextlib import suppress
from pathlib import Path


def descendants(pid):
    children = []
    with suppress(OSError):  # a process or a thread may end meanwhile
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                children += map(int, (thread / "children").read_text().split())
    return children + [each for child in children for each in descendants(child)]


def command_of(pid):
    """Empty for a process that has ended."""
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return b""
