"""Each service is a mock on loopback. Real addresses are only recognised, and nothing is sent to them."""

import json
import re
from urllib.parse import parse_qs

import pytest
from bs4 import BeautifulSoup
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.utils import translation

from knugi import api
from knugi.alerts import chats, transports
from knugi.alerts.channels import add_channel, send_test
from knugi.messages import Refusal
from knugi.models import HistoryEntry
from knugi.models.alerts import Channel
from knugi.net.chat_addresses import chatwork_endpoint, service_at
from tests.support.sites import text

TOKEN = "t0ken5ecret"
ROOM = "/v2/rooms/42/messages"
CONSOLE = "http://127.0.0.1:8000/admin/"
HOSTILE = (
    "``` @everyone <@1> <users/all> <at>All</at> [toall] [/code][To:1] [pay](https://evil.example/) "
    '<a href="https://evil.example">x</a> *b* {{{DATE(2030-01-01T00:00:00Z)}} `'
)
WORKFLOW = "https://default1.2e.environment.api.powerplatform.com:443/powerautomate/automations/direct/workflows/1/x"


def alert_of(words, sections=1, causes=1):
    page = {"url": f"https://shop.example/{words}", "detail": words}
    cause = {"label": words, "note": "", "advice": "Mend it.", "window": "", "link": CONSOLE, "pages": [page] * 3}
    cause["differences"] = [{"field": "Title", "before": "Tea", "after": words}]
    section = {"heading": "New errors: 5", "causes": [cause] * causes, "more_causes": 2}
    alert = {"headline": words, "subject": "[Knugi] [toall]", "link": CONSOLE, "digest": False}
    return alert | {"sections": [section] * sections}


