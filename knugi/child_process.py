"""Calling pure functions in child processes.

Parsing a page holds the interpreter's lock, so in a thread it would stall fetching, recording and the console. In a
child it has a core of its own, and a call that crashes or hangs takes nothing else with it.
"""

import fcntl
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar, cast

_Answer = TypeVar("_Answer")
_TRIES = 2
# Two read pages faster than one process can fetch and record them.
_MOST_CHILDREN = 2
# A further child starts only when the others each owe this many answers.
_BACKLOG = 4
# Most calls then take one write, and waiting answers one read. Each lets go of the interpreter's lock, which is slow.
_BUFFER_BYTES = 2**18
# By default glibc hands a page's memory back to the system and faults it in again, which doubles the page faults.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**25), "MALLOC_MMAP_THRESHOLD_": str(2**24)}
# What reading one page may take.
LONGEST_READ_SECONDS = 30


class ProcessDied(Exception):
    """The child process died on this call each time."""


class ChildPool:
    """One instance serves any number of threads. Close it after use."""

    def __init__(self, longest_seconds: int) -> None:
        """A call that takes longer kills its child."""
        size = min(_MOST_CHILDREN, os.cpu_count() or 1)
        self._calls_of = {_RestartingChild(longest_seconds): 0 for _ in range(size)}
        self._lock = threading.Lock()

    def call(self, function: Callable[..., _Answer], *arguments: object) -> _Answer:
        """The function, its arguments and its answer must pickle. An exception counts as a crash."""
        with self._lock:
            child = min(self._calls_of, key=lambda each: self._calls_of[each] if each.was_started else _BACKLOG - 1)
            child.was_started = True
            self._calls_of[child] += 1
        try:
            return child.call(function, *arguments)
        finally:
            with self._lock:
                self._calls_of[child] -= 1

    def close(self) -> None:
        for child in self._calls_of:
            child.close()


class _RestartingChild:
    """Its process starts with the first call, and again after it has died."""

    def __init__(self, longest_seconds: int) -> None:
        self.was_started = False
        self._longest_seconds = longest_seconds
        self._child: _Child | None = None
        self._lock = threading.Lock()

    def call(self, function: Callable[..., _Answer], *arguments: object) -> _Answer:
        deaths = 0
        while deaths < _TRIES:
            with self._lock:
                if self._child is None or self._child.died_on:
                    self.close()
                    self._child = _Child(self._longest_seconds)
                child, (before, mine) = self._child, self._child.send((self._longest_seconds, function, arguments))
            if answer := child.receive(before, mine):
                return cast(_Answer, answer[0])
            deaths += child.died_on is mine
        raise ProcessDied

    def close(self) -> None:
        if self._child:
            self._child.close()


class _Child:
    """It answers in the order of asking. Each asker holds a lock until it has taken its answer."""

    def __init__(self, longest_seconds: int) -> None:
        # It starts where this package is, and so finds the same one.
        command, home = [sys.executable, "-m", __name__], Path(__file__).parents[1]
        self._process = subprocess.Popen(
            command,
            _BUFFER_BYTES,
            cwd=home,
            env={**_KEEP_MEMORY, **os.environ},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,
        )
        self._calls, self._answers = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        with suppress(AttributeError, OSError):  # Linux only: room for several calls and answers, so it never waits
            for pipe in (self._calls, self._answers):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 2**20)
        self._last = threading.Lock()
        self.died_on: threading.Lock | None = None
        self._asked = self._answered = 0
        self._closed = threading.Event()
        threading.Thread(target=self._watch, args=[longest_seconds], daemon=True).start()

    def _watch(self, longest_seconds: int) -> None:
        """Kill a child that owes an answer for too long. That ends a wait to send to it as well as one to receive."""
        seconds, answered = 0, 0
        while seconds <= longest_seconds and not self._closed.wait(1):
            seconds = seconds + 1 if self._asked > self._answered == answered else 0
            answered = self._answered
        self._process.kill()

    def send(self, call: object) -> "tuple[threading.Lock, threading.Lock]":
        self._asked += 1
        with suppress(OSError, ValueError):
            pickle.dump(call, self._calls)
            self._calls.flush()
        before, self._last = self._last, threading.Lock()
        self._last.acquire()
        return before, self._last

    def receive(self, before: "threading.Lock", mine: "threading.Lock") -> tuple[Any] | None:
        """None when the child has died."""
        before.acquire()
        try:
            return None if self.died_on else (pickle.load(self._answers),)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.died_on = mine
            return None
        finally:
            self._answered += 1
            mine.release()

    def close(self) -> None:
        self._closed.set()
        self._process.kill()
        with suppress(OSError):
            self._process.__exit__(None, None, None)


def _serve() -> None:
    """Ends when its parent does. A signal to stop is the parent's, which has pages in flight to finish."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.nice(5)  # the parent goes first, or read pages would pile up in its memory while it waits to record them
    gc.set_threshold(50_000)  # reading a page makes many objects and few cycles
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            seconds, function, arguments = pickle.load(sys.stdin.buffer)
            signal.alarm(seconds)  # for a call that hangs after the parent has died
            answer = function(*arguments)
            signal.alarm(0)
            pickle.dump(answer, sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
