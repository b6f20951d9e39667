"""Messages wait in the database until each of their recipients has taken or refused them."""

import logging
import time
from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils import timezone, translation

from knugi.alerts.content import Section
from knugi.alerts.sender import Outcomes, Outgoing, Sender, Unreachable, own_fault
from knugi.alerts.wording import in_words
from knugi.db.clock import Clock
from knugi.db.locking import exclusive
from knugi.messages import Message
from knugi.models import Product, Run
from knugi.models.alerts import Channel, Delivery, Fate
from knugi.tasks.faults import contained

logger = logging.getLogger(__name__)

# No message is begun later than this into a round.
_ROUND_SECONDS = 45.0
# Longer than a send and the wait for the write lock after it.
_LEASE_SECONDS = 180.0
_RETRY_MINUTES = (0, 1, 2, 5, 10, 30)
# Slack and Google Chat take one message a second.
_CHAT_PAUSE_SECONDS = 1.1
# A chat that asks for a wait no longer than this is tried again in the same round, so many times in all.
_SHORT_WAIT_SECONDS, _QUICK_TRIES = 10.0, 4
# How long a message waits for the news of other products that are being crawled, and how many go as one.
_GATHERING = timedelta(minutes=2)
_MOST_TOGETHER = 100
_MAIL = Q(channel=None) | Q(channel__kind=Channel.Kind.EMAIL)


def superuser_addresses() -> list[str]:
    users = User.objects.filter(is_superuser=True, is_active=True).exclude(email="")
    return sorted(set(users.values_list("email", flat=True)))


def post(
    channel: Channel | None, product: Product | None, sections: list[Section], *, digest_until: datetime | None = None
) -> None:
    """The product's earlier messages get another try at once, since this one will not go before them."""
    now = timezone.now()
    Delivery.objects.filter(channel=channel, product=product, due_at__gt=now).update(due_at=now)
    Delivery.objects.create(channel=channel, product=product, content=sections, due_at=now, digest_until=digest_until)


def send_waiting(deliveries: QuerySet[Delivery] | None = None, *, may_wait: bool = False) -> None:
    """Serve the endpoints for which any of `deliveries` is due. With `may_wait`, another round is sure to follow."""
    due = (Delivery.objects.kept() if deliveries is None else deliveries).filter(due_at__lte=timezone.now())
    targets = set(due.values_list("channel__kind", "channel__target"))
    endpoints = {_MAIL if kind in (None, Channel.Kind.EMAIL) else Q(channel__target=url) for kind, url in targets}
    if endpoints:
        _Round(may_wait).serve([Delivery.objects.kept().filter(each, due_at__isnull=False) for each in endpoints])


def send_once(channel: Channel, sections: list[Section]) -> Message | None:
    """Send now, with no retry. Returns what went wrong, if anything."""
    with exclusive():
        delivery = Delivery.objects.create(channel=channel, product=channel.product, content=sections, attempts=1)
    if message := _worded(channel, channel.recipients, [delivery]):
        sender = _sender()
        sender.start(message)
        _, outcome = sender.next_outcome()
        with exclusive():
            _record(delivery, channel, outcome)
    return delivery.error and Message.load(delivery.error)


def _sender() -> Sender:
    from knugi.alerts.transports import transmit  # mail and templates are slow to load

    return Sender(transmit)


class _Choice(NamedTuple):
    """Deliveries that go as one message, and those to whom it can go."""

    channel: Channel
    recipients: list[str]
    deliveries: list[Delivery]


