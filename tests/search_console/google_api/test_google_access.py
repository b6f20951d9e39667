"""The command and the screen, the key as a secret, and what an Editor can reach with it."""

import io
import logging

import pytest
from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from knugi import api
from knugi.messages import Refusal
from knugi.models import HistoryEntry, Task
from knugi.models.google import GoogleConnection, Inspection
from knugi.products import change_product, delete_product
from knugi.search_console.google.connecting import connect
from tests.admin.walking import addresses, tables, with_product
from tests.support.search_console import EMAIL, as_json, excluded, private_pem

SHOP, RIVAL = "https://shop.test", "https://rival.shop.test"
DOWNLOAD = f"Top pages,Clicks,Impressions,CTR,Position\n{SHOP}/,1200,9000,5%,3\n".encode()


def command(*args):
    out = io.StringIO()
    call_command("search_console", *map(str, args), stdout=out)
    return out.getvalue()


def post(client, product, do, **fields):
    fields = {name: SimpleUploadedFile("a", v) if isinstance(v, bytes) else v for name, v in fields.items()}
    return client.post(f"/admin/search-console/?product_id={product.pk}", {"do": do, **fields}, follow=True)


def property_of(product):
    return GoogleConnection.objects.filter(product=product).values_list("property_name", flat=True).first()


@pytest.fixture
def key(google, tmp_path):
    (tmp_path / "key.json").write_bytes(google.key_file())
    return tmp_path / "key.json"


@pytest.fixture
def shop(make_product):
    return make_product("shop", [f"{SHOP}/"], address=SHOP, enabled=False)


def test_the_command_reads_a_download_connects_and_disconnects(shop, google, key, read, tmp_path):
    (tmp_path / "Pages.csv").write_bytes(DOWNLOAD)
    command("shop", tmp_path / "Pages.csv")
    google.properties = dict.fromkeys([f"{SHOP}/", "sc-domain:shop.test"], "SITE_FULL_USER")
    assert command("shop", "--key", key) == f"{EMAIL} can read {SHOP}/.\n"
    assert "sc-domain:shop.test" in command("shop", "--key", key, "--property", "sc-domain:Shop.test")
    google.says = lambda url: excluded("2030-06-01T00:00:00Z", "SERVER_ERROR")
    read(shop, 2)
    assert "sc-domain:shop.test" in command("shop", "--key", key) and Inspection.objects.exists()

    command("shop", "--disconnect")
    assert not GoogleConnection.objects.exists() and not Inspection.objects.exists()
    assert shop.findings.get().state == "closed" and shop.pages.get().clicks == 1200


def test_the_command_names_what_is_wrong(shop, make_product, google, key):
    make_product("bare")
    for args, cause in (
        (["shop"], "Give one of"),
        (["shop", key, "--disconnect"], "Give one of"),
        (["shop", key, "--property", SHOP], "--property goes with --key"),
        (["shop", "--disconnect"], "not connected"),
        (["shop", "--key", key.parent / "none"], "cannot be read"),
        (["shop", "--key", key, "--property", "shop.test"], "Name a property as"),
        (["shop", "--key", key, "--property", RIVAL], "holds no page of"),
        (["bare", "--key", key], "site address first"),
        (["shop", key], "^(?!.*PRIVATE KEY)"),
    ):
        with pytest.raises(CommandError, match=cause):
            command(*args)
    google.active_keys = {1}
    with pytest.raises(CommandError, match="does not accept the key"):
        command("shop", "--key", key)
    assert not GoogleConnection.objects.exists()


def test_a_key_without_access_shows_its_address_and_works_once_that_is_added(shop, google, key, read):
    with pytest.raises(CommandError, match=f"{EMAIL} has no access.* add this address"):
        command("shop", "--key", key)
    read(shop, 2)
    assert shop.findings.get().severity == "warning"
    google.properties = {f"{SHOP}/": "SITE_FULL_USER"}
    read(shop, 3)
    assert property_of(shop) == f"{SHOP}/" and shop.findings.get().state == "resolved"


def test_a_failed_attempt_leaves_a_working_connection(connected, google):
    shop = connected()
    with pytest.raises(Refusal, match="left as it is"):
        connect(shop, google.key_file(), "sc-domain:shop.test")
    assert property_of(shop) == f"{SHOP}/" and not shop.findings.exists()


def test_the_screen_takes_a_download_and_a_key(shop, member, google, read):
    editor = member("Editor", shop)
    assert "Choose one key" in post(editor, shop, "connect").text
    assert "not a service account" in post(editor, shop, "connect", key=DOWNLOAD).text
    assert post(editor, shop, "upload", file=b"nothing").context["download_form"].errors
    assert "1,200" in post(editor, shop, "upload", file=DOWNLOAD).text

    answer = post(editor, shop, "connect", key=google.key_file())
    assert [message.level_tag for message in answer.context["messages"]] == ["warning"]
    page = BeautifulSoup(answer.text, "html.parser")
    assert page.select_one(".copyable code").text == EMAIL and "has no access" in page.text
    google.properties = {f"{SHOP}/": "SITE_FULL_USER"}
    for _twice in range(2):
        assert f"can read {SHOP}/" in post(editor, shop, "test").text
    assert Task.objects.live().get().kind == "google"

    assert "is disconnected" in post(editor, shop, "disconnect").text and not Task.objects.live().exists()
    assert "is not connected" in post(editor, shop, "test").text  # from an old tab


