"""Finding a browser that starts."""

import os
import sys
import tempfile
from pathlib import Path

import pytest

from knugi.rendering.browser import browser
from knugi.rendering.installation import chromium_paths
from knugi.rendering.renderer import try_browser


def program(path, code="exit 1"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{code}\n")
    path.chmod(0o755)
    return str(path)


@pytest.mark.skipif(sys.platform != "linux", reason="macOS may have a real browser, and has another cache folder")
def test_browsers_are_found_where_they_get_installed_and_a_snap_goes_last(tmp_path, monkeypatch, settings):
    settings.KNUGI_CHROMIUM = ""
    for name in ("XDG_CACHE_HOME", "PLAYWRIGHT_BROWSERS_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{tmp_path}/snap/bin")
    downloads = tmp_path / ".cache/ms-playwright"
    expected = [
        program(tmp_path / "bin/google-chrome"),
        program(tmp_path / "Applications/Google Chrome.app/Contents/MacOS/Google Chrome"),
        program(downloads / "chromium-1208/chrome-linux64/chrome"),
        program(downloads / "chromium-1148/chrome-linux/chrome"),
        program(downloads / "chromium_headless_shell-1208/chrome-headless-shell-linux64/chrome-headless-shell"),
        program(tmp_path / "snap/bin/chromium"),
        program(tmp_path / "bin/chromium-browser", 'exec /snap/bin/chromium "$@"'),
    ]
    assert chromium_paths() == expected


@pytest.fixture
def programs():
    """A folder that the browser can read when it is another user."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        browser.close()
        yield Path(folder)
        browser.close()


def test_the_one_that_starts_is_used(programs, monkeypatch, settings, chromium):
    settings.KNUGI_CHROMIUM = ""
    program(programs / "chromium")
    working = program(programs / "chromium-browser", f'exec "{chromium}" "$@"')
    monkeypatch.setenv("PATH", str(programs), prepend=":")
    assert try_browser().path == working


@pytest.mark.skipif(os.geteuid() != 0, reason="only root starts the browser as another user")
def test_roots_browser_does_without_a_sandbox_that_the_machine_denies_it(programs, settings, chromium):
    code = f'case "$*" in *--no-sandbox*) exec "{chromium}" "$@";; esac; echo "No usable sandbox!" >&2; exit 1'
    settings.KNUGI_CHROMIUM = program(programs / "chromium", code)
    assert try_browser() == (settings.KNUGI_CHROMIUM, False)
