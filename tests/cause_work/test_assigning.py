"""A cause's assignee, ticket and notes."""

import io
import json

import pytest
from bs4 import BeautifulSoup
from django.contrib.auth.models import User
from django.utils import timezone

from knugi import api
from knugi.cause_work.assigning import assigned_to, check_ticket
from knugi.console_links import admin_url
from knugi.messages import Refusal
from knugi.models.cause_work import CauseWork
from tests.support.mail import MailServer
from tests.support.web_api import reader


def cause(product, key="404"):
    """Opens one, without a crawl."""
    about = {"subject_kind": "host", "subject": "https://shop.test/", "values": {"status": key, "url": ""}}
    product.findings.create(code="http_error", key=key, severity="error", opened_at=timezone.now(), **about)
    return product.findings.filter(code="http_error", key=key)


def page_of(product, code="http_error", key="404"):
    return admin_url("knugi_finding_changelist", product_id=product.pk, code=code, key=key)


def card_of(client, product, *cause):
    return BeautifulSoup(client.get(page_of(product, *cause)).text, "html.parser").select_one("#work")


def form_of(client, product):
    form = card_of(client, product).form
    fields = {each["name"]: each.get("value", "") for each in form.select("input")}
    return fields | {"assignee": form.select_one("option[selected]")["value"]}


def save(client, product, form=None, **values):
    return client.post(admin_url("cause_work"), (form or form_of(client, product)) | values, follow=True)


def exported(product):
    api.export_table("findings", file := io.BytesIO(), product=product, format="jsonl")
    return [json.loads(line) for line in file.getvalue().splitlines()]


@pytest.fixture
def product(make_product):
    return make_product()


def test_the_assignee_gets_one_mail_and_none_for_taking_it_themselves(product, member, settings):
    findings, editor, viewer = cause(product), member("Editor", product), member("Viewer", product).user
    User.objects.update(email="team@example.com")
    with MailServer() as server:
        server.use(settings)
        save(editor, product, assignee=editor.user.pk)
        assert "no mail" not in save(editor, product, assignee=viewer.pk).text
        assert api.assign(findings, viewer) == (0, None)
    (letter,) = server.letters
    assert letter["Subject"].startswith("[Knugi] Assigned to you: shop: ")
    assert f"{editor.user} has assigned" in letter.get_content()
    assert page_of(product) in letter.get_content()


@pytest.mark.parametrize(
    ("address", "has_server", "reason"),
    [("", True, "no e-mail address"), ("a@example.com", False, "No mail server"), ("gone@example.com", True, "550")],
)
def test_without_a_mail_the_assigner_is_told_so_and_the_dashboard_tells_the_assignee(
    product, boss, member, settings, address, has_server, reason
):
    findings, viewer = cause(product), member("Viewer", product)
    User.objects.update(email=address)
    with MailServer() as server:
        if has_server:
            server.use(settings)
        assert reason in save(boss, product, assignee=viewer.user.pk).text
    assert "1 open cause is assigned to you" in viewer.get("/admin/").text
    assert "assigned to you" not in boss.get("/admin/").text
    api.accept(findings)
    assert "assigned to you" not in viewer.get("/admin/").text


@pytest.mark.parametrize(
    "leave",
    [
        lambda user: user.products.remove(user.products.get(name="shop")),
        lambda user: user.groups.clear(),
        lambda user: User.objects.filter(pk=user.pk).update(is_active=False),
        lambda user: user.delete(),
    ],
    ids=["product", "group", "deactivated", "deleted"],
)
def test_the_cause_of_someone_who_has_left_is_nobodys_and_keeps_their_notes(product, make_product, boss, member, leave):
    findings, user = cause(product), member("Editor", product, make_product("other")).user
    api.assign(findings, user)
    api.add_note(findings, "Asked the host", by=user)
    assert not assigned_to(findings, None)
    leave(user)
    assert assigned_to(findings, None)
    assert exported(product)[0]["assignee"] == ""
    assert list(card_of(boss, product).dl.stripped_strings)[:4] == [
        "Assignee",
        "Nobody",
        user.username,
        "Asked the host",
    ]


def test_only_those_who_can_see_the_product_are_offered_or_taken(product, make_product, boss, member):
    findings, outsider = cause(product), member("Editor", make_product("other")).user
    assert outsider.username not in boss.get(page_of(product)).text
    assert "valid choice" in save(boss, product, assignee=outsider.pk).text
    with pytest.raises(Refusal, match="cannot see the findings of shop"):
        api.assign(findings, outsider.username)
    assert not CauseWork.objects.exists()


