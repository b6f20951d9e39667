"""Parsing what a task has fetched, in child processes with a time limit, so that no page stops a worker."""

import atexit
from collections.abc import Callable
from typing import TypeVar

from knugi.child_process import LONGEST_READ_SECONDS, ChildPool, ProcessDied
from knugi.extract import read_page
from knugi.extract.reading import Reading
from knugi.messages import Refusal
from knugi.net.fetch import Fetch
from knugi.net.urls import readable

T = TypeVar("T")

# All tasks of a process share it. The crawl has its own.
reader = ChildPool(LONGEST_READ_SECONDS)
atexit.register(reader.close)


class TooComplex(Refusal):
    """Parsing the page took too long, or crashed."""


def read_with(fetch: Fetch, function: Callable[..., T], *arguments: object) -> T:
    """Call a pure function that parses the fetched page. Raises `TooComplex`."""
    try:
        return reader.call(function, *arguments)
    except ProcessDied:
        raise TooComplex("%(url)s is too complex to read.", url=readable(fetch.url)) from None


def reading_of(fetch: Fetch) -> Reading:
    """Raises `TooComplex`."""
    return read_with(fetch, read_page, fetch.final_url, fetch.headers, fetch.body)
