"""Changes wait for Monday's digest, but for a large move. 3 June 2030 is a Monday."""

import io
import json
from datetime import datetime
from urllib.parse import parse_qs, urlsplit

import pytest
import time_machine
from django.core.management import call_command
from django.utils import timezone

from knugi import api
from knugi.alerts import digest
from knugi.alerts.channels import add_channel, set_digest
from knugi.alerts.dispatch import send_alerts
from knugi.models import Finding, Notice, Product
from knugi.models.alerts import Channel, Delivery
from knugi.workers.cron_pass import make_pass
from tests.alerts.conftest import Receiver
from tests.sources.helpers import sitemap
from tests.support.sites import html, redirect, text

POSTS = [f"/p/{number}" for number in range(12)]


@pytest.fixture
def at():
    """Moves the clock to a day of June 2030. It starts on Saturday the 1st."""

    def moment(day, hour):
        return datetime(2030, 6, day, hour, tzinfo=timezone.get_default_timezone())

    with time_machine.travel(moment(1, 1).timestamp()) as traveller:
        yield lambda day, hour: traveller.move_to(moment(day, hour).timestamp())


@pytest.fixture
def pass_at(at):
    def pass_at(day, hour):
        at(day, hour)
        make_pass(io.StringIO())

    return pass_at


@pytest.fixture
def blog(at, site, make_product, receiver, pass_at):
    """It keeps its sitemap. Its webhook takes the digest, and has heard its first import and crawl."""
    product = make_product("blog", address=site.origin)
    add_channel(product, "webhook", receiver.url, digest=True)
    site.fill(len(POSTS))
    site.routes |= {"/": html("Home"), "/sitemap.xml": sitemap(site, "/", *POSTS)}
    api.import_urls(product, site.url("/sitemap.xml"), keep=True)
    pass_at(1, 3)
    return product


def digests(receiver):
    """Each as the labels of its lines by their kind."""
    return [
        {part["kind"]: [cause["label"] for cause in part["causes"]] for part in alert["sections"]}
        for alert in receiver.take()
        if alert["digest"]
    ]


def have_outage(product, seconds=20):
    origin, now = f"https://{product.name}.example", timezone.now()
    about = {"subject_kind": "host", "subject": f"{origin}/", "code": "short_outage", "key": origin}
    product.findings.create(
        **about, values={"seconds": seconds}, severity="notice", state="resolved", opened_at=now, resolved_at=now
    )


def have_a_busy_week(blog, site):
    site.routes |= {path: html(f"{path} | Blog") for path in POSTS}
    site.routes["/"] = html("Home", '<meta name="description" content="Our summer sale is on: 20% off all teas.">')
    site.routes |= {"/p/0": text("Gone", 410), "/p/1": text("Oops", 500), "/p/2": html("")}
    site.routes |= {path: html(path) for path in ("/new/1", "/new/2")}
    site.routes["/sitemap.xml"] = sitemap(site, "/", *POSTS[1:], "/new/1", "/new/2")
    have_outage(blog)


def test_a_week_is_told_once_from_monday_at_nine_with_links_that_open(
    blog, site, receiver, pass_at, client, admin_user
):
    have_a_busy_week(blog, site)
    pass_at(2, 3)
    pass_at(3, 8)
    assert digests(receiver) == []
    pass_at(3, 9)
    (alert,) = receiver.take()
    assert (alert["subject"], alert["product"]) == ("[Knugi] blog: Weekly digest", "blog")
    said = {part["kind"]: part["causes"][0]["label"] for part in alert["sections"]}
    assert list(said) == ["open", "site_changes", "key_pages", "warnings", "deleted", "added", "outages"]
    assert said["open"] == "/p/1: The page answers 5xx"
    assert "Title changed" in said["site_changes"]
    assert "Our summer sale" in said["key_pages"]
    assert said["warnings"].startswith("/p/2: ")
    assert (said["deleted"], said["added"]) == ("/p/0", "/new/1, /new/2")
    assert said["outages"] == "https://blog.example, for 20 seconds in all"
    client.force_login(admin_user)
    for part in alert["sections"]:
        link = urlsplit(part["causes"][0]["link"])
        assert client.get(f"{link.path}?{link.query}").status_code == 200, link
    pass_at(3, 10)
    assert receiver.take() == []
    pass_at(10, 9)
    assert digests(receiver) == []  # though an error is still open


