"""The demo's own data folder. It is chosen before the settings load, so this module needs no Django."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SHOP_HOST = "127.0.0.1"

_HARMLESS = ("KNUGI_TIME_ZONE", "KNUGI_ADMIN_PASSWORD")
_made: set[Path] = set()


@contextmanager
def throwaway_installation() -> Iterator[None]:
    """Point this process at a new folder, and away from the operator's database, broker and mail server."""
    for name in [name for name in os.environ if name.startswith("KNUGI_") and name not in _HARMLESS]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="knugi-demo-", ignore_cleanup_errors=True) as folder:
        _made.add(Path(folder).resolve())
        os.environ.update(KNUGI_DATA_DIR=folder, KNUGI_ALLOW_NETWORKS=SHOP_HOST)
        yield


def is_throwaway(folder: Path) -> bool:
    return folder in _made
