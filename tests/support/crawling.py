"""Helpers for tests that watch a crawl from the outside."""

import threading
from itertools import pairwise

from tests.support.sites import html


def gaps(hits):
    return [later.time - earlier.time for earlier, later in pairwise(hits)]


def in_turn(*answers):
    """A route that gives these answers one after another, and the last from then on."""
    left = list(answers)

    def route(request):
        answer = left.pop(0) if len(left) > 1 else left[0]
        return answer(request) if callable(answer) else answer

    return route


def hang_up(request):
    return None


class Gate:
    """A route that holds its request until the test opens it."""

    def __init__(self):
        self._reached, self._opened = threading.Event(), threading.Event()

    def __call__(self, request):
        self._reached.set()
        self._opened.wait(60)
        return html("Held")

    def wait(self):
        assert self._reached.wait(60), "the page was never asked for"

    def open(self):
        self._opened.set()