def test_a_first_import_and_a_first_crawl_are_no_news(blog, site, sites, make_product, receiver, pass_at):
    other = sites(2)
    product = make_product("other", [other.url("/missing")], address=other.origin)
    add_channel(product, "webhook", receiver.url, digest=True)
    other.routes |= {"/": html(""), "/sitemap.xml": sitemap(other, "/")}
    api.import_urls(product, other.url("/sitemap.xml"), keep=True)
    pass_at(2, 3)
    pass_at(3, 9)
    assert product.findings.open_errors().exists()
    assert digests(receiver) == []


def test_a_line_about_one_target_names_it(blog, site, sites, receiver, pass_at):
    other = sites(2)
    Product.objects.filter(pk=blog.pk).update(check_links="all")
    site.routes["/p/1"] = html("/p/1", body=f'<a href="/missing">Ours</a> <a href="{other.url("/old")}">Theirs</a>')
    pass_at(2, 3)
    pass_at(3, 9)
    (told,) = digests(receiver)
    assert {"/missing: A link is broken (404)", f"{other.url('/old')}: A link to another site is broken (404)"} <= set(
        told["warnings"]
    )


def test_a_digest_comes_late_when_no_pass_runs_on_monday(blog, site, receiver, pass_at):
    site.routes["/"] = html("Summer sale")
    pass_at(2, 3)
    pass_at(5, 2)
    assert digests(receiver) == [{"key_pages": ["/: Title changed from “Home” to “Summer sale”"]}]
    have_outage(blog)
    pass_at(9, 23)
    assert digests(receiver) == []
    pass_at(10, 9)
    assert [list(each) for each in digests(receiver)] == [["outages"]]


def test_a_large_move_is_told_at_once_and_once_and_a_small_one_is_not(blog, site, receiver, pass_at):
    def move(paths):
        site.routes |= {path: redirect(f"/posts{path}", 301) for path in paths}
        site.routes |= {f"/posts{path}": html(path) for path in paths}

    move(POSTS[:3])
    pass_at(2, 3)
    assert receiver.take() == []
    pass_at(4, 3)
    receiver.take()
    move(POSTS[3:9])
    pass_at(5, 3)
    ((section,),) = [alert["sections"] for alert in receiver.take()]
    assert (section["kind"], section["heading"]) == ("changed", "Addresses that moved: 6")
    (cause,) = section["causes"]
    assert "moved to new addresses" in cause["label"]
    assert cause["pages"][0]["detail"] == f"New address: {site.url('/posts/p/3')}"
    pass_at(5, 4)
    pass_at(6, 3)
    assert receiver.take() == []


@pytest.fixture
def clients(at, make_product):
    return [make_product(f"client{number}") for number in range(3)]


def post_on_monday(at):
    at(3, 9)
    digest.post_digests(timezone.now())
    send_alerts()


def test_each_destination_gets_one_message_about_its_own_products(clients, sites, at):
    shared, own, program, silent = (Receiver(sites(number)) for number in range(5, 9))
    for product, chat in zip(clients, (shared, shared, own), strict=True):
        add_channel(product, "slack", chat.url)
    add_channel(None, "webhook", program.url, digest=True)
    add_channel(None, "webhook", silent.url)
    add_channel(None, "slack", f"{silent.url}?b", digest=False)
    for product in clients:
        have_outage(product)
    post_on_monday(at)
    for endpoint, names in ((shared, clients[:2]), (own, clients[2:]), (program, clients)):
        (message,) = endpoint.take()
        assert [product for product in clients if product.name in json.dumps(message)] == names
    assert silent.take() == []


