"""An intruder's address in the texts that leave the console, where another cause names it."""

import io
import json

import pytest
from bs4 import BeautifulSoup
from django.contrib.auth.models import User
from django.template.loader import render_to_string
from django.utils import timezone

from knugi.alerts.errors import ErrorNews
from knugi.alerts.sender import RecipientOutcome
from knugi.alerts.wording import in_words
from knugi.cause_work.assigning import assign
from knugi.exports.exporting import export_table
from knugi.findings.causes import causes
from knugi.findings.wording.ticket import ticket
from knugi.models.alerts import Delivery, Fate
from knugi.net.urls import with_defanged

EVIL = "https://evil.example/"


@pytest.fixture
def hacked(make_product):
    product = make_product(address="https://shop.test")
    product.intruder_signs.create(kind="links", evidence=[], sites=["evil.example"])
    host = {"subject_kind": "host", "subject": EVIL, "key": EVIL[:-1], "values": {"cause": "timeout"}}
    product.findings.create(code="host_down", severity="error", opened_at=timezone.now(), **host)
    return product


def test_a_ticket_defangs_it_and_keeps_its_own_link(hacked):
    (cause,) = causes(hacked.findings.all(), most=1)
    text, link = ticket(cause.description, [EVIL], "https://knugi.test/?key=evil.example").rsplit("\n", 1)
    assert "evil[.]example" in text and "evil.example" not in text
    assert link == "<https://knugi.test/?key=evil.example>"


def test_a_mail_makes_no_link_of_it(hacked):
    delivery = Delivery.objects.create(product=hacked, content=ErrorNews(hacked, timezone.now()).sections)
    mail = BeautifulSoup(render_to_string("knugi/alerts/email.html", {"alert": in_words(delivery)}), "html.parser")
    assert "hxxps://evil[.]example/" in mail.li.text and not mail.li.a


def test_the_mail_to_an_assignee_defangs_it(hacked, monkeypatch):
    sent = []

    def send(mail, recipients, *_seconds):
        sent.append(mail)
        return dict.fromkeys(recipients, RecipientOutcome(Fate.SENT))

    monkeypatch.setattr("knugi.cause_work.assigning.send_by_smtp", send)
    assign(hacked.findings.all(), User.objects.create_superuser("boss", "boss@shop.test"))
    assert "evil[.]example" in sent[0].subject and "//evil.example" not in sent[0].body


def test_an_export_defangs_it_in_what_knugi_says_and_keeps_the_column_of_addresses(hacked):
    hacked.findings.update(code="became_redirect", key="", values={"url": EVIL, "status": 301, "towards": ""})
    export_table("findings", file := io.BytesIO(), format="jsonl")
    row = json.loads(file.getvalue())
    assert "hxxps://evil[.]example/" in row["detail"]
    assert row["url"] == EVIL


def test_its_subdomains_are_defanged_too():
    assert with_defanged("https://a1.evil.example/x", {"evil.example"}) == "hxxps://a1[.]evil[.]example/x"
