"""Messages wait in the database until each of their recipients has taken or refused them."""

import logging
import time
from collections import defaultdict
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils import timezone

from knugi.alerts.content import Section
from knugi.alerts.outcome import Outcomes, Unreachable
from knugi.alerts.sender import Sender
from knugi.db.clock import Clock
from knugi.db.locking import exclusive
from knugi.messages import Message
from knugi.models import Product
from knugi.models.alerts import Channel, Delivery, Fate

logger = logging.getLogger(__name__)

# No message is begun later than this into a round.
_ROUND_SECONDS = 20.0
# Longer than a send and the wait for the write lock after it.
_LEASE_SECONDS = 180.0
_RETRY_MINUTES = (0, 1, 2, 5, 10, 30)
_MAIL = Q(channel=None) | Q(channel__kind=Channel.Kind.EMAIL)


def superuser_addresses() -> list[str]:
    users = User.objects.filter(is_superuser=True, is_active=True).exclude(email="")
    return sorted(set(users.values_list("email", flat=True)))


def post(channel: Channel | None, product: Product | None, sections: list[Section]) -> None:
    """The product's earlier messages get another try at once, since this one will not go before them."""
    now = timezone.now()
    Delivery.objects.filter(channel=channel, product=product, due_at__gt=now).update(due_at=now)
    Delivery.objects.create(channel=channel, product=product, content=sections, due_at=now)


def send_waiting() -> None:
    """Endpoints are served side by side, and each gets one message at a time. The mail server counts as one."""
    due = Delivery.objects.kept().filter(due_at__lte=timezone.now())
    if not (endpoints := set(due.values_list("channel", "channel__kind"))):
        return
    conditions = [_MAIL, *(Q(channel=pk) for pk, kind in endpoints if kind not in (None, Channel.Kind.EMAIL))]
    superusers = Channel(kind=Channel.Kind.EMAIL, target=", ".join(superuser_addresses()))
    last_start = time.monotonic() + _ROUND_SECONDS
    sender = Sender()
    backlogs: dict[int, QuerySet[Delivery]] = {}

    def start_next(backlog: QuerySet[Delivery]) -> None:
        if time.monotonic() < last_start and (choice := _choose(backlog, superusers, tried=set(backlogs))):
            chosen, recipients = choice
            if delivery := _claim(backlog, chosen):
                backlogs[delivery.pk] = backlog
                sender.start(delivery, delivery.channel or superusers, recipients)

    for condition in conditions:
        start_next(Delivery.objects.kept().filter(condition, due_at__isnull=False))
    while sender.in_flight:
        delivery, outcome = sender.next_outcome()
        backlog = backlogs[delivery.pk]
        with exclusive():
            _record(delivery, delivery.channel or superusers, outcome)
            if isinstance(outcome, Unreachable):
                _put_off(backlog, delivery, outcome.wait)
            elif any(each.fate == Fate.WAITING for each in outcome.values()):
                _put_off(backlog.filter(pk=delivery.pk), delivery)
        if delivery.error:
            logger.warning("Alert %s was not delivered. %s", delivery.pk, Message.load(delivery.error))
        if not isinstance(outcome, Unreachable):
            start_next(backlog)


def send_once(channel: Channel, sections: list[Section]) -> Message | None:
    """Send now, with no retry. Returns what went wrong, if anything."""
    with exclusive():
        delivery = Delivery.objects.create(channel=channel, product=channel.product, content=sections, attempts=1)
    sender = Sender()
    sender.start(delivery, channel, channel.recipients)
    _, outcome = sender.next_outcome()
    with exclusive():
        _record(delivery, channel, outcome)
    return delivery.error and Message.load(delivery.error)


def _choose(backlog: QuerySet[Delivery], superusers: Channel, tried: set[int]) -> tuple[Delivery, list[str]] | None:
    """The next message, and those to whom it can go.

    Each recipient gets a product's messages in order, so that a fix never comes before its error. Between products
    the least tried goes first, so that a message on which the endpoint keeps failing holds up no other product.
    """
    now, ready = timezone.now(), []
    behind: defaultdict[tuple[int | None, int | None], set[str]] = defaultdict(set)
    unpaused = backlog.exclude(channel__paused_until__gt=now)
    for delivery in unpaused.select_related("channel").defer("content").order_by("id"):
        waiting = delivery.awaited_by(delivery.channel or superusers)
        earlier = behind[delivery.channel_id, delivery.product_id]
        free = [recipient for recipient in waiting if recipient not in earlier]
        if (free or not waiting) and delivery.due_at and delivery.due_at <= now and delivery.pk not in tried:
            ready.append((delivery, free))
        earlier.update(waiting)
    return min(ready, key=lambda each: each[0].attempts, default=None)


def _claim(backlog: QuerySet[Delivery], chosen: Delivery) -> Delivery | None:
    """None when another process is serving the endpoint, or has tried this message since it was chosen."""
    with exclusive():
        clock = Clock().now()
        if backlog.filter(leased_until__gt=clock).exists():
            return None
        unchanged = backlog.filter(pk=chosen.pk, attempts=chosen.attempts, leased_until=chosen.leased_until)
        if delivery := unchanged.select_related("channel", "product").first():
            delivery.attempts, delivery.leased_until = delivery.attempts + 1, clock + _LEASE_SECONDS
            delivery.save(update_fields=["attempts", "leased_until"])
        return delivery


def _record(delivery: Delivery, channel: Channel, outcome: Outcomes | Unreachable) -> None:
    this = Delivery.objects.filter(pk=delivery.pk)
    if isinstance(outcome, Unreachable):
        delivery.error = outcome.reason.dump()
    else:
        delivery.fates |= {name: [fate, reason and reason.dump()] for name, (fate, reason) in outcome.items()}
        delivery.error = _first_trouble(delivery)
        if not delivery.awaited_by(channel):
            this.update(due_at=None, sent_at=None if delivery.error else timezone.now())
    this.update(leased_until=0, error=delivery.error, fates=delivery.fates)


def _first_trouble(delivery: Delivery) -> list | None:
    for recipient, (_, reason) in sorted(delivery.fates.items()):
        if reason and recipient:
            return Message("%(address)s: %(reason)s", address=recipient, reason=Message.load(reason)).dump()
        if reason:
            return reason
    return None


def _put_off(affected: QuerySet[Delivery], failed: Delivery, wait: float | None = None) -> None:
    now = timezone.now()
    due = now + timedelta(minutes=_RETRY_MINUTES[min(failed.attempts, len(_RETRY_MINUTES)) - 1])
    if wait and failed.channel:
        until = now + timedelta(seconds=wait)
        Channel.objects.filter(target=failed.channel.target).update(paused_until=until)
        due = max(due, until)
    affected.update(due_at=due)
