"""Narrowing to a client, the channels that cover one, and the products that need a person."""

import io
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from bs4 import BeautifulSoup
from django.core.management import CommandError, call_command
from django.http import QueryDict
from django.utils import timezone

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.alerts.digest import post_digests
from knugi.alerts.dispatch import send_alerts
from knugi.crawl.runs import start_run
from knugi.models import Finding, Notice, Product, Task
from knugi.models.alerts import Channel, Delivery
from knugi.products import change_product
from tests.admin.test_product_screens import edit

OAK = "Oak & 樫"


@pytest.fixture
def products(make_product):
    clients = {"oak-shop": OAK, "oak-blog": OAK, "elm-shop": "Elm"}
    return [make_product(name, [f"http://127.0.0.1/{name}"], client=client) for name, client in clients.items()]


def break_page(product, key="404", **values):
    page = product.pages.first()
    product.pages.update(checked_at=timezone.now())
    values |= {"severity": "error", "opened_at": timezone.now(), "values": {"url": page.url, "status": int(key)}}
    Finding.objects.create(product=product, page=page, code="http_error", key=key, **values)


@pytest.fixture
def heard(receiver):
    """The products that the receiver hears of when one more error is found in each."""
    statuses = iter(range(500, 600))

    def heard():
        for product in Product.objects.all():
            break_page(product, str(next(statuses)))
        send_alerts()
        return sorted(alert["subject"].split()[1].rstrip(":") for alert in receiver.take())

    return heard


def test_the_dashboard_the_inbox_and_the_lists_are_narrowed_and_stay_so(products, boss):
    for product in products:
        break_page(product)
        start_run(product)
    lists = [f"knugi/{model}/" for model in ("product", "finding", "page", "run", "task")]
    for path in ("", "inbox/", *lists):
        whole, narrowed = boss.get(f"/admin/{path}").text, boss.get(f"/admin/{path}", {"client": OAK}).text
        assert ("elm-shop" in whole, "oak-blog" in narrowed, "elm-shop" in narrowed) == (True, True, False), path
        assert "?client=Elm" in whole and 'href="/admin/inbox/?client=Oak+%26+' in narrowed, path
    exported = boss.get("/admin/knugi/page/export/", {"client": "Elm"}).getvalue()
    assert (b"elm-shop" in exported, b"oak-shop" in exported) == (True, False)


def test_choosing_a_client_or_a_product_keeps_the_other_choices(products, boss):
    def leads_to(address, label):
        links = BeautifulSoup(boss.get(address).text, "html.parser").select("main a")
        return QueryDict(urlsplit(next(link["href"] for link in links if label in link.text)).query).dict()

    mine, chosen = "/admin/inbox/?assignee=me&tray=open&page=2&client=Elm", {"assignee": "me", "tray": "open"}
    assert leads_to(mine, OAK) == chosen | {"client": OAK}
    assert leads_to(mine, "All clients") == chosen
    assert leads_to(mine, "elm-shop") == chosen | {"product_id": str(products[2].pk)}
    for status in range(500, 507):
        break_page(products[2], str(status))
    assert leads_to("/admin/?client=Elm", "1 more cause") == {"client": "Elm"}


def test_a_client_grants_no_access(products, member):
    viewer = member("Viewer", products[0])
    for path in ("/admin/", "/admin/inbox/", "/admin/knugi/page/", "/admin/knugi/product/", "/admin/site-changes/"):
        page = viewer.get(path, {"client": OAK}).text
        assert "oak-blog" not in page and "Elm" not in page
        assert [viewer.get(path, {"client": name}).status_code for name in ("Elm", "Nobody")] == [404, 404]


