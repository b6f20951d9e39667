"""Messages on their way to real SMTP and HTTP servers."""

import io
import json
import socket
import ssl
import sys
import threading
import time
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
import time_machine
import trustme
from aiosmtpd.smtp import AuthResult
from django.core.management import CommandError, call_command
from django.utils import timezone
from django.utils.html import strip_tags

from knugi import api, config
from knugi.alerts import sender
from knugi.alerts.channels import add_channel, send_test
from knugi.alerts.dispatch import send_alerts
from knugi.messages import Message, Refusal
from knugi.models import Notice, Product
from knugi.models.alerts import Channel, Delivery
from knugi.operations.doctor import examine
from knugi.products import change_product, change_settings
from knugi.workers.cron_pass import make_pass
from tests.support.crawling import Gate, in_turn
from tests.support.mail import MailServer
from tests.support.sites import Answer, redirect, text

HOSTILE = "<!channel> <https://evil.test|here> <script>x</script> & *b*\r\nBcc: spy@example.com"


def notify(product, cause="a", words="Something happened."):
    Notice.objects.create(product=product, cause=cause, message=Message("%(words)s", words=words).dump())
    send_alerts()


def later(**span):
    return time_machine.travel(timezone.now() + timedelta(**span))


def test_a_letter_names_the_cause_and_its_pages(shop, site, mail_server, settings):
    settings.CONSOLE_URL = "https://knugi.example.com"
    change_product(shop, name="ショップ")
    add_channel(shop, "email", "a@example.com、b@example.com")
    del site.routes["/p/0"], site.routes["/p/1"]
    api.crawl(shop)
    (letter,) = mail_server.letters
    assert mail_server.recipients == [["a@example.com", "b@example.com"]]
    assert letter["Subject"].lstrip() == "[Knugi] ショップ: 2 of 5 pages like /p/* now answer 404 / New errors: 2"
    for form in ("plain", "html"):
        body = letter.get_body(form).get_content()
        assert "2 of 5 pages like /p/* now answer 404, " in body
        assert site.url("/p/1") in body
        assert "https://knugi.example.com/admin/" in body


def test_every_link_opens_its_screen(shop, site, channel, receiver, admin_client):
    del site.routes["/p/0"]
    site.routes["/p/1"] = text("Forbidden", 403)
    api.crawl(shop)
    site.fill(1)
    site.routes["/p/1"] = text("Gone", 410)
    run = api.crawl(shop)
    Notice.objects.create(product=shop, task=run, cause="failed", message=Message("It failed.").dump())
    notify(shop)
    send_test(channel)
    alerts = receiver.take()
    causes = [cause for alert in alerts for section in alert["sections"] for cause in section["causes"]]
    assert len(causes) == 8
    for linked in (*alerts, *causes):
        parts = urlsplit(linked["link"])
        answer = admin_client.get(f"{parts.path}?{parts.query}", follow=True)
        assert (answer.status_code, "e=1" in str(answer.redirect_chain)) == (200, False), linked["link"]
        for page in linked.get("pages", ()):
            assert page["url"] in answer.text


def test_hostile_text_stays_text(shop, receiver, mail_server):
    add_channel(shop, "slack", receiver.url)
    add_channel(shop, "email", "a@example.com")
    notify(shop, words=HOSTILE)
    (slack,), (letter,) = receiver.take(), mail_server.letters
    assert "&lt;!channel&gt; &lt;https://evil.test|here&gt;" in slack["text"]
    assert "<" not in slack["text"]
    assert slack["mrkdwn"] is False
    assert mail_server.recipients == [["a@example.com"]]
    assert "<script>x</script> & *b* Bcc:" in letter.get_body("plain").get_content()
    assert "<script>" not in letter.get_body("html").get_content()


def test_each_channel_has_its_language(shop, mail_server):
    add_channel(shop, "email", "a@example.com", "ja")
    add_channel(shop, "email", "b@example.com")
    notify(shop)
    japanese, english = (letter.get_body("html").get_content() for letter in mail_server.letters)
    assert '<html lang="ja">' in japanese
    assert '<html lang="en">' in english


