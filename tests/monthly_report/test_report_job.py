from datetime import datetime

import pytest
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.jobs.kinds import kind_of
from knugi.models import Task
from knugi.products import change_product
from tests.support.mail import MailServer


@pytest.fixture
def mail(story, settings):
    with MailServer() as server:
        server.use(settings)
        story.crawl("06-10 09:00")
        story.at("07-01 09:00")
        yield server


def test_it_mails_last_month_to_each_channel_in_its_language(story, mail):
    add_channel("shop", "email", "a@example.com", "ja")
    add_channel("shop", "email", "b@example.com", "en")
    add_channel(None, "email", "operator@example.com")
    api.create_job("monthly", "0 9 1 * *", "report", product="shop")
    call_command("sched", "run", "monthly")
    assert mail.recipients == [["a@example.com"], ["b@example.com"]]
    subjects = ["shop サイト点検レポート（2030年6月）", "shop: site health report, June 2030"]
    assert [letter["Subject"].strip() for letter in mail.letters] == subjects
    (file,) = mail.letters[0].iter_attachments()
    assert (file.get_filename(), "日ごとの推移" in file.get_content()) == ("shop-2030-06-ja.html", True)


def test_the_channel_of_its_confirmed_client_gets_a_mail_apart_and_keeps_its_addresses_to_itself(story, mail):
    def reports():
        return [letter["To"] for letter in mail.letters if "site health report" in letter["Subject"]]

    change_product(story.product, client="Acme")
    add_channel(None, "email", "acme@example.com, gone@example.com", client="Acme", name="Acme")
    api.create_job("monthly", "", "report", product="shop")
    add_channel("shop", "email", "a@example.com")
    with pytest.raises(CommandError):
        call_command("sched", "run", "monthly")
    assert reports() == ["acme@example.com, gone@example.com", "a@example.com"]
    said = " ".join(map(str, Task.objects.get(kind="report").lines.all()))
    assert "sent to Acme (E-mail)" in said and "acme@" not in said and "gone@" not in said
    change_product(story.product, confirmed_client="")
    call_command("sched", "run", "monthly")
    assert reports()[2:] == ["a@example.com"]


def test_a_refused_recipient_fails_it_and_a_retry_sends_nobody_a_second_copy(mail):
    api.create_job("monthly", "", "report", product="shop", to="a@example.com, gone@example.com", retries=1)
    with pytest.raises(CommandError):
        call_command("sched", "run", "monthly")
    task = Task.objects.get(kind="report")
    assert (task.state, task.attempts, mail.recipients) == ("failed", 2, [["a@example.com"]])


def test_it_mails_only_where_its_owner_may(story, mail):
    owner = User.objects.create_user("owner", is_staff=True)
    story.product.members.add(owner)
    owner.groups.set([Group.objects.get(name="Editor")])
    for to in ("", "not an address"):
        with pytest.raises(ValidationError, match="e-mail"):
            api.create_job("monthly", "", "report", product="shop", to=to, owner="owner")
    api.create_job("monthly", "", "report", product="shop", to="a@example.com", owner="owner")
    owner.groups.set([Group.objects.get(name="Viewer")])
    with pytest.raises(ValidationError, match="may not mail"):
        api.update_job("monthly", to="b@example.com")
    with pytest.raises(CommandError):
        call_command("sched", "run", "monthly")
    assert mail.letters == []


def test_it_waits_for_the_end_of_the_products_own_month(story, mail):
    api.set_schedule("shop", timezone="America/New_York")
    job = api.create_job("monthly", "0 9 1 * *", "report", product="shop", to="a@example.com")
    task = kind_of("report").create_task(job)
    assert (task.options["month"], task.not_before) == ("2030-06", datetime.fromisoformat("2030-07-01 00:00-04:00"))