def test_a_channel_covers_its_clients_products_from_now_on_and_nothing_else(products, receiver, heard):
    for product in products:
        break_page(product)
    with pytest.raises(CommandError, match="No product has"):
        call_command("alerts", "add", "webhook", receiver.url, "--client", "Ash")
    call_command("alerts", "add", "webhook", receiver.url, "--client", OAK, "--digest", stderr=io.StringIO())
    Notice.objects.create(cause="of the installation", message=["The backup failed.", {}])
    send_alerts()
    assert receiver.take() == []
    assert heard() == ["oak-blog", "oak-shop"]

    assert post_digests(timezone.now() + timedelta(days=8))
    assert set(Delivery.objects.exclude(digest_until=None).values_list("product__client", flat=True)) == {OAK}
    Delivery.objects.all().delete()

    change_product(products[2], client=OAK)
    send_alerts()
    assert receiver.take() == []
    assert heard() == ["elm-shop", "oak-blog", "oak-shop"]


def test_an_editor_who_renames_a_client_reaches_no_channel_until_a_superuser_confirms(
    products, receiver, heard, member, boss
):
    shop, _blog, elm = products
    boss.post(
        f"/admin/alerts/?product_id={shop.pk}",
        {"action": "add", "kind": "webhook", "target": receiver.url, "language": "en", "for_client": "on"}
        | {"name": "Oak's room"},
    )
    editor, channel = member("Editor", shop, elm), Channel.objects.get(client=OAK, product=None)
    edit(editor, elm, client=OAK, confirm_client="on")
    edit(editor, shop, client="Elm")
    assert (elm.client, shop.client, heard()) == (OAK, "Elm", ["oak-blog"])
    alerts = f"/admin/alerts/?product_id={elm.pk}"
    assert "s room" not in editor.get(alerts).text
    assert editor.post(alerts, {"action": "remove", "channel": channel.pk}).status_code == 404
    assert boss.get("/admin/").text.count("Confirm the client") == 2

    edit(boss, elm, client=OAK)
    assert heard() == ["oak-blog"]
    edit(boss, elm, client=OAK, confirm_client="on")
    assert heard() == ["elm-shop", "oak-blog"]
    assert editor.post(alerts, {"action": "test", "channel": channel.pk}).status_code == 404


def test_an_editor_cannot_add_a_clients_channel_and_one_without_products_can_be_removed(products, member, boss):
    shop, _blog, elm = products
    form = {"action": "add", "kind": "webhook", "target": "http://127.0.0.1/a", "language": "en", "for_client": "on"}
    member("Editor", shop).post(f"/admin/alerts/?product_id={shop.pk}", form)
    assert list(Channel.objects.values_list("product", "client")) == [(shop.pk, "")]

    channel = add_channel(None, "webhook", "http://127.0.0.1/b", client="Elm")
    assert "Client: Elm" not in boss.get(f"/admin/alerts/?product_id={shop.pk}").text
    change_product(elm, client="")
    boss.post(f"/admin/alerts/?product_id={shop.pk}", {"action": "remove", "channel": channel.pk})
    assert Channel.objects.count() == 1


def test_the_dashboard_leads_with_the_products_that_need_a_person(make_product, boss):
    names = ("well", "paused", "old errors", "no days", "broken", "unread")
    made = {name: make_product(name, [f"http://127.0.0.1/{number}"]) for number, name in enumerate(names)}
    make_product("empty")
    api.set_schedule("paused", enabled=False, days="none")
    api.set_days("no days", "none")
    break_page(made["old errors"], from_first_crawl=True)
    break_page(made["broken"])
    Task.objects.create(kind="import", product=made["unread"], state="failed", error=["No answer.", {}])
    answer = boss.get("/admin/")
    assert [
        (each.product.name, each.is_urgent, str(each.reasons[0].words)) for each in answer.context["attention"]
    ] == [
        ("broken", True, "New errors: 1"),
        ("unread", True, "Import failed"),
        ("old errors", False, "Errors still open: 1"),
        ("no days", False, "No run days"),
        ("empty", False, "No pages"),
    ]
    assert "Products that need attention: 5 of 7" in answer.text
