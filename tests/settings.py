"""Knugi's own settings on a scratch data folder. KNUGI_TEST_DATABASE_URL picks PostgreSQL instead of SQLite."""

import atexit
import os
import shutil
import tempfile

_folder = tempfile.mkdtemp(prefix="knugi-tests-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)

for _name in [
    name for name in os.environ if name.startswith(("KNUGI_", "AWS_")) and not name.startswith("KNUGI_TEST_")
]:
    del os.environ[_name]
os.environ |= {
    "KNUGI_DATA_DIR": _folder,
    "KNUGI_DATABASE_URL": os.environ.get("KNUGI_TEST_DATABASE_URL", ""),
    "KNUGI_OUTAGE_SECONDS": "0",
    "KNUGI_TIME_ZONE": "Asia/Tokyo",
    "KNUGI_ALLOW_NETWORKS": "127.0.0.0/8",
}

from knugi.settings import *  # noqa: E402, F403
from knugi.settings import DATABASES  # noqa: E402

# A file, not memory: threads must meet real locks. The name is the run's own, so that runs can overlap.
_on_sqlite = DATABASES["default"]["ENGINE"].endswith("sqlite3")
DATABASES["default"]["TEST"] = {"NAME": f"{_folder}/test.sqlite3" if _on_sqlite else f"knugi_test_{os.getpid()}"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
