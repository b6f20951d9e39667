import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.installation import ROOT, Installation

# Keeps its table in the file beside it. Other files there make it misbehave.
FAKE_CRONTAB = """#!/bin/sh
cd "${0%/*}"
if [ "$1" = -l ]; then
    [ -e unreadable ] && { echo "crontab: permission denied" >&2; exit 1; }
    [ -e table ] || { echo "no crontab for knugi" >&2; exit 1; }
    exec /bin/cat table
fi
[ -e refuses ] && { echo "errors in crontab file, can't install" >&2; exit 1; }
[ -e forgets ] || /bin/cat "$1" > table
"""


@pytest.fixture(autouse=True)
def crontab(tmp_path, monkeypatch):
    """The table of a fake `crontab`, first on the PATH of every test here."""
    program = tmp_path / "bin" / "crontab"
    program.parent.mkdir()
    program.write_text(FAKE_CRONTAB)
    program.chmod(0o755)
    monkeypatch.setenv(
        "PATH", os.pathsep.join([str(program.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    )
    return program.with_name("table")


@pytest.fixture
def standalone(tmp_path):
    """An installation with an SQLite database of its own, not set up yet."""
    with Installation(tmp_path / "own") as made:
        made.env["KNUGI_DATABASE_URL"] = ""
        yield made


@pytest.fixture
def as_documented(standalone):
    """Runs the first shell example under a heading of docs/reference/deployment.md."""

    def run(heading, **variables):
        page = (ROOT / "docs" / "reference" / "deployment.md").read_text()
        script = re.search(rf"^## {heading}\n.*?```sh\n(.*?)```", page, re.DOTALL | re.MULTILINE)[1]
        env = {name: value for name, value in standalone.env.items() if name != "KNUGI_DATABASE_URL"}
        env |= {"DATA": str(standalone.data_dir)} | variables
        return subprocess.run(["sh", "-ec", script], cwd=ROOT, env=env, capture_output=True, text=True, timeout=120)

    return run