def teams_runs(payload):
    (attachment,) = payload["attachments"]
    assert (payload["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    assert {each["type"] for each in attachment["content"]["body"]} == {"RichTextBlock"}
    return [run for each in attachment["content"]["body"] for run in each["inlines"]]


def test_a_break_reaches_each_service_in_its_own_form(shop, deploy, sites):
    mock = sites(9)
    paths = {"teams": "/t", "google_chat": "/g", "discord": "/d?thread_id=7&wait=true", "chatwork": ROOM}
    mock.routes = dict.fromkeys(paths.values(), text("{}"))
    for kind, path in (paths | {"discord": "/d/slack?thread_id=7"}).items():
        add_channel(shop, kind, mock.url(path), token=TOKEN if kind == "chatwork" else "")
    deploy(shop, text("Gone", 404), 0, 1, 2)
    api.run_pass()
    hits = {kind: next(hit for hit in mock.log if hit.path == path) for kind, path in paths.items()}
    assert "now answer 404" in teams_runs(json.loads(hits["teams"].body))[0]["text"]
    card = json.loads(hits["google_chat"].body)
    assert (set(card), "now answer 404" in card["fallbackText"]) == ({"fallbackText", "cardsV2"}, True)
    assert "/p/0" in json.loads(hits["discord"].body)["content"]
    assert "now answer 404" in parse_qs(hits["chatwork"].body.decode())["body"][0]
    assert hits["chatwork"].headers["Content-Type"] == "application/x-www-form-urlencoded"
    assert [hit.headers["X-ChatWorkToken"] for hit in hits.values()] == [None, None, None, TOKEN]


def test_crawled_text_stays_text_in_teams():
    runs = teams_runs(chats.teams_payload(alert_of(HOSTILE)))
    assert {run["selectAction"]["url"] for run in runs if "selectAction" in run} == {CONSOLE}
    assert not re.search(r"<|\{\{", "".join(run["text"] for run in runs))


def test_crawled_text_stays_text_in_google_chat():
    payload = chats.google_chat_payload(alert_of(HOSTILE))
    widgets = payload["cardsV2"][0]["card"]["sections"][0]["widgets"]
    tree = BeautifulSoup("".join(each["textParagraph"]["text"] for each in widgets), "html.parser")
    assert {(each.name, each.get("href")) for each in tree.find_all()} == {("b", None), ("br", None), ("a", CONSOLE)}
    assert not re.search(r"://|evil\.example", tree.get_text() + payload["fallbackText"])
    assert "<" not in payload["fallbackText"]


def test_crawled_text_stays_text_in_discord():
    payload = chats.discord_payload(alert_of(HOSTILE))
    outside_code = re.sub(r"```[^`]+```|`[^`]+`", "", payload["content"])
    assert outside_code.split("\n") == [
        "", "**New errors: 5**", f"[Details](<{CONSOLE}>)", "", f"[Open Knugi](<{CONSOLE}>)",
    ]  # fmt: skip
    assert payload["allowed_mentions"] == {"parse": []}


def test_crawled_text_stays_text_in_chatwork():
    body = chats.chatwork_body(alert_of(HOSTILE))
    assert re.findall(r"\[(.*?)\]", body) == ["info", "title", "/title", "code", "/code", "code", "/code", "/info"]
    assert "evil" not in re.sub(r"\[code\].*?\[/code\]", "", body, flags=re.S)


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("words", ["a", "茶" * 400, "🍵" * 400, "<&" * 200], ids=["short", "kanji", "emoji", "markup"])
def test_the_largest_alert_is_within_each_limit(words, language):
    alert = alert_of(words, sections=7, causes=10)
    with translation.override(language):
        assert len(chats.discord_payload(alert)["content"].encode("utf-16-le")) <= 2 * 2000
        assert len(json.dumps(chats.teams_payload(alert), ensure_ascii=False).encode()) < 28_000
        assert len(json.dumps(card := chats.google_chat_payload(alert), ensure_ascii=False).encode()) < 32_000
        assert len(card["cardsV2"][0]["card"]["sections"][0]["widgets"]) <= 100
        assert len(chats.chatwork_body(alert)) <= 10_000
        slack = chats.slack_payload(alert)["text"]
        assert (len(slack) <= 40_000, slack.endswith(CONSOLE)) == (True, True)


def test_very_many_products_are_within_the_limits():
    alert = alert_of("a", causes=100) | {"products": ["a" * 100] * 100}
    assert len(chats.discord_payload(alert)["content"]) <= 2000
    assert len(chats.google_chat_payload(alert)["cardsV2"][0]["card"]["sections"][0]["widgets"]) <= 100


def test_a_teams_card_has_one_button():
    card = chats.teams_payload(alert_of("a", causes=3))["attachments"][0]["content"]
    assert card["actions"] == [{"type": "Action.OpenUrl", "title": "Open Knugi", "url": CONSOLE}]


def test_what_is_left_out_is_counted_and_the_links_stay():
    content = chats.discord_payload(alert_of("x" * 150, sections=2, causes=10))["content"]
    listed, counted = content.count("[Details]"), map(int, re.findall(r"Other causes: (\d+)", content))
    assert (0 < listed < 20, listed + sum(counted), content.count("**New errors")) == (True, 24, 2)
    assert "Before (Title): Tea" in content
    assert content.endswith(f"[Open Knugi](<{CONSOLE}>)")


@pytest.mark.parametrize(
    ("address", "kind"),
    [
        (WORKFLOW, "teams"),
        ("https://prod-1.japaneast.logic.azure.com:443/workflows/1/triggers/manual/paths/invoke", "teams"),
        ("https://corp.webhook.office.com/webhookb2/1", "teams"),
        (" https://chat.googleapis.com/v1/spaces/A/messages?key=1", "google_chat"),
        ("https://discordapp.com/api/v10/webhooks/1/x", "discord"),
        ("https://hooks.slack.com/services/T/B/x", "slack"),
        ("https://www.chatwork.com/#!rid42", "chatwork"),
        ("https://hooks.slack.com/triggers/T/1/x", ""),
        ("https://chat.googleapis.com.example/", ""),
        ("https://example.com/https://discord.com/api/webhooks/1/x", ""),
    ],
)
def test_a_service_is_known_by_its_address(address, kind):
    assert service_at(address) == kind


@pytest.mark.parametrize(
    "room", ["42", "rid42", "https://www.chatwork.com/#!rid42-99", f"http://api.chatwork.com{ROOM}"]
)
def test_a_chatwork_room_in_any_spelling(room):
    assert chatwork_endpoint(room) == f"https://api.chatwork.com{ROOM}"


def test_a_stored_channel_of_another_kind_gets_its_services_form(monkeypatch):
    monkeypatch.setattr(transports, "post_json", lambda _url, payload, _timeout: set(payload))

    def fields(kind, target):
        return transports._post(alert_of("x"), Channel(kind=kind, target=target), 1)

    assert fields("slack", WORKFLOW) == {"type", "attachments"}
    assert fields("webhook", WORKFLOW) == {"type", "attachments", *alert_of("x")}
    assert fields("webhook", "https://chat.googleapis.com/v1/spaces/A/messages") == {"fallbackText", "cardsV2"}


def test_the_command_recognises_names_and_renames(db, capsys):
    call_command("alerts", "add", "email", "https://discord.com/api/webhooks/1/x", "--all", "--name", "SEO")
    assert "one of Discord" in capsys.readouterr().err
    channel = Channel.objects.get()
    assert (channel.kind, str(channel)) == ("discord", "SEO (Discord)")
    call_command("alerts", "rename", channel.pk, "運用\nチーム")
    assert Channel.objects.get().name == "運用 チーム"


def test_chatworks_token_is_never_shown(make_product, site, admin_client, capsys):
    product = make_product()
    site.routes[ROOM] = text(f'{{"errors": ["Invalid API token {TOKEN}"]}}', 401)
    call_command("alerts", "add", "chatwork", site.url(ROOM), "--token", TOKEN, "--product", product.name)
    with pytest.raises(Refusal, match="Invalid API token …"):
        send_test(Channel.objects.get())
    call_command("alerts", "list", "--json")
    again = {"action": "add", "kind": "chatwork", "target": site.url(ROOM), "token": TOKEN, "language": "en"}
    page = admin_client.post(f"/admin/alerts/?product_id={product.pk}", again).text
    assert "already a channel" in page
    assert TOKEN not in page + str(capsys.readouterr()) + str(list(HistoryEntry.objects.values()))


@pytest.mark.parametrize(
    ("kind", "target", "token", "words"),
    [
        ("chatwork", "42", "", "Enter the Chatwork API token"),
        ("chatwork", "42", "a\r\nX: b", "Enter the Chatwork API token"),
        ("chatwork", "https://www.chatwork.com/", TOKEN, "room’s address"),
        ("slack", "https://chat.test/", TOKEN, "Only Chatwork"),
    ],
)
def test_bad_values_are_named(db, kind, target, token, words):
    with pytest.raises(ValidationError, match=words):
        add_channel(None, kind, target, token=token)
