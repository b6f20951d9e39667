"""Celery's app, and waking a worker. A message is only a wake-up call: the queue and the leases are in the database."""

from celery import Celery
from django.conf import settings
from kombu.exceptions import OperationalError
from redis import RedisError

from knugi.messages import Message

TASK_NAME = "knugi.work"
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


def wake_a_worker() -> Message | None:
    """Returns what is wrong with the broker, if anything, within seconds."""
    impatient = {"socket_timeout": 2, "socket_connect_timeout": 2, "max_retries": 0}
    try:
        with app.connection_for_write(transport_options=impatient) as connection:
            # One waiting call is enough. Letting calls expire instead would depend on the machines' clocks.
            if not connection.default_channel.queue_declare(_QUEUE).message_count:
                app.send_task(TASK_NAME, connection=connection, ignore_result=True)
    except (OperationalError, RedisError) as error:
        return Message("The broker is down, so Knugi is crawling without Celery: %(error)s", error=str(error))
    return None
