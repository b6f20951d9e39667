"""`celery -A knugi worker`. A message is only a wake-up call: the queue and the leases are in the database."""

import multiprocessing
import os

from celery import Celery
from celery.signals import worker_shutting_down
from django.conf import settings
from kombu.exceptions import OperationalError
from redis import RedisError

from knugi.messages import Message

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "knugi.settings")
if not settings.KNUGI_BROKER_URL:
    raise SystemExit("Set KNUGI_BROKER_URL to use Celery.")

_QUEUE = "knugi"

app = Celery("knugi", broker=settings.KNUGI_BROKER_URL)
app.conf.update(
    task_default_queue=_QUEUE,
    task_ignore_result=True,
    task_publish_retry=False,
    # A busy process then reserves no call that an idle one could answer.
    task_acks_late=True,
    worker_prefetch_multiplier=1,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
)

# Shared with the worker's child processes, which are not told of a warm shutdown otherwise.
_shutting_down = multiprocessing.RawValue("b", False)


@worker_shutting_down.connect
def _end_the_shifts(**_: object) -> None:
    _shutting_down.value = True


@app.task(name="knugi.work")
def work() -> None:
    from knugi.workers.shift import work_a_shift

    if work_a_shift(lambda: _shutting_down.value):
        wake_a_worker()


def wake_a_worker() -> Message | None:
    """Returns what is wrong with the broker, if anything, within seconds."""
    impatient = {"socket_timeout": 2, "socket_connect_timeout": 2, "max_retries": 0}
    try:
        with app.connection_for_write(transport_options=impatient) as connection:
            # One waiting call is enough. Letting calls expire instead would depend on the machines' clocks.
            if not connection.default_channel.queue_declare(_QUEUE).message_count:
                work.apply_async(connection=connection)
    except (OperationalError, RedisError) as error:
        return Message("The broker is down, so Knugi is crawling without Celery: %(error)s", error=str(error))
    return None
