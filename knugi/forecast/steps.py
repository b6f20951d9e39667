"""A forecast for a screen, which must answer soon: each step gives what is ready, and the next goes on from there.

The month is played within the steps. The advice is worked out meanwhile, in a child process.
"""

import atexit
import threading
import time
from concurrent.futures import Future, wait
from datetime import datetime
from typing import Any, NamedTuple

from cachetools import LRUCache, TTLCache

from knugi.child_process import ChildProcess
from knugi.forecast.forecasting import Draft
from knugi.forecast.outlooks import Forecast
from knugi.forecast.simulation.advice import Advice, advise

# A screen has 300 ms, and needs the rest to open the database and to draw 100 products.
STEP_SECONDS = 0.19

_adviser = ChildProcess()
atexit.register(_adviser.close)
_lock = threading.Lock()
_answers: LRUCache[tuple[Any, ...], Future[Advice]] = LRUCache(8)
_unfinished: TTLCache[tuple[str, int | None], tuple[Draft, Future[Advice]]] = TTLCache(8, ttl=60)


class Step(NamedTuple):
    """There is no `forecast` until the month has been played. Only the last has advice, unless that has `failed`."""

    cap: int
    forecast: Forecast | None
    is_last: bool
    failed: bool = False


def next_step(ticket: str, now: datetime, cap: int | None) -> Step:
    """Go on with the forecast of this `ticket` and `cap`, or begin one.

    Later steps do not read the database again, so they come to an end even while a crawl or an import changes it.
    """
    deadline = time.monotonic() + STEP_SECONDS
    with _lock:
        begun = _unfinished.pop((ticket, cap), None)
    draft, answer = begun or _begin(now, cap)
    is_overdue = begun and not draft.is_played  # then the calendar does not wait for the advice
    draft.play(deadline)
    if draft.is_played and wait([answer], 0 if is_overdue else deadline - time.monotonic()).done:
        failed = answer.exception() is not None
        return Step(draft.cap, draft.forecast(None if failed else answer.result()), True, failed)
    step = Step(draft.cap, draft.forecast(None) if draft.is_played else None, False)
    with _lock:
        _unfinished[ticket, cap] = draft, answer
    return step


def _begin(now: datetime, cap: int | None) -> tuple[Draft, Future[Advice]]:
    draft = Draft(now, cap)
    with _lock:
        answer = _answers.get(draft.question)
        if answer is None or (answer.done() and answer.exception()):
            answer = _answers[draft.question] = Future()
            # An executor would hold up the server's exit until the advice was ready.
            threading.Thread(target=_ask, args=[draft, answer], daemon=True).start()
    return draft, answer


def _ask(draft: Draft, answer: Future[Advice]) -> None:
    try:
        answer.set_result(_adviser.call(advise, *draft.question))
    except Exception as error:
        answer.set_exception(error)
