import gzip
import socket
from types import SimpleNamespace

import pytest

from knugi import api
from knugi.models import Finding, Notice, RobotsVersion, Task
from knugi.spot_checks.other_addresses import other_addresses
from knugi.spot_checks.robots_history import robots_changes
from tests.support.crawling import in_turn
from tests.support.sites import Answer, html, redirect, text


def sitemap(urls):
    entries = "".join(f"<url><loc>{url}</loc></url>" for url in urls)
    body = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
    return Answer(body.encode(), headers={"Content-Type": "application/xml"})


def kinds(receiver):
    return [cause[:2] for message in receiver.news() for cause in message]


def test_robots_txt_is_kept_when_its_rules_change(site, watch, next_pass):
    product = watch(site.fill(2))
    for rules in ("# 9:00\nDisallow: /a", "# 10:00\nDisallow: /a", "# 9:00\nDisallow: /b"):
        site.routes["/robots.txt"] = text(f"User-agent: *\n{rules}")
        next_pass()
    assert RobotsVersion.objects.count() == 2
    assert [change.lines[-2:] for change in robots_changes(product)] == [["-Disallow: /a", "+Disallow: /b"]]
    assert [hit.path for hit in site.log].count("/robots.txt") == 1


def test_a_sitemap_breaks_only_once_it_has_worked(site, watch, next_pass, receiver):
    watch(urls := site.fill(2))
    site.routes["/robots.txt"] = text(f"Sitemap: ftp://shop.test/map.xml\nSitemap: {site.url('/map.xml')}")
    long = sitemap(urls + [site.url(f"/{number}") for number in range(9000)])
    told = []
    for answer in (text("", 404), long, in_turn(text("", 500), long), html("Home"), Answer(gzip.compress(long.body))):
        site.routes["/map.xml"] = answer
        next_pass()
        told.append(kinds(receiver))
    assert told == [[], [], [], [("new", "sitemap_broken")], [("fixed", "sitemap_broken")]]


def test_a_kept_sitemap_that_comes_back_empty_is_a_break_at_the_first_check(site, watch, next_pass, receiver):
    site.routes["/sitemap.xml"] = sitemap(urls := site.fill(2))
    api.import_urls(watch(urls), site.url("/sitemap.xml"), keep=True)
    site.routes["/sitemap.xml"] = sitemap([])
    next_pass()
    assert kinds(receiver) == [("new", "sitemap_broken")]
    assert Finding.objects.open_errors().get().detail == f"{site.url('/sitemap.xml')}: It lists nothing."


@pytest.mark.parametrize(
    ("origin", "others"),
    [
        ("https://www.example.com", ["http://www.example.com/", "https://example.com/"]),
        ("https://example.co.jp", ["http://example.co.jp/", "https://www.example.co.jp/"]),
        ("https://shop.example.com", ["http://shop.example.com/"]),
        ("http://example.com", ["http://www.example.com/"]),
        ("https://example.com:8443", ["https://www.example.com:8443/"]),
        ("https://192.0.2.1", []),
        ("https://[2001:db8::1]", []),
        ("https://localhost", []),
    ],
)
def test_other_addresses_are_asked_only_where_they_make_sense(origin, others):
    assert other_addresses(origin) == others


@pytest.fixture
def bare_name(site, monkeypatch):
    """The site's `front` page is at www.inn.test, and its `route` answers for inn.test."""
    resolve = socket.getaddrinfo
    names = {"inn.test": "127.0.0.1", "www.inn.test": "127.0.0.1", "127.0.0.9": "127.0.0.9"}
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *args, **how: resolve(names[host], *args, **how))
    bare = SimpleNamespace(front=site.url("/").replace("127.0.0.1", "www.inn.test"), route=None)
    site.routes["/"] = lambda request: html("Inn") if "www." in request.headers["Host"] else bare.route(request)
    return bare


def test_the_bare_name_is_told_when_it_stops_redirecting(site, watch, next_pass, receiver, bare_name):
    watch([bare_name.front])
    told = []
    for answer in [html("Parked"), redirect(bare_name.front, 301)] * 2:
        bare_name.route = in_turn(answer)
        next_pass()
        told.append(kinds(receiver))
    assert told == [[], [], [("new", "site_redirect_lost")], [("fixed", "site_redirect_lost")]]
    assert [hit.path for hit in site.log if not hit.headers["Referer"]] == ["/robots.txt", "/", "/"]


def test_a_page_outside_the_sample_that_robots_txt_comes_to_bar_is_told(site, watch, next_pass, receiver):
    watch(site.fill(30))
    next_pass()
    site.routes["/robots.txt"] = text("User-agent: *\nDisallow: /p/25")
    next_pass()
    assert receiver.news() == [[("new", "became_blocked", "", 1)]]
    assert Task.objects.filter(kind="files").count() == 2


def test_any_of_many_stylesheets_is_missed_within_the_hour(site, watch, next_pass, receiver):
    paths = [f"/{number}.css" for number in range(12)]
    site.routes |= dict.fromkeys(paths, Answer(b"p{}", headers={"Content-Type": "text/css"}))
    site.routes["/"] = html(head="".join(f'<link rel="stylesheet" href="{path}">' for path in paths))
    watch([site.url("/")])
    del site.routes["/9.css"]
    next_pass()
    assert {hit.path for hit in site.log} >= set(paths)
    assert [kind for kind, _ in kinds(receiver)] == ["new"]


@pytest.mark.parametrize(("retries", "requests", "told"), [(0, 1, [("new", "sitemap_broken")]), (1, 2, [])])
def test_the_sitemap_gets_a_second_look_only_with_retries(site, watch, next_pass, receiver, retries, requests, told):
    site.routes["/sitemap.xml"] = sound = sitemap(urls := site.fill(2))
    api.import_urls(watch(urls, retries=retries), site.url("/sitemap.xml"), keep=True)
    site.routes["/sitemap.xml"] = in_turn(text("", 404), sound)
    next_pass()
    assert ([hit.path for hit in site.log].count("/sitemap.xml"), kinds(receiver)) == (requests, told)


@pytest.mark.parametrize(("retries", "told"), [(0, [("new", "site_redirect_lost")]), (1, [])])
def test_the_bare_name_gets_a_second_look_only_with_retries(site, watch, next_pass, receiver, bare_name, retries, told):
    moved = redirect(bare_name.front, 301)
    watch([bare_name.front], retries=retries)
    bare_name.route = in_turn(moved, html("Parked"), moved)
    next_pass()
    next_pass()
    assert kinds(receiver) == told


def test_a_check_of_files_that_raises_leaves_the_others_to_be_made(site, watch, next_pass, monkeypatch):
    site.routes["/sitemap.xml"] = sitemap(urls := site.fill(2))
    api.import_urls(watch(urls), site.url("/sitemap.xml"), keep=True)
    del site.routes["/sitemap.xml"]
    monkeypatch.delattr("knugi.spot_checks.robots_history.RobotsVersion")
    next_pass()
    assert Finding.objects.open_errors().get().code == "sitemap_broken"
    assert Notice.objects.get().cause.startswith("fault:")
