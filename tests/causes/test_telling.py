"""An incident on the screens, in alerts and in a ticket."""

from io import StringIO
from urllib.parse import urlsplit

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from playwright.sync_api import expect

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.findings.wording import describe
from knugi.findings.wording.ticket import ticket
from knugi.models import Finding
from tests.alerts.conftest import SECRET_PATH

DESCRIPTION = '<meta name="description"[^>]*>'


def lose_text(inn):
    inn.edit("/room", "<p>.*</p>", "")
    api.crawl(inn.product)


def test_every_form_of_alert_leads_with_the_reach_and_links_to_the_ticket(inn, receiver, mail_server, admin_client):
    add_channel(inn.product, "webhook", receiver.url)
    add_channel(inn.product, "slack", receiver.url + "?slack")
    receiver.site.routes[SECRET_PATH + "?slack"] = receiver.site.routes[SECRET_PATH]
    add_channel(inn.product, "email", "a@example.com", language="ja")
    lose_text(inn)
    slack, hook = sorted(receiver.take(), key=len)
    (cause,), (letter,) = hook["sections"][0]["causes"], mail_server.letters
    before = cause["differences"][0]["before"]
    assert before[:20] in inn.product.pages.get(url=cause["pages"][0]["url"]).text.excerpt != ""
    assert hook["subject"] == "[Knugi] inn: New errors: 8"
    assert cause["label"] == f"8 of 8 pages like /room/* lost their text, {cause['window']}"
    assert slack["text"].startswith("[Knugi] inn: 8 of 8 pages like /room/* lost their text")
    assert letter["Subject"].lstrip().startswith("[Knugi] inn: /room/* の 8 ページ中 8 ページで本文がなくなりました")
    for text in (slack["text"], letter.get_body("plain").get_content(), letter.get_body("html").get_content()):
        assert before in text
    link = urlsplit(cause["link"])
    assert before in admin_client.get(f"{link.path}?{link.query}").context["ticket"]


def test_what_broke_comes_before_what_was_always_so(inn, admin_client):
    common = {"product": inn.product, "opened_at": timezone.now(), "from_first_crawl": True}
    room = inn.product.pages.get(url__endswith="/room/1")
    for key in "ABCDEF":
        Finding.objects.create(
            page=room, code="host_down", key=key, values={"cause": "dns"}, severity="error", **common
        )
    for page in inn.product.pages.filter(url__contains="news"):
        Finding.objects.create(page=page, code="description_missing", severity="warning", **common)
    inn.edit("/access|/$", DESCRIPTION, "")
    api.crawl(inn.product, [inn.site.url("/access"), inn.site.url("/")])

    overview = admin_client.get(f"/admin/knugi/product/{inn.product.pk}/overview/").context["causes"]
    # It is an error on the front page and a warning on the other, and still one cause.
    assert [(cause.title, cause.severity, cause.pages) for cause in overview[:2]] == [
        ("The description is gone", "error", 2),
        ("A is down", "error", 1),
    ]
    assert admin_client.get("/admin/").context["causes"][0].title == "The description is gone"
    still_open = admin_client.get("/admin/inbox/?tray=open").text
    assert "The description is missing (6 of 6 pages like /news.php?id=*)" in still_open

    inn.edit("/room/1", DESCRIPTION, "")
    with pytest.raises(CommandError):
        call_command("crawl", "inn", room.url, fail_on="warning", stdout=(out := StringIO()))
    assert [line.split()[1] for line in out.getvalue().splitlines()[1:5]] == ["description_missing"] * 3 + ["host_down"]
    assert admin_client.get(f"/admin/knugi/page/{room.pk}/change/").context["findings"][0].code == "description_missing"


def test_the_inbox_asks_as_often_for_many_causes_as_for_one(inn, admin_client):
    def queries():
        with CaptureQueriesContext(connection) as asked:
            admin_client.get("/admin/inbox/")
        return len(asked)

    lose_text(inn)
    for_one = queries()
    inn.edit("/news", "G-KUNUGI1234", "")
    inn.edit("/access", DESCRIPTION, "")
    api.crawl(inn.product)
    # The tag's script now fails, and all causes about targets take one more query together.
    assert queries() == for_one + 1


def test_crawled_text_stays_text_in_a_ticket(inn):
    hostile = "`` ![x](http://a.test/x)\n# <b> @team"
    now, page = timezone.now(), inn.product.pages.first()
    common = {"product": inn.product, "page": page, "opened_at": now, "last_good_at": now}
    Finding.objects.create(code="watch_lost", key="[a](b) <i> @team", values={"before": hostile}, **common)
    (incident,) = describe(inn.product.findings.all()).values()
    lines = ticket(incident, [page.url], "http://knugi.test/").splitlines()
    assert lines[0].startswith(r"# The watched field “\[a\](b) \<i\> `@team`” is gone")
    assert "- Before: ``` `` ![x](http://a.test/x) # <b> @team ```" in lines
    assert "- After: (none)" in lines


def test_the_ticket_is_copied_in_the_readers_language_without_the_clipboard_api(inn, console, admin_user):
    lose_text(inn)
    console.log_in(admin_user)
    console.speak("ja")
    console.page.add_init_script("delete Navigator.prototype.clipboard")
    page = console.open("/admin/inbox/")
    page.get_by_role("link", name="8 ページ中 8 ページ").click()
    button = page.locator("#ticket button")
    button.click()
    expect(button).not_to_have_text("チケットをコピー")
    page.evaluate("document.querySelector('main').append(document.createElement('textarea'))")
    page.locator("textarea:not([name])").press("Control+V")
    pasted = page.locator("textarea:not([name])").input_value()
    assert pasted.startswith("# /room/\\* の 8 ページ中 8 ページで本文がなくなりました\n\n")
    assert f"- `{inn.site.url('/room/7')}`\n" in pasted
    cause_page = page.url.partition("&tray=")[0]
    assert pasted.rstrip().endswith(f"<{cause_page}&incident={inn.product.incidents.get(code='text_lost').pk}>")
