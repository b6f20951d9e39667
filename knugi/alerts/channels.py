"""Adding, changing, testing and removing channels. Without a product or a client, a channel is installation-wide."""

from django.conf import settings

from knugi.alerts.content import Item, Section
from knugi.alerts.errors import pass_over_errors
from knugi.alerts.outbox import send_once
from knugi.db.locking import exclusive
from knugi.history import Values, record, values_of
from knugi.messages import Message, Refusal
from knugi.models import Product
from knugi.models.alerts import Channel
from knugi.net.chat_addresses import service_at


def add_channel(
    product: Product | str | int | None,
    kind: str,
    target: str,
    language: str = "en",
    *,
    client: str = "",
    name: str = "",
    token: str = "",
    digest: bool | None = None,
) -> Channel:
    """It hears of what happens from now on. A bad value raises ValidationError.

    With a `client`, it covers that client's products in place of `product`.
    Unless `digest` says otherwise, mail and chats get the weekly digest, and a JSON webhook does not.
    """
    service = service_at(target)
    if service and (kind, service) != (Channel.Kind.WEBHOOK, Channel.Kind.TEAMS):  # which gets the JSON and a card
        kind = service
    if kind == Channel.Kind.EMAIL and not settings.KNUGI_MAIL_SERVER:
        raise Refusal("No mail server is set. Set KNUGI_EMAIL_URL.")
    with exclusive():
        owner = None if product is None or client else Product.objects.find(product)
        if client and not Product.objects.alerted_to(client).exists():
            raise Refusal("No product has the confirmed client “%(client)s”.", client=client)
        channel = Channel(
            product=owner, client=client, kind=kind, target=target, language=language, name=name, token=token
        )
        unheard = [each.pk for each in channel.products() if not Channel.objects.listening_to(each).exists()]
        pass_over_errors(Product.objects.filter(pk__in=unheard))
        channel.digest = channel.is_read_by_people if digest is None else digest
        channel.save()
        action = Message("Added the alert channel #%(id)s", id=channel.pk)
        record(channel, action, after=_recorded_values(channel), permission="knugi.view_channel")
    return channel


def rename_channel(channel: Channel, name: str) -> None:
    _change(channel, "name", name, Message("Renamed the alert channel #%(id)s", id=channel.pk))


def set_digest(channel: Channel, digest: bool) -> None:
    _change(channel, "digest", digest, Message("Changed the alert channel #%(id)s", id=channel.pk))


def _change(channel: Channel, field: str, value: object, action: Message) -> None:
    with exclusive():
        stored = find_channel(channel.pk)
        before = _recorded_values(stored)
        setattr(stored, field, value)
        stored.save(update_fields=[field])
        record(stored, action, before, _recorded_values(stored), permission="knugi.view_channel")
    setattr(channel, field, getattr(stored, field))


def remove_channel(channel: Channel) -> None:
    """With the messages that wait for it."""
    with exclusive():
        action = Message("Removed the alert channel #%(id)s", id=channel.pk)
        record(channel, action, _recorded_values(channel), permission="knugi.view_channel")
        channel.delete()


def _recorded_values(channel: Channel) -> Values:
    """No part of a URL is among them: even the host name of some webhooks is enough to post to them."""
    addresses = ["target"] if channel.kind == Channel.Kind.EMAIL else []
    return values_of(
        channel, ["name", "kind", "language", "digest", *addresses, *(["client"] if channel.client else [])]
    )


def find_channel(channel_id: int) -> Channel:
    if channel := Channel.objects.kept().select_related("product").filter(pk=channel_id).first():
        return channel
    raise Refusal("There is no alert channel %(id)s.", id=channel_id)


def send_test(channel: Channel) -> None:
    """Raises a `Refusal` with the cause when it does not arrive."""
    title = Message("Alerts from Knugi reach this channel.")
    item = Item(code="test", key="", title=title.dump(), count=1, examples=[])
    if trouble := send_once(channel, [Section(kind="test", causes=1, count=1, items=[item])]):
        raise Refusal("The test was not delivered. %(cause)s", cause=trouble)
