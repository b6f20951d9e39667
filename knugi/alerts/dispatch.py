"""One round of alerts, which any number of processes may make at once."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Min, QuerySet
from django.utils import timezone

from knugi.alerts.news import News
from knugi.alerts.outbox import post, send_waiting, superuser_addresses
from knugi.db.locking import exclusive
from knugi.models import Change, Finding, Notice, Product
from knugi.models.alerts import AlertedCause, Channel, Delivery
from knugi.models.findings import UNALERTED_DEPARTURES, UNALERTED_ERRORS, UNALERTED_FIXES
from knugi.models.notices import LONGEST_BETWEEN_RUN_DAYS

DELIVERY_LIFE = timedelta(days=30)
# Superusers have no channel whose age would tell news from history.
_NEWS_FOR_SUPERUSERS = timedelta(days=3)


def send_alerts() -> None:
    """Move the news into the outbox, and send what waits there. Only a database error escapes."""
    now = timezone.now()
    for product_id in _subjects_with_news():
        _gather(product_id, now)
    _tidy(now)
    send_waiting()


def _subjects_with_news() -> set[int | None]:
    """The ids of the products that may have some and have a listener. None stands for the installation."""
    heard = set(Channel.objects.kept().values_list("product", flat=True))
    if not heard and not settings.KNUGI_MAIL_SERVER:
        return set()
    sources: list[QuerySet] = [Notice.objects.filter(alerted=False)]
    if heard:
        sources += [Finding.objects.filter(UNALERTED_ERRORS), Finding.objects.filter(UNALERTED_FIXES)]
        sources += [Change.objects.filter(UNALERTED_DEPARTURES)]
    subjects: set[int | None] = set()
    for rows in sources:
        subjects.update(rows.values_list("product", flat=True).distinct())
    return subjects if None in heard else subjects & {*heard, None}


def _gather(product_id: int | None, now: datetime) -> None:
    product = Product.objects.kept().select_related("schedule").filter(pk=product_id or 0).first()
    if product_id and not product:
        return
    listening = Channel.objects.listening_to(product)
    since = listening.aggregate(at=Min("created_at"))["at"]
    if not since and (product or not _superusers_get_mail()):
        return
    today = product.schedule.today(now) if product else timezone.localdate(now)
    news = News(product, since or now - _NEWS_FOR_SUPERUSERS, today)
    if not news.is_waiting():
        return
    with exclusive():
        # A product and the installation may name the same destination.
        channels = {channel.target: channel for channel in listening}.values()
        if (channels or not since) and (sections := news.take()):  # unless the last channel has just been removed
            for channel in channels or [None]:
                post(channel, product, sections)


def _superusers_get_mail() -> bool:
    return bool(settings.KNUGI_MAIL_SERVER and superuser_addresses())


def _tidy(now: datetime) -> None:
    for old in (
        # The dashboard shows the notice of a missed run day until the next.
        Notice.objects.filter(created_at__lt=now - LONGEST_BETWEEN_RUN_DAYS),
        Delivery.objects.filter(due_at=None, created_at__lt=now - DELIVERY_LIFE),
        AlertedCause.objects.filter(day__lt=now.date() - timedelta(days=2)),
    ):
        if old.exists():
            with exclusive():
                old.delete()
