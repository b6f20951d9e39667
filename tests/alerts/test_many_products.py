"""What a channel gets when several products have news at once."""

import io
import json
import time

import pytest

from knugi.alerts import outbox
from knugi.alerts.channels import add_channel
from knugi.alerts.content import Item, Section
from knugi.alerts.dispatch import send_alerts
from knugi.alerts.outbox import post, send_waiting
from knugi.messages import Message
from knugi.models import Notice, Run
from knugi.models.alerts import Delivery
from knugi.tasks.ending import finish
from knugi.workers.cron_pass import make_pass
from tests.alerts.conftest import Receiver
from tests.support.crawling import in_turn
from tests.support.sites import Answer, text

NAMES = [f"client{number}" for number in range(5)]


def news(words):
    item = Item(code=words, key="", title=Message("%(words)s", words=words).dump(), count=1, examples=[])
    return [Section(kind="notice", causes=1, count=1, items=[item])]


def give_notice(product):
    Notice.objects.create(product=product, cause="a", message=Message("Hello.").dump())


def test_sites_that_fail_and_recover_together_are_one_message_each_time(
    make_product, sites, receiver, mail_server, clock
):
    hosts, chat = [sites(number) for number in range(1, 6)], Receiver(sites(8))
    for name, host in zip(NAMES, hosts, strict=True):
        add_channel(make_product(name, host.fill(1)), "slack", chat.url)
        host.routes["/robots.txt"] = text("Database error", 500)
    add_channel(None, "email", "a@example.com")
    add_channel(None, "webhook", receiver.url)
    for heading in ("New errors: 5", "Fixed: 5"):
        make_pass(io.StringIO())
        (message,), (letter,) = chat.take(), mail_server.letters
        assert sorted(alert["product"] for alert in receiver.take()) == NAMES
        assert letter["Subject"].strip() == f"[Knugi] client0, client1, client2 and 2 more: {heading}"
        for body in (message["text"], letter.get_body("plain").get_content(), letter.get_body("html").get_content()):
            assert f"Products: {', '.join(NAMES)}" in body
            assert all(f"{name}: {host.origin} is down" in body for name, host in zip(NAMES, hosts, strict=True))
            assert body.count("What to do") == heading.startswith("New")
        mail_server.letters.clear()
        for host in hosts:
            host.routes["/robots.txt"] = text("")
    assert not Delivery.objects.filter(sent_at=None).exists()


def test_nobody_reads_of_a_product_that_is_not_theirs(make_product, mail_server):
    for name, address in zip(NAMES, ["a", "a", "a", "b", "a@example.com, b"], strict=True):
        product = make_product(name)
        add_channel(product, "email", f"{address}@example.com", "ja" if name == "client2" else "en")
        give_notice(product)
    send_alerts()
    bodies = [letter.get_body("plain").get_content() + letter["Subject"] for letter in mail_server.letters]
    named = [[name for name in NAMES if name in body] for body in bodies]
    assert named == [NAMES[:2], *([name] for name in NAMES[2:])]


@pytest.mark.parametrize("end", ["the crawl ends", "two minutes pass", "no round follows"])
def test_a_chat_waits_a_little_for_a_product_that_is_still_being_crawled(make_product, receiver, clock, end):
    first, second = map(make_product, NAMES[:2])
    add_channel(None, "slack", receiver.url)
    run = Run.objects.create(kind="crawl", product=second, interval_seconds=0, total=0)
    give_notice(first)
    send_alerts(may_wait=True)
    assert receiver.take() == []
    if end == "the crawl ends":
        finish(run, "succeeded")
    clock.shift(120 if end == "two minutes pass" else 0)
    send_alerts(may_wait=end != "no round follows")
    assert len(receiver.take()) == 1


@pytest.mark.parametrize("kind", ["slack", "webhook"])
def test_a_message_that_cannot_be_worded_fails_alone(make_product, receiver, kind):
    channel = add_channel(None, kind, receiver.url)
    for name in NAMES[:3]:
        sections = news("Hello")
        if name == NAMES[0]:
            sections[0]["items"][0]["title"] = ["%(missing)s", {}]
        post(channel, make_product(name), sections)
    send_waiting()
    heard = str(receiver.take())
    assert [name in heard for name in NAMES[:3]] == [False, True, True]
    assert "(KeyError)" in Delivery.objects.get(sent_at=None, due_at=None).error_text


@pytest.mark.parametrize("step", ["_worded", "_pause_after"])
def test_a_fault_with_one_channel_stops_no_other(make_product, sites, monkeypatch, step):
    product, receivers = make_product(), [Receiver(sites(number)) for number in (7, 8, 9)]
    channels = [add_channel(product, "webhook", each.url) for each in receivers]
    real = getattr(outbox, step)

    def faulty(subject, *rest):
        if getattr(subject, "channel", subject) == channels[1]:
            raise ValueError
        return real(subject, *rest)

    monkeypatch.setattr(outbox, step, faulty)
    for channel in channels:
        post(channel, product, news("First"))
        post(channel, product, news("Second"))
    send_waiting()
    assert [len(each.take()) for each in receivers[::2]] == [2, 2]
    assert Notice.objects.get().cause == "fault:Sending alerts"


def test_a_backlog_goes_at_the_pace_that_a_chat_takes(make_product, receiver, monkeypatch):
    monkeypatch.setattr(outbox, "_CHAT_PAUSE_SECONDS", 0.055)
    taken = [0]

    def one_in_a_while(_request):
        if time.monotonic() - taken[-1] < 0.05:
            return text("Too many requests", 429)
        taken.append(time.monotonic())
        return text("{}")

    receiver.answer(one_in_a_while)
    for name, language in (("shop", "en"), ("blog", "ja")):
        channel = add_channel(product := make_product(name), "google_chat", receiver.url, language)
        for number in range(10):
            post(channel, product, news(str(number)))
    send_waiting()
    assert (len(receiver.take()), Delivery.objects.filter(sent_at=None).count()) == (20, 0)


@pytest.mark.parametrize(("refusals", "wait", "requests"), [(1, {}, 3), (99, {}, 4), (1, {"Retry-After": "60"}, 1)])
def test_a_chats_short_rate_limit_is_waited_out_in_the_same_round(
    make_product, receiver, monkeypatch, refusals, wait, requests
):
    monkeypatch.setattr(outbox, "_CHAT_PAUSE_SECONDS", 0.01)
    receiver.answer(in_turn(*[Answer(status=429, headers=wait)] * refusals, text("{}")))
    channel = add_channel(product := make_product(), "google_chat", receiver.url)
    for words in ("First", "Second"):
        post(channel, product, news(words))
    send_waiting()
    assert ["Second" in json.dumps(each) for each in receiver.take()] == [False] * (requests - 1) + [requests == 3]
