import time

import pytest

from knugi.messages import Refusal
from knugi.net.client import MAX_REDIRECTS
from knugi.net.identity import Identity
from tests.support.sites import Answer, html, redirect


def test_each_hop_is_recorded(http, site, sites):
    other = sites(2)
    site.routes = {"/a/b": redirect("c#top", 301), "/a/c": redirect(other.url("/"), 308)}
    other.routes["/"] = html("End")
    fetch = http.get(site.url("/a/b"))
    assert fetch.redirects == [(301, site.url("/a/c")), (308, other.url("/"))]
    assert (fetch.status, fetch.final_status, fetch.final_url) == (301, 200, other.url("/"))
    assert fetch.body == html("End").body
    assert "Location" not in dict(fetch.headers)


def test_the_limit_on_hops_is_exact(http, site):
    site.routes = {f"/{left}": redirect(f"/{left - 1}") for left in range(1, 20)} | {"/0": html()}
    assert http.get(site.url(f"/{MAX_REDIRECTS}")).ok
    fetch = http.get(site.url(f"/{MAX_REDIRECTS + 1}"))
    assert (fetch.outcome, fetch.cause, len(fetch.redirects)) == ("error", "redirect_loop", MAX_REDIRECTS)


def test_a_circle_is_left_early(http, site):
    site.routes = {"/a": redirect("/b"), "/b": redirect("/a")}
    fetch = http.get(site.url("/a"))
    assert (fetch.outcome, fetch.cause, fetch.transient, len(site.log)) == ("error", "redirect_loop", False, 4)


def test_one_return_without_a_cookie_is_no_loop(http, site):
    answers = iter([redirect("/check"), html()])
    site.routes = {"/": lambda handler: next(answers), "/check": redirect("/")}
    assert http.get(site.url("/")).ok


def test_cookies_last_for_one_chain_and_stay_with_their_host(http, site, sites):
    other = sites(2)

    def count(handler):
        seen = int(handler.headers.get("Cookie", "n=0")[2:])
        target = "/" if seen < 3 else other.url("/")
        return Answer(status=302, headers={"Location": target, "Set-Cookie": f"n={seen + 1}"})

    site.routes["/"], other.routes["/"] = count, html()
    assert http.get(site.url("/")).ok and http.get(site.url("/")).ok
    assert [hit.headers["Cookie"] for hit in site.log] == [None, "n=1", "n=2", "n=3"] * 2
    assert [hit.headers["Cookie"] for hit in other.log] == [None, None]


@pytest.mark.parametrize(("encoding", "path"), [("cp932", "/%8F%A4%95i%83%A0"), ("utf-8", "/%E5%95%86%E5%93%81%CE%92")])
def test_raw_bytes_in_a_location_are_asked_for_as_they_are(http, site, encoding, path):
    site.routes = {"/": redirect("/商品Β".encode(encoding).decode("latin-1")), path: html()}
    assert http.get(site.url("/")).ok


@pytest.mark.parametrize(
    "location", ["http://[bad", "http://a..b/", "file:///x", "//a:hunter2@{host}", "/" + "a" * 2048]
)
def test_a_location_that_cannot_be_followed_is_an_error(http, site, location):
    site.routes["/"] = redirect(location.format(host=site.origin.removeprefix("http://")))
    fetch = http.get(site.url("/"))
    assert (fetch.outcome, fetch.cause, fetch.status, fetch.final_url) == ("error", "bad_redirect", 302, site.url("/"))
    assert "hunter2" not in fetch.detail


@pytest.mark.parametrize("answer", [Answer(status=302), redirect("", 301), redirect("/a", 201), redirect("/a", 300)])
def test_an_answer_that_sends_nowhere_is_final(http, site, answer):
    site.routes["/"] = answer
    fetch = http.get(site.url("/"))
    assert (fetch.outcome, fetch.final_status, fetch.redirects) == ("fetched", answer.status, [])


@pytest.mark.parametrize("framing", [b"Content-Length: 99", b"Transfer-Encoding: chunked", b"Connection: close"])
def test_the_body_of_a_redirect_is_not_waited_for(clients, site, framing):
    def stall(handler):
        handler.wfile.write(b"HTTP/1.1 302 Found\r\nLocation: /end\r\n%b\r\n\r\n" % framing)
        handler.rfile.read(1)

    site.routes = {"/": stall, "/end": html()}
    assert clients(timeout=2).get(site.url("/")).ok


def test_all_hops_share_one_deadline(clients, site):
    def slowly(handler):
        time.sleep(0.1)
        return redirect(f"/{int(handler.path[1:]) + 1}")

    site.routes = {f"/{number}": slowly for number in range(5)}
    assert clients(timeout=0.25).get(site.url("/0")).outcome == "timeout"


def test_a_target_that_is_not_allowed_is_not_requested(http, site):
    site.routes = {"/": redirect("/open"), "/open": redirect("/closed", 301)}
    fetch = http.get(site.url("/"), allow=lambda target: target.endswith("/open"))
    assert (fetch.outcome, fetch.status, fetch.final_status, fetch.cause) == ("robots_blocked", 302, None, "")
    assert fetch.final_url == site.url("/closed")
    assert [hit.path for hit in site.log] == ["/", "/open"]


def test_allow_may_fetch_and_its_time_is_not_held_against_the_page(clients, site):
    client = clients(timeout=0.5)
    site.routes = {"/": redirect("/end"), "/end": html(), "/robots.txt": html()}

    def allow(target):
        time.sleep(0.5)
        return client.get(site.url("/robots.txt")).ok

    assert client.get(site.url("/"), allow=allow).ok


def test_an_error_in_allow_reaches_the_caller(http, site):
    def allow(target):
        raise OSError("disk full")

    site.routes["/"] = redirect("/end")
    with pytest.raises(OSError, match="disk full"):
        http.get(site.url("/"), allow=allow)


def test_the_secret_goes_to_its_own_origin_alone_on_every_hop(http, site, sites):
    other_port = sites(1)
    site.routes = {"/": redirect(other_port.url("/")), "/back": html()}
    other_port.routes["/"] = redirect(site.url("/back"))
    identity = Identity("見本Bot", frozenset({site.origin}), ("X-Key", "hunter2"))
    fetch = http.get(site.url("/"), identity)
    assert [hit.headers["X-Key"] for hit in site.log + other_port.log] == ["hunter2", "hunter2", None]
    assert other_port.log[0].headers["User-Agent"].encode("latin-1").decode() == "見本Bot"
    assert "hunter2" not in repr(identity) + repr(fetch)


def test_a_secret_cookie_is_sent_beside_those_of_the_chain(http, site):
    site.routes["/"] = Answer(status=302, headers={"Location": "/end", "Set-Cookie": "seen=1"})
    http.get(site.url("/"), Identity(secret_origins=frozenset({site.origin}), secret_header=("cookie", "key=k")))
    assert [hit.headers["Cookie"] for hit in site.log] == ["key=k", "key=k; seen=1"]


@pytest.mark.parametrize(
    "fields",
    [{"user_agent": "a\r\nB: c"}, {"secret_header": ("X Key", "hunter2")}, {"secret_header": ("X", "hunter2\n")}],
)
def test_an_identity_that_is_no_header_is_refused_without_its_secret(fields):
    with pytest.raises(Refusal) as refusal:
        Identity(**fields)
    assert "hunter2" not in str(refusal.value)
