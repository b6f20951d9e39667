"""The entry point of `celery -A knugi worker`."""

import multiprocessing
import os

from celery.signals import worker_shutting_down
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "knugi.settings")
if not settings.KNUGI_BROKER_URL:
    raise SystemExit("Set KNUGI_BROKER_URL to use Celery.")

from knugi.workers.broker import TASK_NAME, app, wake_a_worker

# Shared with the worker's child processes, which are not told of a warm shutdown otherwise.
_shutting_down = multiprocessing.RawValue("b", False)


@worker_shutting_down.connect
def _stop_working(**_: object) -> None:
    _shutting_down.value = True


@app.task(name=TASK_NAME)
def work() -> None:
    from knugi.workers.celery_worker import serve_the_queue

    if serve_the_queue(lambda: _shutting_down.value):
        wake_a_worker()
