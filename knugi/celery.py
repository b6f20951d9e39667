"""The entry point of `celery -A knugi worker`."""

import os
from pathlib import Path
from uuid import uuid4

from celery.signals import worker_init, worker_shutdown, worker_shutting_down
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "knugi.settings")
if not settings.KNUGI_BROKER_URL:
    raise SystemExit("Set KNUGI_BROKER_URL to use Celery.")

from knugi.workers.broker import TASK_NAME, app, wake_a_worker

# The worker's child processes are not told of a warm shutdown, so a file tells them. Its name is in the environment,
# which they inherit whether they are forked or spawned.
_STOP_FILE = "WORKER_STOP_FILE"


def _stop_file() -> Path:
    return settings.DATA_DIR / os.environ[_STOP_FILE]


@worker_init.connect
def _name_stop_file(**_: object) -> None:
    os.environ[_STOP_FILE] = f"celery-{uuid4().hex}.stop"


@worker_shutting_down.connect
def _stop_working(**_: object) -> None:
    _stop_file().touch()


@worker_shutdown.connect
def _remove_stop_file(**_: object) -> None:
    _stop_file().unlink(missing_ok=True)


@app.task(name=TASK_NAME)
def work() -> None:
    from knugi.workers.celery_worker import serve_the_queue

    if serve_the_queue(_stop_file().exists):
        wake_a_worker()
