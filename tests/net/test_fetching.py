import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from knugi import __version__
from knugi.net import transport
from knugi.net.headers import MAX_RETRY_AFTER_SECONDS
from knugi.net.urls import normalise
from tests.support.sites import Answer, html, redirect, text


def test_a_page_comes_with_its_facts(http, site):
    headers = [("Content-Type", "Text/HTML; charset=x"), ("Link", "<a>"), ("Link", "<b>,\r\n\t<\0c>")]
    site.routes["/"] = Answer(b"hello", headers=headers)
    fetch = http.get(site.url("/"))
    assert fetch.ok and not fetch.transient and fetch.elapsed > 0
    assert (fetch.status, fetch.final_status, fetch.final_url, fetch.redirects) == (200, 200, site.url("/"), [])
    assert (fetch.body, fetch.size, fetch.content_type, fetch.cause) == (b"hello", 5, "text/html", "")
    assert [value for name, value in fetch.headers if name == "Link"] == ["<a>", "<b>, < c>"]
    assert f"Knugi/{__version__}" in site.log[0].headers["User-Agent"]


@pytest.mark.parametrize(("status", "transient"), [(304, False), (404, False), (429, True), (501, False), (503, True)])
def test_any_status_is_fetched_but_a_clients_error_keeps_no_body(http, site, status, transient):
    site.routes["/"] = text("No", status)
    fetch = http.get(site.url("/"))
    assert (fetch.outcome, fetch.status, fetch.body) == ("fetched", status, b"No" if status >= 500 else b"")
    assert (fetch.ok, fetch.transient) == (False, transient)


@pytest.mark.parametrize("path", ["/a|b[1]?x={y}|^`\\", "//a//", "/?", "/100%/商品%2f%8F", "/a;b=c,d'"])
def test_the_normalised_url_is_sent_as_it_is(http, site, path):
    url = normalise(site.url(path))
    http.get(url)
    assert site.url(site.log[0].path) == url


@pytest.mark.parametrize(
    ("status", "value", "seconds"),
    [
        (429, "120", 120),
        (503, "Sun, 06 Nov 1994 08:50:00 GMT", 60),
        (503, "Sun Nov  6 08:50:00 1994", 60),
        (503, "Sun, 06 Nov 1994 08:00:00 GMT", 0),
        (429, "9" * 400, MAX_RETRY_AFTER_SECONDS),
        (429, "-5", None),
        (429, "soon", None),
        (200, "120", None),
    ],
)
def test_retry_after_is_read_by_the_clock_of_the_server(http, site, status, value, seconds):
    site.routes["/"] = Answer(status=status, headers={"Retry-After": value, "Date": "Sun, 06 Nov 1994 08:49:00 GMT"})
    assert http.get(site.url("/")).retry_after == seconds


def test_one_connection_serves_pages_errors_and_redirects_from_any_thread(http, site):
    site.routes = {"/": html(), "/old": redirect("/"), "/empty": Answer(status=204)}
    for path in ("/", "/missing", "/old", "/empty", "/"):
        with ThreadPoolExecutor(1) as thread:
            assert thread.submit(http.get, site.url(path)).result().outcome == "fetched"
    assert site.connections == 1


def test_threads_never_get_each_others_answers(http, sites):
    urls = [url for number in range(1, 5) for url in sites(number).fill(100, prefix=f"/{number}/")]
    with ThreadPoolExecutor(32) as threads:
        bodies = [fetch.body for fetch in threads.map(http.get, urls)]
    assert bodies == [html("/" + url.split("/", 3)[3]).body for url in urls]


def test_a_connection_closed_while_idle_is_opened_anew(http, site):
    url = site.fill(1)[0]
    http.get(url)
    site.drop_connections()
    assert http.get(url).ok


def test_a_connection_dropped_at_the_next_request_is_retried_once(http, site):
    answers = iter([html(), None, html(), None, None, html()])
    site.routes["/"] = lambda handler: next(answers)
    assert [http.get(site.url("/")).cause for _ in range(3)] == ["", "", "no_answer"]
    assert len(site.log) == 5


def test_a_long_idle_connection_is_not_trusted(http, site, monkeypatch):
    monkeypatch.setattr(transport, "MAX_IDLE_SECONDS", 0)
    assert all(http.get(url).ok for url in site.fill(2))
    assert site.connections == 2


def test_connections_are_closed_when_crowded_out_and_at_the_end(clients, sites, monkeypatch):
    monkeypatch.setattr(transport, "MAX_POOLED_ORIGINS", 2)
    client, servers = clients(), [sites(number) for number in (1, 2, 3)]

    def settle_at(counts):
        until = time.monotonic() + 5
        while [server.open_connections for server in servers] != counts:
            assert time.monotonic() < until
            time.sleep(0.01)

    for server in servers:
        client.get(server.fill(1)[0])
    settle_at([0, 1, 1])
    client.close()
    settle_at([0, 0, 0])


def test_a_post_is_sent_as_given_and_follows_no_redirect(http, site):
    site.routes["/hook"] = redirect("/elsewhere", 307)
    fetch = http.post(site.url("/hook"), b'{"a": 1}', {"Content-Type": "application/json"})
    assert (fetch.outcome, fetch.status, fetch.ok) == ("fetched", 307, False)
    [hit] = site.log
    assert (hit.method, hit.body, hit.headers["Content-Type"]) == ("POST", b'{"a": 1}', "application/json")


def test_a_post_is_never_sent_twice(http, site):
    site.routes["/hook"] = lambda handler: None
    http.get(site.fill(1)[0])
    assert http.post(site.url("/hook"), b"x", {}).cause == "no_answer"
    assert [hit.method for hit in site.log] == ["GET", "POST"]


def test_a_post_that_got_its_status_has_arrived_whatever_the_body(http, site):
    site.routes["/hook"] = Answer(b"\xff\xff", headers={"Content-Encoding": "gzip"})
    assert http.post(site.url("/hook"), b"x", {}).ok
