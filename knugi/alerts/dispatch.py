"""One round of alerts, which any number of processes may make at once."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Max, Min, Q, QuerySet
from django.utils import timezone

from knugi.alerts import errors, moves, notices
from knugi.alerts.outbox import post, send_waiting, superuser_addresses
from knugi.alerts.progress import is_spot_checking
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.messages import Message
from knugi.models import Notice, Product, SystemStatus
from knugi.models.alerts import Channel, Delivery, ToldCause
from knugi.models.notices import LONGEST_BETWEEN_RUN_DAYS
from knugi.tasks.faults import contained

DELIVERY_LIFE = timedelta(days=30)
# Superusers have no channel whose age would tell news from history.
_NEWS_FOR_SUPERUSERS = timedelta(days=3)

Guard = Callable[[Product | None, Message], AbstractContextManager[None]]


def send_alerts(*, may_wait: bool = False) -> None:
    """Move the news into the outbox, and send what waits there. `may_wait` says that another round is sure to follow.

    A step that fails stops no other. It is told as a notice, and noted for `doctor`, since that notice may fail too.
    """
    now = timezone.now()
    failures: list[str] = []

    @contextmanager
    def step(product: Product | None, name: Message) -> Iterator[None]:
        with contained(product, name):
            try:
                yield
            except Exception as error:
                failures.append(f"{product or 'the installation'}: {str(name).lower()} ({type(error).__name__})")
                raise

    with step(None, Message("Looking for news")):
        for product in _subjects_with_news(now):
            with step(product, Message("Looking for news")):
                _gather(product, now, step)
    with step(None, Message("Clearing old messages")):
        _tidy(now)
    with step(None, Message("Sending alerts")):
        send_waiting(may_wait=may_wait)
    if failures != SystemStatus.load().alert_failures:
        with exclusive():
            SystemStatus.note(alert_failures=failures)


def _subjects_with_news(now: datetime) -> list[Product | None]:
    """The products that may have some and have a listener. None stands for the installation."""
    heard = set(Channel.objects.kept().values_list("product", flat=True))
    if not heard and not settings.KNUGI_MAIL_SERVER:
        return []
    ids: set[int | None] = set()
    for rows in [*notices.rows_with_news(), *([*errors.rows_with_news(), moves.untold_moves(now)] if heard else [])]:
        ids.update(rows.values_list("product", flat=True).distinct())
    wanted = filter(None, ids if None in heard else ids & heard)
    products = Product.objects.kept().filter(pk__in=wanted).select_related("schedule").order_by("pk")
    return [*products, None] if None in ids else [*products]


def _gather(product: Product | None, now: datetime, step: Guard) -> None:
    """The news is read without the write lock, and dropped if another process has told some meanwhile."""
    listening = Channel.objects.listening_to(product)
    since = listening.aggregate(at=Min("created_at"))["at"]
    if not since and (product or not _superusers_get_mail()):
        return
    records = ToldCause.objects.filter(product=product)
    last_record = records.aggregate(Max("pk"))
    news: list[errors.ErrorNews | moves.MoveNews | notices.NoticeNews] = []
    if product and not is_spot_checking(product, now):
        with step(product, Message("Looking for new errors")):
            news.append(errors.ErrorNews(product, now))
    if product and since:
        with step(product, Message("Looking for news")):
            news.append(moves.MoveNews(product, since, now))
    with step(product, Message("Looking for news")):
        news.append(notices.NoticeNews(product, since or now - _NEWS_FOR_SUPERUSERS, now))
    if not any(news):
        return
    with exclusive():
        # A product and the installation may name the same destination.
        channels = {channel.target: channel for channel in listening}.values()
        if (since and not channels) or records.aggregate(Max("pk")) != last_record:
            return
        for each in filter(None, news):
            _replace(each.told)
            each.mark()
        if sections := [section for each in news for section in each.sections]:
            for channel in channels or [None]:
                post(channel, product, sections)


def _replace(records: list[ToldCause]) -> None:
    """Each gets a new id, by which other processes see that something was told."""
    for ids in batched(record.pk for record in records if record.pk):
        ToldCause.objects.filter(pk__in=ids).delete()
    for record in records:
        record.pk = None
    ToldCause.objects.bulk_create(records)


def _superusers_get_mail() -> bool:
    return bool(settings.KNUGI_MAIL_SERVER and superuser_addresses())


def _tidy(now: datetime) -> None:
    long_ago = now - LONGEST_BETWEEN_RUN_DAYS
    expired: list[QuerySet] = [
        # The dashboard shows the notice of a missed run day until the next.
        Notice.objects.filter(created_at__lt=long_ago),
        Delivery.objects.filter(due_at=None, created_at__lt=now - DELIVERY_LIFE),
        ToldCause.objects.filter(Q(open=0) | Q(is_notice=True), told_at__lt=long_ago),
    ]
    for old in expired:
        if old.exists():
            with exclusive():
                old.delete()
