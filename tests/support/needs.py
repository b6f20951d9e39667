import os

import pytest


def need(found, what):
    """Returns `found`. Without it the test is skipped, except in CI, where every test must run."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found
