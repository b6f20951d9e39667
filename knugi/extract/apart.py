"""Reading pages in a child process.

Parsing holds the interpreter's lock, so in a thread it would stall fetching, recording and the console. Apart, it has
a core of its own, and a page that crashes or hangs the parser takes nothing else with it.
"""

import fcntl
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from knugi.extract import Facts, Headers, Watch, read_facts

LONGEST_READ_SECONDS = 30
_TRIES = 2


class Unreadable(Exception):
    """The reader died on this page each time."""


class Reader:
    """One instance serves any number of threads. Close it after use."""

    def __init__(self) -> None:
        self._child: _Child | None = None
        self._lock = threading.Lock()

    def read(self, url: str, headers: Headers, body: bytes, watched: Sequence[Watch]) -> Facts:
        deaths = 0
        while deaths < _TRIES:
            with self._lock:
                if self._child is None or self._child.died_on:
                    self.close()
                    self._child = _Child()
                child, (before, mine) = self._child, self._child.send((url, headers, body, watched))
            if facts := child.receive(before, mine):
                return facts
            deaths += child.died_on is mine
        raise Unreadable

    def close(self) -> None:
        if self._child:
            self._child.close()


class _Child:
    """It answers in the order of asking. Each asker has an event, which it sets when it has taken its answer."""

    def __init__(self) -> None:
        # It starts where this package is, and so finds the same one.
        command, home = [sys.executable, "-m", __name__], Path(__file__).parents[2]
        self._process = subprocess.Popen(
            command, cwd=home, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0
        )
        self._pages, self._facts = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        with suppress(AttributeError, OSError):  # Linux only: room for the next pages while it reads one
            fcntl.fcntl(self._pages, fcntl.F_SETPIPE_SZ, 2**20)
        self._last: threading.Event | None = None
        self.died_on: threading.Event | None = None

    def send(self, page: object) -> tuple[threading.Event | None, threading.Event]:
        with suppress(OSError, ValueError):
            pickle.dump(page, self._pages)
            self._pages.flush()
        before, self._last = self._last, threading.Event()
        return before, self._last

    def receive(self, before: threading.Event | None, mine: threading.Event) -> Facts | None:
        if before:
            before.wait()
        try:
            return None if self.died_on else cast(Facts, pickle.load(self._facts))
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.died_on = mine
            return None
        finally:
            mine.set()

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError):
            self._process.__exit__(None, None, None)


def _serve() -> None:
    """Ends when its parent does. A signal to stop is the parent's, which has pages in flight to finish."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            page = pickle.load(sys.stdin.buffer)
            signal.alarm(LONGEST_READ_SECONDS)
            facts = read_facts(*page)
            signal.alarm(0)
            pickle.dump(facts, sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