def test_the_inbox_shows_mine_and_nobodys(product, member):
    me, other = member("Editor", product), member("Editor", product).user
    for key, user in (("404", me.user), ("410", other), ("500", None)):
        api.assign(cause(product, key), user)

    def listed(whose):
        soup = BeautifulSoup(me.get(admin_url("inbox", assignee=whose, tray="new")).text, "html.parser")
        rows = soup.select(".entries li")
        return [(row.a["href"].split("key=")[1][:3], row.strong and row.strong.text) for row in rows]

    assert listed("me") == [("404", me.user.username)]
    assert listed("nobody") == [("500", None)]
    assert len(listed("")) == 3
    assert me.get(admin_url("inbox", assignee="2")).status_code == 404


@pytest.mark.parametrize(
    "url",
    [
        *("javascript:alert(1)", "data:text/html,a", "//a.test/1", "ftp://a.test", "http:a.test", "https://", "PROJ-1"),
        *("https://a.test/a b", "https://a.test/\0", "https://me:secret@a.test/", "https://a.test/#" + "a" * 2048),
    ],
    ids=lambda url: url[:24],
)
def test_a_ticket_that_is_no_web_address_is_refused(url):
    with pytest.raises(Refusal):
        check_ticket(url)


@pytest.mark.parametrize("url", ["", "http://jira/browse/A-1", "HTTPS://a.test/view/課題#comment-1"])
def test_a_ticket_is_kept_as_it_was_written(url):
    assert check_ticket(f" {url} ") == url


def test_a_refused_form_keeps_the_note_and_a_viewer_reads_it_as_text(product, boss, member):
    cause(product)
    refused = save(boss, product, ticket="javascript:alert(1)", note="<b>Soon</b>")
    assert "starts with http://" in refused.text
    assert "&lt;b&gt;Soon" in refused.text
    assert f'value="{page_of(product)}"'.replace("&", "&amp;") in refused.text
    assert not CauseWork.objects.exists()
    form = form_of(boss, product)
    for _click in range(2):
        boss.post(admin_url("cause_work"), form | {"ticket": 'https://a.test/"><i>', "note": "<b>Soon</b>"})
    viewer = member("Viewer", product)
    card = card_of(viewer, product)
    assert (card.a["href"], card.text.count("<b>Soon</b>"), card.select("form, b, i")) == (
        'https://a.test/"><i>',
        1,
        [],
    )
    for screen in ("cause_work", "check_again", "false_alarm"):
        assert viewer.post(admin_url(screen), form | {"note": "Mine"}).status_code == 403


def test_an_old_tab_takes_no_cause_from_its_new_assignee(product, boss, member):
    findings, user = cause(product), member("Editor", product).user
    old = form_of(boss, product)
    api.assign(findings, user)
    assert "Changed meanwhile" in save(boss, product, old, note="Looking").text
    assert CauseWork.objects.get().assignee == user


def test_a_cause_that_comes_back_keeps_its_assignee_for_a_week_and_is_then_nobodys(story, boss, admin_user):
    story.crawl("06-01 03:00")
    story.crawl("06-02 03:00", noindex=[0])
    findings = story.product.findings.filter(code="became_noindex")
    api.assign(findings, admin_user)
    api.link_ticket(findings, "https://tracker.test/1")
    api.add_note(findings, "It was the plug-in")
    story.crawl("06-20 03:00")
    story.crawl("06-22 03:00", noindex=[1])
    assert not assigned_to(findings, None)
    story.crawl("06-23 03:00")
    story.crawl("10-01 03:00", noindex=[1])
    assert assigned_to(findings, None)
    rows = [row for row in exported(story.product) if row["code"] == "became_noindex"]
    assert [row["assignee"] for row in rows] == ["admin", "admin", ""]
    boss.force_login(admin_user)
    card = card_of(boss, story.product, "became_noindex", "")
    assert card.dl.dd.text == "Nobody"
    assert (card.details.a["href"], "It was the plug-in" in card.details.text) == ("https://tracker.test/1", True)


def test_the_export_and_the_api_end_with_the_advice_the_change_the_assignee_and_the_clicks(broken_shop, admin_user):
    product = broken_shop.product
    api.assign(product.findings.open_errors(), admin_user)
    product.pages.update(clicks=42)
    rows = exported(product)
    assert list(rows[0])[-6:] == ["resolved_at", "advice", "before", "after", "assignee", "clicks"]
    error = next(row for row in rows if row["severity"] == "error")
    assert "1200" in error["before"] and "1200" not in error["after"]
    assert (error["assignee"], error["clicks"], bool(error["advice"])) == ("admin", 42, True)
    assert (rows[0]["before"], rows[0]["assignee"]) == ("", "")
    assert reader(admin_user).get("/api/v1/findings").json()["items"] == rows