@pytest.mark.parametrize("scheme", ["smtp+tls", "smtp+ssl"])
@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_mail_goes_over_verified_tls_with_a_password_and_past_a_refused_recipient(
    make_product, settings, tmp_path, scheme
):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    options = {"tls_context": context} if scheme == "smtp+tls" else {"ssl_context": context, "auth_require_tls": False}

    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == b"p@ss/word", handled=False)

    with MailServer(authenticator=check, **options) as server:
        server.use(settings, f"{scheme}://knugi:wrong@")
        channel = add_channel(make_product(), "email", "a@example.com")
        with pytest.raises(Refusal, match=r"was not reached\. The certificate .* is not trusted"):
            send_test(channel)
        settings.KNUGI_CA_BUNDLE = str(tmp_path / "ca.pem")
        with pytest.raises(Refusal, match="refused the user name or password"):
            send_test(channel)
        server.use(settings, f"{scheme}://knugi:p%40ss%2Fword@")
        send_test(channel)
        assert len(server.letters) == 1

        channel.delete()
        add_channel("shop", "email", "a@example.com, gone@example.com, b@example.com")
        notify(Product.objects.get())
        send_alerts()
    assert server.recipients[1:] == [["a@example.com", "b@example.com"]]
    delivery = Delivery.objects.get()
    assert (delivery.sent_at, delivery.due_at) == (None, None)
    assert delivery.error_text == "gone@example.com: The mail server answered 550: No such user"


def test_messages_outlast_a_dead_endpoint_and_arrive_in_order(shop, channel, receiver, caplog):
    receiver.answer(text("Down", 503))
    notify(shop, "first")
    notify(shop, "second")
    send_alerts()
    assert [news[0][1] for news in receiver.news()] == ["first", "first"]
    assert "status 503" in caplog.text
    assert "s3cret" not in caplog.text
    receiver.answer(text("ok"))
    with later(days=60):
        send_alerts()
        send_alerts()
    assert [news[0][1] for news in receiver.news()] == ["first", "second"]


def test_a_message_that_is_turned_down_blocks_no_other(shop, channel, receiver):
    receiver.answer(lambda request: text("Bad", 400) if b"Poison" in request.body else text("ok"))
    notify(shop, "first", "Poison")
    notify(shop, "second")
    assert [delivery.sent_at is None for delivery in Delivery.objects.order_by("id")] == [True, False]


def test_an_address_that_is_refused_blocks_no_other(shop, mail_server):
    add_channel(shop, "email", "gone@example.com")
    add_channel(shop, "email", "here@example.com")
    notify(shop)
    assert mail_server.recipients == [["here@example.com"]]
    assert "550" in Delivery.objects.get(sent_at=None).error_text


def test_silent_endpoints_are_given_up_and_hold_up_no_other(shop, channel, receiver, site, settings, monkeypatch):
    monkeypatch.setattr(sender, "TIMEOUT_SECONDS", 2)
    site.routes["/slow"] = gate = Gate()
    with socket.create_server(("127.0.0.1", 0)) as mute:
        settings.KNUGI_MAIL_SERVER = config.mail_server(f"smtp://127.0.0.1:{mute.getsockname()[1]}")
        add_channel(shop, "email", "a@example.com")
        add_channel(shop, "webhook", site.url("/slow"))
        notify(shop)
    gate.open()
    assert len(receiver.take()) == 1
    assert Delivery.objects.filter(due_at__isnull=False, error__isnull=False, leased_until=0).count() == 2


def test_a_webhook_is_guarded_and_follows_no_redirect(channel, receiver, site, settings):
    receiver.answer(redirect(site.url("/elsewhere"), 307))
    with pytest.raises(Refusal, match="status 307"):
        send_test(channel)
    settings.KNUGI_ALLOW_NETWORKS = []
    with pytest.raises(Refusal, match="KNUGI_ALLOW_NETWORKS"):
        send_test(channel)
    send_alerts()
    assert len(receiver.take()) == 1
    assert "/elsewhere" not in [hit.path for hit in site.log]


ROUND = ("shell", "-v0", "-c", "from knugi.alerts.dispatch import send_alerts; send_alerts()")


def test_processes_that_send_at_once_send_each_message_once(make_product, receiver, installation):
    add_channel(None, "webhook", receiver.url)
    names = [f"site {number}" for number in range(9)]
    for name in names:
        Notice.objects.create(product=make_product(name), cause="a", message=Message("Hello.").dump())
    processes = [installation.start(*ROUND) for _ in range(4)]
    assert [installation.finish(process).stderr for process in processes] == [""] * 4
    assert sorted(alert["product"] for alert in receiver.take()) == names