class _Round:
    """Endpoints are served side by side, and each gets one message at a time. The mail server counts as one."""

    def __init__(self, may_wait: bool) -> None:
        self._may_wait = may_wait
        self._superusers = Channel(kind=Channel.Kind.EMAIL, target=", ".join(superuser_addresses()))
        self._last_start = time.monotonic() + _ROUND_SECONDS
        self._sender = _sender()
        self._backlogs: dict[Outgoing, QuerySet[Delivery]] = {}
        self._tried: set[Delivery] = set()

    def serve(self, backlogs: list[QuerySet[Delivery]]) -> None:
        """Each backlog is what waits for one endpoint."""
        for backlog in backlogs:
            with contained(None, Message("Sending alerts")):
                self._start_next(backlog, 0)
        while self._sender.in_flight:
            message, outcome = self._sender.next_outcome()
            with contained(None, Message("Sending alerts")):
                self._finish(message, outcome)

    def _start_next(self, backlog: QuerySet[Delivery], pause: float) -> None:
        while time.monotonic() < self._last_start and (choice := self._choose(backlog)):
            if not (claimed := _claim(backlog, choice.deliveries)):
                return
            self._tried.update(claimed)
            if message := _worded(choice.channel, choice.recipients, claimed):
                self._backlogs[message] = backlog
                self._sender.start(message, pause)
                return

    def _finish(self, message: Outgoing, outcome: Outcomes | Unreachable) -> None:
        backlog, first = self._backlogs.pop(message), message.deliveries[0]
        pause = _pause_after(message, outcome)
        with exclusive():
            for delivery in message.deliveries:
                _record(delivery, message.channel, outcome)
            if not isinstance(outcome, Unreachable):
                if any(each.fate == Fate.WAITING for each in outcome.values()):
                    _put_off(backlog.filter(pk__in=[each.pk for each in message.deliveries]), first)
            elif pause is None:
                _put_off(backlog, first, outcome.wait)
            else:
                self._tried.difference_update(message.deliveries)
        if first.error:
            logger.warning("Alert %s was not delivered. %s", first.pk, Message.load(first.error))
        if pause is not None:
            self._start_next(backlog, pause)

    def _choose(self, backlog: QuerySet[Delivery]) -> _Choice | None:
        """The next message. What several products have for the same readers goes as one.

        Each recipient gets a product's messages in order, so that a fix never comes before its error. Between products
        the least tried goes first, so that a message on which the endpoint keeps failing holds up no other product.
        The parts of a digest wait for nothing, so that they stay one message.
        """
        now = timezone.now()
        ready: dict[object, _Choice] = {}
        behind: defaultdict[tuple[int | None, int | None], set[str]] = defaultdict(set)
        unpaused = backlog.exclude(channel__paused_until__gt=now)
        for delivery in unpaused.select_related("channel").defer("content").order_by("id"):
            channel = delivery.channel or self._superusers
            waiting = delivery.awaited_by(channel)
            earlier = behind[delivery.channel_id, delivery.product_id]
            free = [recipient for recipient in waiting if delivery.digest_until or recipient not in earlier]
            if (free or not waiting) and delivery.due_at and delivery.due_at <= now and delivery not in self._tried:
                is_part = delivery.digest_until or _may_be_joined(delivery)
                group = (channel.readers, delivery.digest_until, *free) if is_part else delivery
                ready.setdefault(group, _Choice(channel, free, [])).deliveries.append(delivery)
            earlier.update(waiting)
        choices = sorted(ready.values(), key=lambda each: each.deliveries[0].attempts)
        return next((each for each in choices if not (self._may_wait and _awaits_others(each))), None)


def _may_be_joined(delivery: Delivery) -> bool:
    return bool(delivery.product_id and delivery.channel and delivery.channel.is_read_by_people)


def _awaits_others(choice: _Choice) -> bool:
    """Sites that fail together are seen to fail some moments apart."""
    first = choice.deliveries[0]
    if first.digest_until or not _may_be_joined(first):
        return False
    if first.attempts or timezone.now() - first.created_at >= _GATHERING:
        return False
    heard = set(Channel.objects.filter(target=choice.channel.target).values_list("product", flat=True))
    runs = Run.objects.live().exclude(product__in=[each.product_id for each in choice.deliveries])
    return (runs if None in heard else runs.filter(product__in=heard)).exists()


def _claim(backlog: QuerySet[Delivery], chosen: list[Delivery]) -> list[Delivery]:
    """Leaves out what was tried since it was chosen, and everything while another process serves the endpoint."""
    attempts = {each.pk: each.attempts for each in (chosen if chosen[0].digest_until else chosen[:_MOST_TOGETHER])}
    with exclusive():
        clock = Clock().now()
        if backlog.filter(leased_until__gt=clock).exists():
            return []
        stored = backlog.filter(pk__in=attempts).select_related("channel", "product").order_by("id")
        claimed = [each for each in stored if each.attempts == attempts[each.pk]]
        for delivery in claimed:
            delivery.attempts, delivery.leased_until = delivery.attempts + 1, clock + _LEASE_SECONDS
            delivery.save(update_fields=["attempts", "leased_until"])
        return claimed


def _worded(channel: Channel, recipients: list[str], deliveries: list[Delivery]) -> Outgoing | None:
    """A delivery that cannot be put into words fails alone. None when none is left."""
    message = Outgoing(channel, recipients, [], [])
    for delivery in deliveries:
        try:
            with translation.override(channel.language):
                message.alerts.append(in_words(delivery))
            message.deliveries.append(delivery)
        except Exception as error:
            logger.exception("Alert %s could not be put into words.", delivery.pk)
            with exclusive():
                _record(delivery, channel, own_fault(error, recipients))
    return message if message.deliveries else None


def _pause_after(message: Outgoing, outcome: Outcomes | Unreachable) -> float | None:
    """The seconds before the endpoint gets its next message, or None when that must wait for a later round."""
    is_chat = message.channel.service not in (Channel.Kind.EMAIL, Channel.Kind.WEBHOOK)
    if not isinstance(outcome, Unreachable):
        return _CHAT_PAUSE_SECONDS if is_chat else 0
    attempts = message.deliveries[0].attempts
    if not (is_chat and outcome.rate_limited and attempts < _QUICK_TRIES):
        return None
    pause = max(outcome.wait or 0, _CHAT_PAUSE_SECONDS * attempts)
    return pause if pause <= _SHORT_WAIT_SECONDS else None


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
