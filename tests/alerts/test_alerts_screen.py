import re

import pytest
from django.contrib.auth.models import Group

from knugi.alerts.channels import add_channel, send_test
from knugi.crawl.deploy_hook import product_for
from knugi.models.alerts import Channel
from knugi.models.api_access import DeployHook
from tests.support.sites import text


@pytest.fixture
def member(shop, client, django_user_model):
    def log_in(group):
        user = django_user_model.objects.create_user(group, is_staff=True)
        user.groups.add(Group.objects.get(name=group))
        shop.members.add(user)
        client.force_login(user)
        return client

    return log_in


def test_a_channel_is_added_tested_and_removed_and_a_token_is_shown_once(console, admin_user, shop, receiver):
    console.log_in(admin_user)
    page = console.open(address := f"/admin/alerts/?product_id={shop.pk}")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Destination").fill(receiver.url)
    page.get_by_role("button", name="Add the channel").click()
    page.get_by_text("No mail server is set").wait_for()
    page.get_by_label("Send by").select_option("slack")
    page.get_by_role("button", name="Add the channel").click()
    page.get_by_role("button", name="Send a test").click()
    page.get_by_text("The test was delivered.").wait_for()
    assert "Alerts from Knugi reach this channel." in receiver.take()[0]["text"]

    receiver.answer(text("no_service", 404))
    page.get_by_role("button", name="Send a test").click()
    page.get_by_role("cell", name="Not delivered It answered with status 404: no_service").wait_for()
    assert "s3cret" not in page.content()
    page.get_by_role("button", name="Remove").click()
    page.get_by_text("The channel is removed.").wait_for()

    page.get_by_role("button", name="Make a token").click()
    token = page.get_by_text(re.compile("^knugi_")).inner_text()
    assert product_for(shop.pk, token) == shop
    assert token not in console.open(address).content()


def test_a_viewer_sees_nothing_of_a_webhooks_url_and_changes_nothing(member, shop, channel, receiver):
    send_test(channel)
    client, address = member("Viewer"), f"/admin/alerts/?product_id={shop.pk}"
    body = client.get(address).text
    assert "Test message" in body
    assert "127.0.0.9" not in body
    for action in ("add", "test", "rename", "remove", "issue", "revoke"):
        form = {"action": action, "channel": channel.pk, "kind": "slack", "target": receiver.url, "language": "en"}
        assert client.post(address, form).status_code == 403
    assert not DeployHook.objects.exists()


def test_an_editor_reaches_no_channel_beyond_the_product(member, shop, receiver, make_product):
    others = [add_channel(product, "webhook", receiver.url) for product in (make_product("other"), None)]
    client, address = member("Editor"), f"/admin/alerts/?product_id={shop.pk}"
    assert "127.0.0.9" not in client.get(address).text
    for other in others:
        for action in ("test", "rename", "remove"):
            assert client.post(address, {"action": action, "channel": other.pk}).status_code == 404
    form = {"action": "add", "kind": "slack", "target": receiver.url, "language": "en", "everywhere": "on"}
    assert client.post(address, form).status_code == 302
    assert Channel.objects.get(kind="slack").product == shop
    assert "already a channel" in client.post(address, form).text


def test_a_channel_is_recognised_and_edited(console, admin_user, make_product):
    console.log_in(admin_user)
    page = console.open(f"/admin/alerts/?product_id={make_product().pk}")
    page.get_by_label("Destination").fill("https://discord.com/api/webhooks/1/x")
    page.get_by_role("button", name="Add the channel").click()
    page.get_by_text("The address is one of Discord").wait_for()
    assert Channel.objects.get().digest
    page.get_by_role("link", name="Edit").click()
    page.locator("#edit_name").fill("<b>SEO</b>")
    page.locator("#edit_digest").select_option("off")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("cell", name="<b>SEO</b> (Discord)").wait_for()
    assert not Channel.objects.get().digest
