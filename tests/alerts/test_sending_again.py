"""Messages that did not arrive."""

import pytest
from django.contrib.auth.models import Group
from django.core.management import call_command

from knugi.alerts.channels import add_channel, send_test
from knugi.alerts.undelivered import failing_channels, send_again
from knugi.messages import Refusal
from tests.support.sites import text

GONE, FORBIDDEN, MENDED = text("Gone", 404), text("Forbidden", 403), None
ACTION = "/admin/alerts/send-again/"


@pytest.fixture
def lose(shop, deploy, receiver):
    """Deploys while the receiver refuses."""

    def lose(answer, *pages, status=404):
        receiver.answer(text("no_service", status))
        deploy(shop, answer, *pages)
        receiver.answer(text("ok"))
        receiver.take()

    return lose


@pytest.mark.parametrize("status", [404, 503])
def test_failed_messages_are_listed_until_they_are_sent_again_in_order(channel, receiver, lose, admin_user, status):
    lose(GONE, 0, status=status)
    lose(MENDED, 0, status=status)
    (failing,) = failing_channels(admin_user)
    assert (failing.channel, failing.products, failing.may_send) == (channel, ["shop"], True)
    receiver.answer(text("still_gone", status))
    with pytest.raises(Refusal, match="still_gone"):
        send_again(channel)
    receiver.answer(text("ok"))
    receiver.take()
    call_command("alerts", "resend", channel.pk)
    assert receiver.news() == [[(kind, "http_error", "404", 1)] for kind in ("new", "fixed")]
    assert (failing_channels(admin_user), send_again(channel), receiver.news()) == ([], 0, [])


def test_a_break_is_not_sent_after_its_fix(shop, site, channel, receiver, lose, deploy, admin_user):
    site.routes["/p/1"] = FORBIDDEN
    lose(GONE, 0)
    lose(text("Gone", 410), 2)
    deploy(shop, MENDED, 0, 2)
    receiver.take()
    assert failing_channels(admin_user)[0].messages == 2
    assert send_again(channel) == 1
    (alert,) = receiver.take()
    assert (alert["subject"], alert["sections"][0]["causes"][0]["key"]) == ("[Knugi] shop: New errors: 1", "403")
    assert failing_channels(admin_user) == []


def test_a_letter_goes_again_only_to_those_who_lack_it(shop, deploy, mail_server, admin_user):
    channel = add_channel(shop, "email", "ok@example.com, busy@example.com")
    mail_server.busy = {"busy@example.com"}
    deploy(shop, GONE, 0)
    assert failing_channels(admin_user) == []
    mail_server.busy = set()
    send_again(channel)
    assert mail_server.recipients == [["ok@example.com"], ["busy@example.com"]]


def test_a_failed_test_is_no_lost_alert(channel, receiver, admin_user):
    receiver.answer(GONE)
    with pytest.raises(Refusal):
        send_test(channel)
    assert (failing_channels(admin_user), send_again(channel)) == ([], 0)


def test_who_may_send_again(shop, channel, receiver, lose, client, django_user_model):
    everywhere = add_channel(None, "slack", receiver.url + "?all")
    lose(GONE, 0)
    for group, is_member, shown, statuses in [
        ("Editor", False, [], [404, 404, 403]),
        ("Viewer", True, [False, False], [403, 403, 403]),
        ("Editor", True, [True, False], [302, 404, 403]),
    ]:
        user = django_user_model.objects.create_user(f"{group}{is_member}", is_staff=True)
        user.groups.add(Group.objects.get(name=group))
        shop.members.set([user] * is_member)
        client.force_login(user)
        assert [each.may_send for each in failing_channels(user)] == shown
        assert receiver.take() == []
        assert [client.post(ACTION, {"channel": pk}).status_code for pk in (channel.pk, everywhere.pk, "")] == statuses
    assert len(receiver.take()) == 1


def test_the_dashboard_shows_a_failing_channel_and_sends_again(console, admin_user, shop, channel, receiver, lose):
    lose(GONE, 0)
    console.log_in(admin_user)
    page = console.open("/admin/")
    banner = page.locator(".banner", has_text=f"Alerts that did not reach {channel}: 1")
    assert "It answered with status 404: no_service" in banner.inner_text()
    banner.get_by_role("button", name="Send again").click()
    page.get_by_text("Messages delivered: 1").wait_for()
    assert (receiver.news(), banner.count()) == ([[("new", "http_error", "404", 1)]], 0)

    lose(MENDED, 0)
    console.open(f"/admin/alerts/?product_id={shop.pk}").get_by_role("button", name="Send again").click()
    page.get_by_text("Messages delivered: 1").wait_for()
    assert ("/alerts/" in page.url, receiver.news()) == (True, [[("fixed", "http_error", "404", 1)]])
