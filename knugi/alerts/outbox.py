"""Messages wait in the database until an endpoint has taken them."""

import logging
import time
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils import timezone

from knugi.alerts.content import Section
from knugi.alerts.sender import Sender
from knugi.alerts.undelivered import Undelivered
from knugi.db.clock import Clock
from knugi.db.locking import exclusive
from knugi.messages import Message
from knugi.models import Product
from knugi.models.alerts import Channel, Delivery

logger = logging.getLogger(__name__)

# No message is begun later than this into a round.
_ROUND_SECONDS = 20.0
# Longer than a send and the wait for the write lock after it.
_LEASE_SECONDS = 120.0
_RETRY_MINUTES = (0, 1, 2, 5, 10, 30)
_MAIL = Q(channel=None) | Q(channel__kind=Channel.Kind.EMAIL)


def superuser_addresses() -> list[str]:
    users = User.objects.filter(is_superuser=True, is_active=True).exclude(email="")
    return sorted(set(users.values_list("email", flat=True)))


def post(channel: Channel | None, product: Product | None, sections: list[Section]) -> None:
    """Earlier messages get another try ahead of this one, so that a fix does not arrive before its error."""
    now = timezone.now()
    Delivery.objects.filter(channel=channel, due_at__gt=now).update(due_at=now)
    Delivery.objects.create(channel=channel, product=product, content=sections, due_at=now)


def send_waiting() -> None:
    """Endpoints are served side by side, and each gets one message at a time. The mail server counts as one."""
    due = Delivery.objects.kept().filter(due_at__lte=timezone.now())
    if not (endpoints := set(due.values_list("channel", "channel__kind"))):
        return
    conditions = [_MAIL, *(Q(channel=pk) for pk, kind in endpoints if kind not in (None, Channel.Kind.EMAIL))]
    last_start = time.monotonic() + _ROUND_SECONDS
    sender = Sender()
    lanes: dict[int, QuerySet[Delivery]] = {}

    def start_next(lane: QuerySet[Delivery]) -> None:
        if time.monotonic() < last_start and (delivery := _claim(lane, tried=set(lanes))):
            lanes[delivery.pk] = lane
            sender.start(delivery, delivery.channel or _to_superusers())

    for condition in conditions:
        start_next(Delivery.objects.kept().filter(condition, due_at__isnull=False))
    while sender.in_flight:
        delivery, failure = sender.next_outcome()
        with exclusive():
            _record(delivery, failure)
            if failure:
                _put_off(delivery, lanes[delivery.pk], failure)
        if failure is None or failure.fault != "endpoint":
            start_next(lanes[delivery.pk])


def send_once(channel: Channel, sections: list[Section]) -> Message | None:
    """Send now, with no retry. Returns what went wrong, if anything."""
    with exclusive():
        delivery = Delivery.objects.create(channel=channel, product=channel.product, content=sections, attempts=1)
    sender = Sender()
    sender.start(delivery, channel)
    _, failure = sender.next_outcome()
    with exclusive():
        _record(delivery, failure)
    return failure.reason if failure else None


def _claim(lane: QuerySet[Delivery], tried: set[int]) -> Delivery | None:
    with exclusive():
        clock = Clock().now()
        if lane.filter(leased_until__gt=clock).exists():
            return None
        due = lane.filter(due_at__lte=timezone.now()).exclude(pk__in=tried)
        if delivery := due.select_related("channel", "product").order_by("id").first():
            delivery.attempts, delivery.leased_until = delivery.attempts + 1, clock + _LEASE_SECONDS
            delivery.save(update_fields=["attempts", "leased_until"])
        return delivery


def _to_superusers() -> Channel:
    return Channel(kind=Channel.Kind.EMAIL, target=", ".join(superuser_addresses()))


def _record(delivery: Delivery, failure: Undelivered | None) -> None:
    this = Delivery.objects.filter(pk=delivery.pk)
    if failure:
        this.update(leased_until=0, error=failure.reason.dump())
    else:
        this.update(leased_until=0, error=None, due_at=None, sent_at=timezone.now())


def _put_off(delivery: Delivery, lane: QuerySet[Delivery], failure: Undelivered) -> None:
    minutes = _RETRY_MINUTES[min(delivery.attempts, len(_RETRY_MINUTES)) - 1]
    affected = {"message": Q(pk=delivery.pk), "recipients": Q(channel=delivery.channel_id), "endpoint": Q()}
    lane.filter(affected[failure.fault]).update(due_at=timezone.now() + timedelta(minutes=minutes))
    logger.warning("Alert %s is not sent yet, and will be tried again. %s", delivery.pk, failure.reason)