def test_a_message_whose_sender_was_killed_goes_again_when_its_lease_lapses(shop, channel, receiver, installation):
    receiver.answer(in_turn(gate := Gate(), text("ok")))
    Notice.objects.create(product=shop, cause="a", message=Message("Hello.").dump())
    process = installation.start(*ROUND)
    gate.wait()
    installation.kill(process)
    gate.open()
    (cut_off,) = receiver.take()
    send_alerts()
    assert receiver.take() == []
    Delivery.objects.update(leased_until=1)
    send_alerts()
    assert receiver.take() == [cut_off]


def test_a_quiet_round_loads_neither_screens_nor_mail(channel, installation):
    code = (
        "import django, sys; django.setup(); from knugi.alerts.dispatch import send_alerts; send_alerts();"
        "print({'knugi.urls', 'knugi.alerts.transports', 'smtplib'} & set(sys.modules))"
    )
    process = installation.spawn(sys.executable, "-c", code, DJANGO_SETTINGS_MODULE="knugi.settings")
    assert installation.finish(process).stdout == "set()\n"


def test_each_pass_pings_the_heartbeat_and_survives_its_failure(transactional_db, receiver, caplog):
    change_settings(heartbeat_url=receiver.url)
    make_pass(io.StringIO())
    assert [hit.method for hit in receiver.site.log] == ["GET"]
    receiver.site.close()
    assert make_pass(io.StringIO()).finished_at
    assert "The heartbeat URL was not reached" in caplog.text
    assert "s3cret" not in caplog.text


def test_the_command_adds_lists_tests_and_removes_a_channel(shop, receiver, capsys):
    call_command("alerts", "add", "slack", receiver.url, "--product", "shop", "--language", "ja")
    call_command("alerts", "list", "--json")
    (row,) = json.loads(capsys.readouterr().out)
    assert (row["product"], row["destination"], row["language"]) == ("shop", "127.0.0.9/…", "ja")
    call_command("alerts", "test", row["id"])
    assert len(receiver.take()) == 1
    call_command("alerts", "remove", row["id"])
    with pytest.raises(CommandError, match="There is no alert channel"):
        call_command("alerts", "test", row["id"])


@pytest.mark.parametrize(
    ("kind", "target", "complaint"),
    [
        ("email", "a@example.com\nBcc: b@example.com", "Enter e-mail addresses"),
        ("email", " , ", "Enter 1 to 20"),
        ("webhook", "file:///etc/passwd", "must start with http"),
        ("slack", "https://user:s3cret@example.com/", "must not contain a user name"),
    ],
)
def test_a_bad_destination_is_refused(make_product, mail_server, kind, target, complaint):
    make_product()
    with pytest.raises(CommandError, match=complaint):
        call_command("alerts", "add", kind, target, "--product", "shop")
    assert not Channel.objects.exists()


def test_a_tick_with_no_job_to_fire_still_tries_a_waiting_message(shop, channel, receiver):
    receiver.answer(text("Down", 500))
    notify(shop)
    receiver.answer(text("ok"))
    call_command("run_cron", "--jobs-only", stdout=io.StringIO())
    assert Delivery.objects.get().sent_at


def alerts_verdict():
    return dict(examine())["alerts"]


def test_each_recipient_has_a_fate_and_gets_each_message_once_and_in_order(shop, mail_server, admin_client):
    channel = add_channel(shop, "email", "ok@example.com, gone@example.com, busy@example.com")
    mail_server.busy = {"busy@example.com"}
    notify(shop, "first", "First.")
    notify(shop, "second", "Second.")
    assert mail_server.recipients == [["ok@example.com"]] * 2
    shown = " ".join(strip_tags(admin_client.get(f"/admin/alerts/?product_id={shop.pk}").text).split())
    assert "Sent to some busy@example.com: Waiting The mail server answered 450: Mailbox busy" in shown
    assert "gone@example.com: Not delivered The mail server answered 550: No such user ok@example.com: Sent" in shown
    assert alerts_verdict().level == "FAIL"

    mail_server.busy = set()
    with later(hours=1):
        send_alerts()
        send_alerts()
    assert mail_server.recipients[2:] == [["busy@example.com"]] * 2
    assert ["First." in letter.get_body("plain").get_content() for letter in mail_server.letters] == [True, False] * 2
    assert alerts_verdict().level == "warn"
    with pytest.raises(Refusal, match=r"gone@example\.com: The mail server answered 550"):
        send_test(channel)


