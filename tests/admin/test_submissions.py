"""Every form acts once."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.db.models import F
from django.test import Client
from playwright.sync_api import expect

from knugi.admin import crawling, submissions
from knugi.admin.submissions import FORM_ID
from knugi.crawl.deploy_hook import product_for, revoke_token
from knugi.models import Product, Run, Task
from knugi.models.submissions import Submission
from knugi.web_api.tokens import revoke_tokens
from tests.admin.tabs import Tab
from tests.admin.walking import addresses

CRAWL = "/admin/knugi/run/now/"


@pytest.fixture
def product(make_product):
    return make_product(urls=["https://shop.test/a"])


@pytest.fixture
def crawl(boss, product):
    return Tab(boss, CRAWL, "[name=interval_seconds]")


def age(span):
    Submission.objects.update(sent_at=F("sent_at") - span)


def test_every_form_of_the_console_has_an_id_of_its_own(boss, broken_shop):
    ids = []
    for _name, address in addresses():
        if (answer := boss.get(address)).status_code == 200 and not answer.streaming:
            for form in BeautifulSoup(answer.text, "html.parser").select("form[method=post]"):
                ids.append(form.select_one(f"[name={FORM_ID}]")["value"])
    assert len(set(ids)) == len(ids) > 50


def test_simultaneous_requests_start_one_run_and_all_lead_to_it(boss, crawl):
    together = Barrier(4)

    def send(_):
        client = Client()
        client.cookies.update(boss.cookies)
        together.wait()
        try:
            return client.post(CRAWL, crawl.values)["Location"]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        places = set(pool.map(send, range(4)))
    assert places == {f"/admin/knugi/run/{Run.objects.get().pk}/change/"}


@pytest.mark.parametrize("first_answer_arrives", [True, False])
def test_a_repeat_gets_the_first_message_once(boss, first_answer_arrives):
    tab = Tab(boss, "/admin/knugi/product/add/", "[name=name]")
    tab.send(name="shop")
    if not first_answer_arrives:
        del boss.cookies["messages"]
    assert boss.get(tab.send(name="shop")["Location"]).text.count("shop was added.") == 1
    assert Product.objects.count() == 1


def test_a_repeated_message_keeps_its_link(boss):
    tab = Tab(boss, "/admin/auth/group/add/", "[name=name]")
    tab.send(name="<Agency>")
    del boss.cookies["messages"]
    assert "&lt;Agency&gt;</a>” was added" in boss.get(tab.send(name="<Agency>")["Location"]).text


@pytest.mark.parametrize(
    ("address", "button", "values"),
    [("/admin/alerts/", "[value=issue]", {"action": "issue"}), ("/admin/api/", "[name=create]", {"create": ""})],
)
def test_a_reload_does_not_show_a_token_that_has_been_revoked(boss, product, admin_user, address, button, values):
    tab = Tab(boss, address, button)
    token = re.search(r"knugi_[\w-]{43}", tab.send(**values).text)[0]
    assert revoke_token(product) or revoke_tokens(admin_user)
    later = boss.get(tab.send(**values)["Location"]).text
    assert "already sent" in later and token not in later
    assert product_for(product.pk, token) is None


def test_a_reload_never_replaces_a_token_and_none_is_stored(boss, product):
    tab = Tab(boss, "/admin/alerts/", "[value=issue]")
    token = re.search(r"knugi_[\w-]{43}", tab.send(action="issue").text)[0]
    assert token in tab.send(action="issue").text
    stored = str(list(Submission.objects.values()))
    assert token not in stored and tab.values[FORM_ID][0] not in stored

    age(submissions.ANSWER_LIFE)
    later = boss.get(tab.send(action="issue")["Location"]).text
    assert "already sent" in later and token not in later
    assert product_for(product.pk, token) == product


def test_old_answers_and_records_are_cleared_away(boss, crawl):
    crawl.send(interval_seconds=1)
    age(submissions.RECORD_LIFE)
    crawl.send(interval_seconds=2)
    age(submissions.ANSWER_LIFE)
    crawl.send(interval_seconds=3)
    assert [bool(each.answer) for each in Submission.objects.order_by("sent_at")] == [False, True]


def test_a_refused_form_can_be_sent_again_corrected_or_as_it_is(boss, make_product):
    taken = make_product("taken")
    tab = Tab(boss, "/admin/knugi/product/add/", "[name=name]")
    assert tab.send(name="taken").status_code == 200
    assert tab.send(name="free").status_code == 302
    taken.delete()
    assert tab.send(name="taken").status_code == 302


def test_a_form_that_was_refused_in_a_message_can_be_sent_again(crawl, product):
    product.pages.update(retired=True)
    assert "no pages to crawl" in crawl.send().text
    product.pages.update(retired=False)
    assert crawl.send().status_code == 302


def test_a_form_that_crashed_can_be_sent_again(crawl, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(crawling, "start_run", None)
        crawl.send()
    assert crawl.send().status_code == 302


def test_a_repeat_does_nothing_when_the_first_request_never_answered(crawl):
    crawl.send()
    Submission.objects.update(location="", answer="")
    age(submissions.MOST_WAIT)
    assert crawl.send().status_code == 409
    assert Run.objects.count() == 1


def test_another_file_is_no_repeat(boss, product):
    tab = Tab(boss, "/admin/import/?way=upload", "[name=source]")
    for path in ("a", "a", "b"):
        tab.send(source=SimpleUploadedFile("urls.txt", f"https://shop.test/{path}".encode()))
    assert Task.objects.filter(options__file="urls.txt").count() == 2


def test_a_script_with_only_a_csrf_token_acts_every_time(boss, crawl):
    for _ in range(2):
        boss.post(CRAWL, {"csrfmiddlewaretoken": crawl.values["csrfmiddlewaretoken"]})
    assert Run.objects.count() == 2


def test_a_double_click_a_reload_and_the_back_button_in_a_browser(console, admin_user, product):
    console.log_in(admin_user)
    page = console.open(CRAWL)
    page.get_by_role("button", name="Start the crawl").dblclick()
    expect(page.get_by_text("0 of 1")).to_be_visible()
    assert Run.objects.count() == 1
    page.go_back()
    page.get_by_role("button", name="Start another crawl").click()
    expect(page.get_by_text("0 of 1")).to_be_visible()
    assert Run.objects.count() == 2

    console.open("/admin/alerts/").get_by_role("button", name="Make a token").click()
    token = page.locator(".copyable code").first.inner_text()
    page.reload()
    expect(page.get_by_text(token)).to_be_visible()
    assert product_for(product.pk, token) == product
