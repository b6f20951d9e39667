"""Telling this installation's crontab lines from all others, be they installed, pasted or written by hand."""

import os
import re
import shlex
from contextlib import suppress
from itertools import pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

from django.conf import settings

from knugi import config

_DATA_DIR = re.compile(r"\s*KNUGI_DATA_DIR\s*=\s*(['\"]?)(?P<path>.*?)\1\s*")
_TIMES = re.compile(r"\s*(?:@\w+\s+|[\d*]\S*\s+(?:\S+\s+){4})")


class Entry(NamedTuple):
    number: int
    text: str
    jobs_only: bool


def own_entries(lines: list[str]) -> list[Entry]:
    entries = []
    table_folder = None
    for number, text in enumerate(lines):
        if setting := _DATA_DIR.fullmatch(text):
            table_folder = setting["path"]
        elif _starts_run_cron(words := _words(text)):
            folder = next((found["path"] for found in map(_DATA_DIR.fullmatch, words) if found), table_folder)
            if _is_own(folder, words):
                entries.append(Entry(number, text.strip(), "--jobs-only" in words))
    return entries


def _words(text: str) -> list[str]:
    if not (times := _TIMES.match(text)):
        return []
    lexer = shlex.shlex(text[times.end() :], posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    words: list[str] = []
    with suppress(ValueError):  # an apostrophe in someone's comment
        words.extend(takewhile(lambda word: not word.startswith("#"), lexer))
    return words


def _starts_run_cron(words: list[str]) -> bool:
    return ("run_cron" in words and "--dry-run" not in words) or ("crontab", "run") in pairwise(words)


def _is_own(folder: str | None, words: list[str]) -> bool:
    """An installation is its data folder. A line that names none uses the usual one of the code that it starts."""
    if folder:
        return _path(folder) == settings.DATA_DIR
    if _path(str(config.USUAL_DATA_DIR)) != settings.DATA_DIR:
        return False
    if config.IS_CHECKOUT:
        root = config.PACKAGE_DIR.parent
        return any(_path(word) in (root, root / "manage.py") for word in words)
    return any(Path(word).name == "knugi" for word in words)


def _path(word: str) -> Path:
    """As cron's shell would take it, which starts in the home folder."""
    return (Path.home() / os.path.expandvars(word).removeprefix("~/")).resolve()