@pytest.mark.parametrize(("delay", "fate"), [(1.5, "sent"), (60, "unconfirmed")])
def test_a_mail_server_that_is_slow_to_confirm_gets_one_copy(shop, mail_server, monkeypatch, delay, fate):
    monkeypatch.setattr(sender, "TIMEOUT_SECONDS", 1)
    monkeypatch.setattr(sender, "PATIENT_SECONDS", 3)
    mail_server.delay = delay
    add_channel(shop, "email", "a@example.com")
    notify(shop)
    with later(hours=1):
        send_alerts()
    delivery = Delivery.objects.get()
    assert (len(mail_server.letters), delivery.address_fates[0][1]) == (1, fate)
    assert bool(delivery.sent_at) == (fate == "sent")


@pytest.mark.parametrize(("answer", "tries"), [("451 Try later", 2), ("554 Spam", 1)])
def test_a_letter_is_tried_again_unless_it_is_refused_for_good(shop, mail_server, answer, tries):
    mail_server.answer = answer
    add_channel(shop, "email", "a@example.com")
    notify(shop)
    send_alerts()
    assert len(mail_server.letters) == tries
    assert Delivery.objects.get().error_text == f"a@example.com: The mail server answered {answer[:3]}:{answer[3:]}"


def test_a_mail_servers_trouble_is_put_into_words(shop, mail_server, settings):
    channel = add_channel(shop, "email", "a@example.com")
    mail_server.use(settings, "smtp+tls://")
    with pytest.raises(Refusal, match="does not offer the encryption"):
        send_test(channel)
    with socket.create_server(("127.0.0.1", 0)) as server:
        settings.KNUGI_MAIL_SERVER = config.mail_server(f"smtp://127.0.0.1:{server.getsockname()[1]}")

        def turn_away():
            with server.accept()[0] as client:
                client.sendall(b"421 down\r\n")

        threading.Thread(target=turn_away).start()
        with pytest.raises(Refusal, match=r"delivered\. The mail server answered 421: down$"):
            send_test(channel)
    with pytest.raises(Refusal, match=r"was not reached\. The server refused the connection"):
        send_test(channel)


def test_a_webhooks_wait_is_kept_whatever_comes_meanwhile(shop, channel, receiver, make_product):
    add_channel(other := make_product("other"), "webhook", receiver.url)
    receiver.answer(Answer(status=429, headers={"Retry-After": "600"}))
    notify(shop, "first")
    receiver.answer(text("ok"))
    with later(seconds=500):
        notify(shop, "second")
        notify(other, "third")
    assert len(receiver.take()) == 1
    with later(seconds=601):
        send_alerts()
    assert sorted(news[0][1] for news in receiver.news()) == ["first", "second", "third"]


@pytest.mark.parametrize("status", [400, 410])
def test_a_lasting_refusal_stops_and_shows_its_reason_but_not_the_url(shop, channel, receiver, admin_client, status):
    receiver.answer(text(f"<p>channel_is_archived\0 at {urlsplit(receiver.url).path}</p>", status))
    notify(shop)
    with later(hours=1):
        send_alerts()
    assert len(receiver.take()) == 1
    shown = admin_client.get(f"/admin/alerts/?product_id={shop.pk}").text
    assert shown.count(f"It answered with status {status}: channel_is_archived") == 2
    assert "s3cret" not in shown
    assert alerts_verdict().level == "FAIL"
    receiver.answer(text("ok"))
    send_test(channel)
    assert alerts_verdict().level == "ok"


def test_a_message_on_which_the_endpoint_fails_holds_up_no_other_product(shop, receiver, make_product):
    add_channel(None, "webhook", receiver.url)
    receiver.answer(lambda request: text("Oops", 500) if b"Poison" in request.body else text("ok"))
    notify(shop, "first", "Poison")
    notify(make_product("other"))
    assert [delivery.sent_at is None for delivery in Delivery.objects.order_by("id")] == [True, False]


def test_a_webhook_that_is_slow_to_answer_is_waited_for_on_the_second_try(shop, channel, receiver, monkeypatch):
    monkeypatch.setattr(sender, "TIMEOUT_SECONDS", 0.2)
    receiver.answer(lambda request: time.sleep(0.5) or text("ok"))
    notify(shop)
    send_alerts()
    assert Delivery.objects.get().sent_at
