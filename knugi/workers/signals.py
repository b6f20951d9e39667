"""The first SIGTERM or Ctrl-C asks for an orderly stop. The second ends the process at once."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGTERM, signal.SIGINT)

# A plain flag, since a signal handler must not take the lock of an Event.
_asked = False


def stop_asked() -> bool:
    return _asked


@contextmanager
def stop_on_signals() -> Iterator[None]:
    """Only the main thread can handle signals. Workers in other threads stop with it."""
    global _asked
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = [signal.signal(number, _ask) for number in _SIGNALS]
    try:
        yield
    finally:
        _asked = False
        for number, handler in zip(_SIGNALS, before, strict=True):
            signal.signal(number, handler)


def _ask(*_: object) -> None:
    global _asked
    _asked = True
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_DFL)