def test_a_page_shows_what_google_says_beside_what_knugi_sees(connected, member, google, read):
    shop, google.pages = connected(), {f"{SHOP}/": 4200}
    google.says = lambda url: excluded("2030-05-30T00:00:00Z", "ACCESS_FORBIDDEN", coverageState="<b>Blocked</b>")
    read(shop, 1)
    page = member("Viewer", shop).get(f"/admin/knugi/page/{shop.pages.get().pk}/change/").text
    card = BeautifulSoup(page, "html.parser").select_one("#google").text
    assert all(words in card for words in ("4,200", "2030-05-30", "forbidden (403)", "<b>Blocked</b>", "Indexable"))


def test_only_a_superuser_gives_a_stored_key_to_another_product(connected, shop, member, admin_client, google):
    google.properties = dict.fromkeys([f"{SHOP}/", f"{RIVAL}/"], "SITE_FULL_USER")
    stored = connected(name="rival", origin=RIVAL).google_connection
    answer = post(member("Editor", shop, stored.product), shop, "connect", stored=stored.pk)
    assert EMAIL not in answer.text and property_of(shop) is None
    assert post(member("Viewer", shop), shop, "connect", key=google.key_file()).status_code == 403
    post(admin_client, shop, "connect", stored=stored.pk)
    assert property_of(shop) == f"{SHOP}/"


@pytest.mark.parametrize("granted", [f"{SHOP}/", "sc-domain:shop.test", None])
def test_changing_the_address_or_the_pages_opens_no_other_site(shop, member, google, read, granted):
    google.properties = dict.fromkeys(filter(None, [granted, f"{RIVAL}/"]), "SITE_FULL_USER")
    google.pages = {f"{RIVAL}/": 99, f"{SHOP}/": 1}
    editor = member("Editor", shop)
    post(editor, shop, "connect", key=google.key_file())
    api.add_urls(shop, f"{RIVAL}/")
    for day, address in enumerate((SHOP, "", RIVAL), 2):
        change_product(shop, address=address)
        post(editor, shop, "test", property=f"{RIVAL}/")
        post(editor, shop, "connect", property=f"{RIVAL}/")
        read(shop, day)
        assert "rival" not in str(google.calls) and property_of(shop) == (granted or "")
        assert not shop.search_pages.filter(clicks=99).exists()
    assert shop.findings.lasting().get().code == "google_site_moved"


def test_connecting_after_a_member_took_another_clients_address_needs_the_property_named(connected, member, google):
    google.properties = dict.fromkeys([f"{SHOP}/", f"{RIVAL}/"], "SITE_FULL_USER")
    shop, _rival = connected(), connected(name="rival", origin=RIVAL)
    member("Editor", shop)
    change_product(shop, address=RIVAL)
    with pytest.raises(Refusal, match="belongs to another product"):
        connect(shop, google.key_file())
    assert property_of(shop) == f"{SHOP}/"
    connect(shop, google.key_file(), RIVAL)
    assert property_of(shop) == f"{RIVAL}/"


def test_a_folder_of_another_clients_site_needs_the_property_named(shop, make_product, member, google):
    google.properties = {f"{RIVAL}/": "SITE_FULL_USER"}
    make_product("rival", address=RIVAL)
    member("Editor", shop)
    change_product(shop, address=f"{RIVAL}/blog/")
    with pytest.raises(Refusal, match="belongs to another product"):
        connect(shop, google.key_file())
    assert google.calls == []


def test_a_client_without_a_site_address_is_known_by_its_pages(shop, make_product, member, google):
    google.properties = {"sc-domain:shop.test": "SITE_FULL_USER"}
    make_product("rival", [f"{RIVAL}/a"])
    member("Editor", shop)
    api.add_urls(shop, f"{RIVAL}/a")
    connect(shop, google.key_file())
    assert GoogleConnection.objects.get().sites == [f"{SHOP}/"]
    change_product(shop, address=RIVAL)
    with pytest.raises(Refusal, match="belongs to another product"):
        connect(shop, google.key_file())


def test_a_new_key_replaces_the_accounts_old_one_only_where_it_may(connected, member, google, site):
    google.properties = {"sc-domain:shop.test": "SITE_FULL_USER"}
    products = [connected(name=name, origin=f"https://{name}.shop.test") for name in ("a", "b", "c", "forged")]
    site.routes["/token"] = as_json({"access_token": google.tokens[0]})
    connect(products[3], google.key_file(token_uri=site.url("/token")))
    google.active_keys = {1}

    def renewed():
        return sorted(
            GoogleConnection.objects.filter(private_key=private_pem(1)).values_list("product__name", flat=True)
        )

    post(member("Editor", *products[:2]), products[0], "connect", key=google.key_file(1))
    assert renewed() == ["a", "b"]
    connect(products[0], google.key_file(1))
    assert renewed() == ["a", "b", "c"]


def test_the_key_is_in_one_table_on_no_screen_and_goes_with_its_product(connected, admin_client, google, read, caplog):
    caplog.set_level(logging.INFO)
    shop, google.active_keys = connected(), {0, 1}
    post(admin_client, shop, "connect", key=google.key_file(1))
    read(shop, 1)
    google.active_keys = {0}
    read(shop, 2)
    secrets = [private_pem(0).splitlines()[5], private_pem(1).splitlines()[5], "ya29."]

    def holds_secret(anything):
        return any(secret in str(anything) for secret in secrets)

    assert "(new secret)" in str(HistoryEntry.objects.first().changes)
    assert [model for model in tables() if holds_secret(list(model.objects.values()))] == [GoogleConnection]
    screens = (admin_client.get(with_product(address, shop)).getvalue() for _name, address in addresses())
    assert not any(map(holds_secret, screens)) and not holds_secret(caplog.text)
    api.create_job("peek", "", "query", sql="SELECT private_key FROM google_connections")
    assert "google_connections" in str(api.run_job("peek")[0].why_unsuccessful)
    delete_product(shop)
    assert not GoogleConnection.objects.exists()
