"""The user's crontab, through django-crontab, with a reading and a writing that cannot lose a line."""

import os
import subprocess
import tempfile
from typing import NamedTuple

from django_crontab.crontab import Crontab

from knugi.crontab import line
from knugi.crontab.entries import Entry, own_entries
from knugi.messages import Refusal

_TIMEOUT_SECONDS = 30
# How Vixie cron and its heirs, and BusyBox, say that the user has no table yet.
_NO_TABLE = ("no crontab for", "no such file")


class Table(Crontab):
    """django-crontab alone takes a failed `crontab -l` for an empty table, and a failed write for a success."""

    crontab_lines: list[str]

    def __init__(self) -> None:
        super().__init__(verbosity=0)
        self.settings.COMMAND_PREFIX = line.variables()
        self.settings.PYTHON_EXECUTABLE, self.settings.DJANGO_MANAGE_PATH = line.quoted(line.program()), ""
        self.settings.COMMAND_SUFFIX = line.to_log()
        self.settings.CRONTAB_COMMENT = "Knugi run_cron"

    def read(self) -> None:
        self.crontab_lines = read_lines()

    def write(self) -> None:
        with tempfile.NamedTemporaryFile() as draft:
            draft.write(os.fsencode("".join(self.crontab_lines)))
            draft.flush()
            done = _crontab(draft.name)
        if done.returncode:
            raise Refusal("crontab refused the new table: %(error)s", error=_complaint(done))
        if _without_comments(read_lines()) != _without_comments(self.crontab_lines):
            raise Refusal("crontab did not keep the table as it was written. Look at it with crontab -l.")

    def drop(self, entries: list[Entry]) -> None:
        numbers = {entry.number for entry in entries}
        self.crontab_lines = [text for number, text in enumerate(self.crontab_lines) if number not in numbers]


class Installed(NamedTuple):
    line: str
    is_new: bool
    replaced: list[str]


def install() -> Installed:
    """Leave exactly one line that makes this installation's passes. One that is right stays, pasted or installed."""
    table = Table()
    table.read()
    found = [entry for entry in own_entries(table.crontab_lines) if not entry.jobs_only]
    kept = next((entry for entry in found if is_current(entry)), None)
    surplus = [entry for entry in found if entry is not kept]
    table.drop(surplus)
    if not kept:
        table.add_jobs()
    if surplus or not kept:
        table.write()
    return Installed(kept.text if kept else table.crontab_lines[-1].strip(), not kept, [each.text for each in surplus])


def remove() -> list[str]:
    """Take out every line that starts this installation. Returns them."""
    table = Table()
    table.read()
    if found := own_entries(table.crontab_lines):
        table.drop(found)
        table.write()
    return [entry.text for entry in found]


def installed() -> list[Entry]:
    return own_entries(read_lines())


def is_current(entry: Entry) -> bool:
    """Whether it starts this program with this process's settings. Its times are the operator's affair."""
    return f" {line.variables()} {line.quoted(line.program())} " in entry.text


def read_lines() -> list[str]:
    """Byte for byte, and each with its line end."""
    done = _crontab("-l")
    if done.returncode and not any(words in _complaint(done).lower() for words in _NO_TABLE):
        raise Refusal("The crontab cannot be read, so it was left alone: %(error)s", error=_complaint(done))
    text = "" if done.returncode else os.fsdecode(done.stdout)
    return [f"{each}\n" for each in text.removesuffix("\n").split("\n")] if text else []


def _crontab(argument: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            ["crontab", argument],
            env=os.environ | {"LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except FileNotFoundError:
        raise Refusal("There is no crontab program. Install cron, or use serve --cron.") from None
    except subprocess.TimeoutExpired:
        raise Refusal("The crontab program did not finish.") from None


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    return " ".join((done.stderr or done.stdout).decode(errors="replace").split()) or f"status {done.returncode}"


def _without_comments(lines: list[str]) -> list[str]:
    """Some crons add a header of their own."""
    return [text for text in lines if text.strip() and not text.startswith("#")]
