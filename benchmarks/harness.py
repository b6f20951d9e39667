"""Running Knugi as an operator does, and measuring a process."""

import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Self

_LONGEST_RUN = 1800


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    threads: int


def measure(command: Sequence[object], env: Mapping[str, str] | None = None) -> Cost:
    """From start-up to exit. The memory is the sum of the peaks of the process and its children. Linux only."""
    started, threads = time.perf_counter(), 0
    peaks: dict[int, int] = {}
    process = subprocess.Popen(list(map(str, command)), env=env, stdout=subprocess.DEVNULL)
    family, rounds = {process.pid}, count()
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        # Going through a hundred threads takes CPU from a process that needs both cores, so it is seldom done.
        if (number := next(rounds)) % 100 == 50:
            threads = max(threads, _find_children(process.pid, family))
        if number % 10 == 0:
            _note_peaks(family, peaks)
        if time.perf_counter() - started > _LONGEST_RUN:
            process.kill()
        time.sleep(0.01)
    process.returncode, usage = os.waitstatus_to_exitcode(ended[1]), ended[2]
    if process.returncode:
        raise SystemExit(f"{command} ended with status {process.returncode}")
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, sum(peaks.values()) / 1024, threads)


def _find_children(pid: int, family: set[int]) -> int:
    """Returns the process's number of threads."""
    threads = list(Path(f"/proc/{pid}/task").iterdir())
    for thread in threads:
        with suppress(OSError):
            family.update(map(int, (thread / "children").read_text().split()))
    return len(threads)


def _note_peaks(family: set[int], peaks: dict[int, int]) -> None:
    """In kilobytes."""
    for member in family:
        with suppress(OSError):
            if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{member}/status").read_text()):
                peaks[member] = int(peak[1])


def report(name: str, text: str, met: bool | None = None) -> None:
    print(f"{ {True: 'met', False: 'MISSED', None: ''}[met]:7}{name}: {text}", flush=True)


class Knugi:
    """A fresh installation with no cap, in a temporary folder."""

    def __init__(self, **env: str) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="knugi-bench-")
        self.folder = Path(self._temporary.name)
        self.database = self.folder / "knugi.sqlite3"
        # Python may cache Knugi's bytecode, as pip has done for Scrapy and for an installed Knugi.
        left_out = ("KNUGI_", "PYTHONDONTWRITEBYTECODE")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(left_out)} | {
            "KNUGI_DATA_DIR": str(self.folder),
            "KNUGI_ALLOW_NETWORKS": "127.0.0.0/8",
            "KNUGI_TIME_ZONE": f"Etc/GMT{datetime.now(UTC).hour - 12:+d}",  # around noon: no new day begins
            **env,
        }
        self.output("setup")
        self.output("config", "cron_max_urls_per_run", 0)

    def __call__(self, *args: object) -> Cost:
        return measure([sys.executable, "manage.py", *args], self.env)

    def output(self, *args: object) -> str:
        done = subprocess.run([sys.executable, "manage.py", *map(str, args)], env=self.env, capture_output=True)
        if done.returncode:
            raise SystemExit(done.stderr.decode())
        return done.stdout.decode()

    def add(self, urls: Sequence[str], interval: int = 0) -> None:
        (self.folder / "urls.txt").write_text("\n".join(urls))
        self.output("product", "add", "site", "--days", "all", "--interval", interval, "--check-links", "none")
        self.output("import_urls", "site", self.folder / "urls.txt")

    def sql(self, statement: str) -> list[Any]:
        with closing(sqlite3.connect(self.database, isolation_level=None)) as database:
            return database.execute(statement).fetchall()

    def used_bytes(self) -> int:
        pragmas = "pragma_page_count, pragma_freelist_count, pragma_page_size"
        return int(self.sql(f"SELECT (page_count - freelist_count) * page_size FROM {pragmas}")[0][0])

    def expect_results(self, count: int) -> None:
        if (found := self.sql("SELECT count(*) FROM crawl_results WHERE status = 200")[0][0]) != count:
            raise SystemExit(f"Knugi recorded {found} of {count} pages.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._temporary.cleanup()
