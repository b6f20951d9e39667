"""One round of alerts, which any number of processes may make at once."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from knugi.alerts.news import News
from knugi.alerts.outbox import post, send_waiting, superuser_addresses
from knugi.models import Change, Finding, Notice, Product, exclusive
from knugi.models.alerts import AlertedCause, Channel, Delivery
from knugi.models.findings import UNALERTED_DEPARTURES, UNALERTED_ERRORS, UNALERTED_FIXES

# The dashboard shows the notice of a missed run day until the next, and one 31st may be 61 days from another.
NOTICE_LIFE = timedelta(days=62)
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
    with exclusive():
        product = Product.objects.kept().select_related("schedule").filter(pk=product_id or 0).first()
        if product_id and not product:
            return
        channels = list(Channel.objects.listening_to(product))
        if not channels and (product or not _superusers_get_mail()):
            return
        since = min((channel.created_at for channel in channels), default=now - _NEWS_FOR_SUPERUSERS)
        today = product.schedule.today(now) if product else timezone.localdate(now)
        if sections := News(product, since, today).take():
            # A product and the installation may name the same destination.
            for channel in {channel.target: channel for channel in channels}.values() or [None]:
                post(channel, product, sections)


def _superusers_get_mail() -> bool:
    return bool(settings.KNUGI_MAIL_SERVER and superuser_addresses())


def _tidy(now: datetime) -> None:
    for old in (
        Notice.objects.filter(created_at__lt=now - NOTICE_LIFE),
        Delivery.objects.filter(due_at=None, created_at__lt=now - DELIVERY_LIFE),
        AlertedCause.objects.filter(day__lt=now.date() - timedelta(days=2)),
    ):
        if old.exists():
            with exclusive():
                old.delete()