def test_passes_that_overlap_post_one_digest(clients, receiver, at, monkeypatch):
    add_channel(None, "slack", receiver.url)
    have_outage(clients[0])
    real = digest._post

    def overtaken(*arguments):
        monkeypatch.setattr(digest, "_post", real)
        assert digest.post_digests(timezone.now())
        return real(*arguments)

    monkeypatch.setattr(digest, "_post", overtaken)
    post_on_monday(at)
    assert len(receiver.take()) == 1


def test_a_crash_while_posting_neither_loses_nor_repeats_it(clients, receiver, at, monkeypatch):
    add_channel(None, "slack", receiver.url)
    for product in clients:
        have_outage(product)
    real = digest.post

    def die(*arguments, **values):
        real(*arguments, **values)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(digest, "post", die)
        post_on_monday(at)
    post_on_monday(at)
    (message,) = receiver.take()
    assert "Short outages: 3" in message["text"]


def test_one_products_fault_stops_no_digest(clients, receiver, at):
    add_channel(None, "webhook", receiver.url, digest=True)
    for product in clients:
        have_outage(product)
    Finding.objects.filter(product=clients[0]).update(values={})
    post_on_monday(at)
    assert [len(each["outages"]) for each in digests(receiver)] == [2]
    assert Notice.objects.get().product == clients[0]


def test_monday_is_that_of_the_products_time_zone(clients, receiver, at, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    api.set_schedule(clients[0], timezone="America/New_York")
    add_channel(clients[0], "slack", receiver.url)
    have_outage(clients[0])
    at(3, 21)
    assert not digest.post_digests(timezone.now())
    at(3, 22)
    assert digest.post_digests(timezone.now())


def test_thirty_sites_stay_short_in_every_form(at, make_product, sites, mail_server):
    mock = sites(9)
    paths = {kind: f"/{kind}/rooms/1/messages" for kind in ("slack", "teams", "google_chat", "discord", "chatwork")}
    paths["discord"] += "?wait=true"
    mock.routes = dict.fromkeys(paths.values(), text("{}"))
    for kind, path in paths.items():
        add_channel(None, kind, mock.url(path), token="t" if kind == "chatwork" else "")
    add_channel(None, "email", "a@example.com", "ja")
    for number in range(30):
        have_outage(make_product(f"client{number}"), seconds=100 + number)
    post_on_monday(at)
    (letter,) = mail_server.letters
    assert "週次ダイジェスト" in letter["Subject"]
    assert sorted(hit.path for hit in mock.log) == sorted(paths.values())
    bodies = [
        str(parse_qs(hit.body.decode()) if "chatwork" in hit.path else json.loads(hit.body)) for hit in mock.log
    ] + [letter.get_body(form).get_content() for form in ("plain", "html")]
    for body in bodies:
        assert 5 <= body.count("code=short_outage") <= 15
        assert body.index("client29: ") < body.index("client28: ")
    assert not Delivery.objects.filter(sent_at=None).exists()


def test_the_command_and_the_shell_choose_the_digest(clients, receiver):
    for number, arguments in enumerate((["slack"], ["slack", "--no-digest"], ["webhook"], ["webhook", "--digest"])):
        call_command("alerts", "add", arguments[0], f"{receiver.url}{number}", "--all", *arguments[1:])
    assert [channel.digest for channel in Channel.objects.all()] == [True, False, False, True]
    first, second = Channel.objects.all()[:2]
    call_command("alerts", "set", first.pk, "--no-digest")
    set_digest(second, True)
    assert [channel.digest for channel in Channel.objects.all()[:2]] == [False, True]


def test_what_is_committed_just_after_a_digest_was_read_is_in_the_next_one_only(blog, site, receiver, at, pass_at):
    api.set_days(blog, "none")
    pass_at(3, 9)
    receiver.take()
    # These were seen before the digest was read, and are stored after it.
    at(3, 8)
    site.routes["/"] = html("Sale")
    api.crawl(blog, site.url("/"))
    have_outage(blog)
    pass_at(10, 9)
    (told,) = digests(receiver)
    assert {"key_pages", "outages"} <= told.keys()
    pass_at(17, 9)
    assert digests(receiver) == []
