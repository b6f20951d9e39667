"""Keeping one product's fault from stopping what is done for the others."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import DatabaseError, InterfaceError, OperationalError, ProgrammingError, connection
from django.utils import timezone

from knugi.db.locking import exclusive
from knugi.messages import Message, Refusal
from knugi.models import Notice, Product, Run
from knugi.tasks.ending import cancel, unexpected
from knugi.tasks.heartbeat import LeaseLost
from knugi.tasks.work import Stopped

logger = logging.getLogger(__name__)

_NOTICE_GAP = timedelta(days=1)
_SQLITE_OUT_OF_ORDER = tuple(f"SQLITE_{name}" for name in ("BUSY", "FULL", "IOERR", "CORRUPT", "READONLY", "CANTOPEN"))
# A full disk, and a server that only reads.
_POSTGRESQL_OUT_OF_ORDER = ("53100", "25006")


@contextmanager
def contained(product: Product | None, step: Message) -> Iterator[None]:
    """Wrap one product's part of a step that is done for all. A fault in it is logged and told, and not raised.

    `step` names the work, as in `Message("Counting the day’s totals")`. None stands for the whole installation.
    Enter this outside any transaction, so that what the step left half done is rolled back first.
    """
    try:
        yield
    except Exception as error:
        if stops_all_work(error):
            raise
        _tell(product, step, error)


@contextmanager
def cancelling_on_fault(run_id: int) -> Iterator[None]:
    """The same for a run's part of the crawl. The fault would come again in each round, so the run is cancelled."""
    try:
        yield
    except Exception as error:
        if stops_all_work(error):
            raise
        if run := Run.objects.live().filter(pk=run_id).first():
            cancel(run, _tell(run.product, Message("The crawl"), error))


def _tell(product: Product | None, step: Message, error: Exception) -> Message:
    reason = error.message if isinstance(error, Refusal) else unexpected(error)
    words = fault = Message("%(step)s failed. %(reason)s", step=step, reason=reason)
    if product:
        words = Message("%(product)s: %(fault)s", product=product.name, fault=fault)
    _give_notice(product, f"fault:{step.template}", words)
    logger.error("%s", words, exc_info=error)
    return fault


def _give_notice(product: Product | None, cause: str, words: Message) -> None:
    """Once a day, however often the step is tried."""
    lately = Notice.objects.filter(product=product, cause=cause, created_at__gt=timezone.now() - _NOTICE_GAP)
    with exclusive():
        if not lately.exists() and (product is None or Product.objects.kept().filter(pk=product.pk).exists()):
            Notice.objects.create(product=product, cause=cause, message=words.dump())


def stops_all_work(error: Exception) -> bool:
    """Whether the worker or the database is at fault, and not the work at hand, as with a statement that is too big."""
    if not isinstance(error, DatabaseError):
        return isinstance(error, LeaseLost | Stopped | InterfaceError)
    return (
        names_missing_table_or_column(error)
        or getattr(error.__cause__, "sqlite_errorname", "").startswith(_SQLITE_OUT_OF_ORDER)
        or getattr(error.__cause__, "sqlstate", None) in _POSTGRESQL_OUT_OF_ORDER
        or connection.connection is None
        or not connection.is_usable()
    )


def names_missing_table_or_column(error: Exception) -> bool:
    if isinstance(error, ProgrammingError):  # PostgreSQL
        return getattr(error.__cause__, "sqlstate", None) in ("42P01", "42703")
    return isinstance(error, OperationalError) and str(error).startswith("no such")
