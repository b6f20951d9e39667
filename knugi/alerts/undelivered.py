"""Messages that did not arrive: showing them, and sending them again."""

from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from knugi.alerts.content import Section
from knugi.alerts.outbox import send_waiting
from knugi.db.locking import exclusive
from knugi.messages import Message, Refusal
from knugi.models import Product
from knugi.models.alerts import Channel, Delivery, Fate


class FailingChannel(NamedTuple):
    """`channel` is None for the superusers' mail. `latest` is the last of the `messages` that reached nobody."""

    channel: Channel | None
    messages: int
    products: list[str]
    latest: Delivery
    may_send: bool


def failing_channels(user: Any, products: QuerySet[Product] | None = None) -> list[FailingChannel]:
    """For the dashboard, since a channel that fails cannot tell of that itself. `products` narrows it to theirs."""
    if not user.has_perm("knugi.view_channel"):
        return []
    failed = Delivery.objects.visible_to(user).failed().select_related("channel", "product").defer("content")
    if products is not None:
        failed = failed.filter(product__in=products)
    by_channel: dict[Channel | None, list[Delivery]] = {}
    for delivery in failed.order_by("id"):
        if not (delivery.has_reached_some or delivery.is_unconfirmed):
            by_channel.setdefault(delivery.channel, []).append(delivery)
    return [
        FailingChannel(
            channel,
            len(deliveries),
            sorted({each.product.name for each in deliveries if each.product}),
            deliveries[-1],
            may_send_again(user, channel),
        )
        for channel, deliveries in by_channel.items()
    ]


def may_send_again(user: Any, channel: Channel | None) -> bool:
    """For a channel whose messages the user can see. One that serves all products is for superusers."""
    return user.is_superuser or bool(channel and channel.product_id and user.has_perm("knugi.change_channel"))


def send_again(channel: Channel | None) -> int:
    """Send the channel's failed messages to those who lack them. None stands for the superusers' mail.

    Returns how many have now arrived, and raises a `Refusal` with the cause when one has not.
    """
    deliveries = Delivery.objects.kept().filter(channel=channel)
    with exclusive():
        for delivery in deliveries.failed().order_by("id"):
            if delivery.can_be_sent_again:
                _requeue(delivery, deliveries)
        waiting = deliveries.exclude(due_at=None)
        waiting.update(due_at=timezone.now())
        ids = list(waiting.values_list("pk", flat=True))
    again = deliveries.filter(pk__in=ids)
    send_waiting(again)
    if failed := again.filter(sent_at=None).order_by("id").first():
        cause = Message.load(failed.error) if failed.error else Message("It waits for its turn.")
        raise Refusal("A message has still not been delivered. %(cause)s", cause=cause)
    return len(ids)


def _requeue(delivery: Delivery, of_channel: QuerySet[Delivery]) -> None:
    """A cause of which the channel has had later word is left out, so that the last word on it stays the true one."""
    later = of_channel.filter(product=delivery.product_id, pk__gt=delivery.pk, sent_at__isnull=False, digest_until=None)
    sections = [section for content in later.values_list("content", flat=True) for section in content]
    told = {(item["code"], item["key"]) for section in sections for item in section["items"]}
    delivery.content = [rest for section in delivery.content if (rest := _without(section, told))["causes"]]
    if not delivery.content:
        delivery.delete()
        return
    delivery.fates = {name: fate for name, fate in delivery.fates.items() if fate[0] != Fate.REFUSED}
    delivery.due_at = timezone.now()
    delivery.save(update_fields=["content", "fates", "due_at"])


def _without(section: Section, causes: set[tuple[str, str]]) -> Section:
    rest = section.copy()
    rest["items"] = []
    for item in section["items"]:
        if (item["code"], item["key"]) in causes:
            rest["causes"] -= 1
            rest["count"] -= item["count"]
            rest["open"] = rest.get("open", 0) - item.get("open", 0)
        else:
            rest["items"].append(item)
    return rest
