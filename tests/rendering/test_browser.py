"""What a rendered page can reach and what it can cost. Every address here is a loopback server of the test's own."""

import os
import signal
import socket
import tempfile
import time
from contextlib import suppress
from ipaddress import ip_network
from pathlib import Path

import pytest

from knugi import api
from knugi.models import Finding, Page, PageRendering
from knugi.rendering import limits
from knugi.rendering.collectors import is_collector
from tests.rendering.conftest import open_codes
from tests.support.apps import NOINDEX, SCRIPT, asked, drawn, script, served
from tests.support.crawling import Gate
from tests.support.installation import eventually
from tests.support.processes import command_of, descendants
from tests.support.sites import Answer, html, redirect, text


@pytest.fixture
def temporary(installation):
    """The installation's folder for temporary files. Chromium's socket needs a shorter path than `tmp_path`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # root's browser is another user
        installation.env["TMPDIR"] = folder
        yield Path(folder)


def test_nothing_gets_out_but_through_the_guarded_client(sites, make_product, settings, tmp_path):
    settings.KNUGI_ALLOW_NETWORKS = [ip_network("127.0.0.0/30")]
    own, other, refused = sites(1), sites(2), sites(9)
    (local := tmp_path / "local.js").write_text("document.title = 'Read from a file'")
    with socket.socket(type=socket.SOCK_DGRAM) as stun:
        stun.bind(("127.0.0.1", 0))
        stun.setblocking(False)
        urls = served(own, ["/a"])
        own.routes |= {
            "/robots.txt": text("User-agent: Googlebot\nDisallow: /private"),
            "/away": redirect(refused.url("/redirected")),
            "/abroad": redirect(other.url("/data")),
            "/inside": redirect("/private/2"),
            "/worker.js": script(f"new WebSocket('{own.url('/socket').replace('http', 'ws')}'); fetch('/by-worker')"),
            "/main.js": script(f"""
                for (const url of ['{refused.url("/x")}', '/away', '/abroad', '/private/1', '/inside', '/g/collect'])
                    fetch(url).catch(() => 0);
                fetch('/search', {{method: 'POST', body: 'q=oak'}});
                navigator.sendBeacon('/beacon', 'visit');
                new WebSocket('{other.url("/socket").replace("http", "ws")}');
                new Worker('/worker.js');
                navigator.serviceWorker.register('/service-worker.js');
                window.open('{other.url("/window")}');
                const add = (tag, to) => document.body.appendChild(Object.assign(document.createElement(tag), to));
                add('link', {{rel: 'preconnect', href: '{refused.origin}'}});
                add('script', {{src: '{local.as_uri()}'}});
                add('iframe', {{src: '{other.url("/frame")}'}});
                add('a', {{href: '/download', download: 'file'}}).click();
                const call = new (add('iframe').contentWindow.RTCPeerConnection)(
                    {{iceServers: [{{urls: 'stun:127.0.0.1:{stun.getsockname()[1]}'}}]}});
                call.createDataChannel('x');
                call.setLocalDescription();
            """),
        }
        secret = {"secret_kind": "header", "secret_name": "X-Key", "secret_value": "hunter2"}
        api.crawl(make_product(urls=urls, render="always", check_links="none", address=own.origin, **secret))
        with pytest.raises(BlockingIOError):
            stun.recv(100)

    assert Page.objects.get().title == "Title of /a"
    assert refused.connections == 0
    assert [hit.path for hit in other.hits()] == ["/data"]
    allowed = {"/a", "/main.js", "/away", "/abroad", "/inside", "/search", "/worker.js"}
    assert {hit.path for hit in own.hits()} - {"/by-worker"} == allowed
    assert [(hit.method, hit.body) for hit in asked(own, "/search")] == [("POST", b"q=oak")]
    assert {hit.headers["X-Key"] for hit in own.log} == {"hunter2"}
    assert {hit.headers["X-Key"] for hit in other.log} == {None}
    failed = dict(PageRendering.objects.get().failed_requests)
    assert (failed[own.url("/away")], failed[own.url("/private/1")]) == ("address_blocked", "robots_blocked")


def test_each_page_starts_afresh_on_a_phone_and_only_the_first_gets_images(site, make_product):
    for path in ("/a", "/b"):
        site.routes[path] = Answer(
            f'<meta name=viewport content="width=device-width"><title>樫</title><img src=/logo.png>{SCRIPT}'.encode(),
            headers={"Content-Type": "text/html"},
        )
    site.routes["/main.js"] = script("""
        document.title += ` ${innerWidth} ${localStorage.length} [${document.cookie}]`;
        localStorage.seen = 1; document.cookie = 'seen=1'; fetch('/data');
        document.body.appendChild(document.createElement('p')).attachShadow({mode: 'open'}).innerHTML = '<h1>Oak</h1>';
    """)
    api.crawl(make_product(urls=[site.url("/a"), site.url("/b")], render="always", check_links="none"))
    assert {(page.title, page.facts.data["h1"]) for page in Page.objects.all()} == {("樫 412 0 []", "Oak")}
    assert [hit.headers["Cookie"] for hit in asked(site, "/data")] == ["seen=1"] * 2
    assert len(asked(site, "/logo.png")) == 1


@pytest.mark.parametrize("start", [1, 2], ids=["from the site", "within the CDN"])
def test_a_module_behind_a_redirect_imports_from_its_last_address(sites, make_product, start):
    own, cdn = servers = sites(1), sites(2)
    first = servers[start - 1]
    anyones = {"Content-Type": "text/javascript", "Access-Control-Allow-Origin": "*"}
    first.routes["/ui"] = Answer(status=302, headers=anyones | {"Location": cdn.url("/ui@2/index.js")})
    cdn.routes["/ui@2/index.js"] = Answer(b"import {name} from './name.js'; document.title = name", headers=anyones)
    cdn.routes["/ui@2/name.js"] = Answer(b"export const name = 'Drawn'", headers=anyones)
    for path in ("/a", "/b"):
        own.routes[path] = html("Sent", body=f'<script type="module" src="{first.url("/ui")}"></script>')
    api.crawl(make_product(urls=[own.url("/a"), own.url("/b")], render="always", check_links="none"))
    assert list(Page.objects.values_list("title", "rendering__failed_requests")) == [("Drawn", [])] * 2
    assert len(asked(first, "/ui")) == len(asked(cdn, "/ui@2/index.js")) == 1


def test_a_script_that_leads_elsewhere_is_a_refresh(site, make_product):
    urls = served(site, ["/a"])
    site.routes["/main.js"] = script("location.replace('/elsewhere')")
    site.routes["/a"].body = site.routes["/a"].body.replace(b"<title>", SCRIPT.encode() + b"<title>")
    api.crawl(make_product(urls=urls, render="auto"))
    assert list(Finding.objects.values_list("code", "values")) == [("meta_refresh", {"url": site.url("/elsewhere")})]
    assert not asked(site, "/elsewhere")


def test_a_page_that_never_ends_costs_its_own_result_and_resolves_nothing(site, make_product, monkeypatch):
    product = make_product(urls=drawn(site, ["/loop", "/flood", "/sound"], NOINDEX), render="always")
    api.crawl(product, urls=[site.url("/loop")])

    monkeypatch.setattr(limits, "PAGE_SECONDS", 8)
    monkeypatch.setattr(limits, "REQUESTS", 10)
    site.routes["/loop"] = html(body="<script>for (;;);</script>")
    site.routes["/flood"] = html(body="<script>const more = () => fetch('/more').then(more); more()</script>")
    api.crawl(product)
    assert open_codes() == ["noindex", "noindex", "render_failed", "render_failed"]
    assert sorted(PageRendering.objects.values_list("failure", flat=True)) == ["", "timeout", "too_much"]
    assert len(asked(site, "/more")) == 10
    assert Page.objects.get(url=site.url("/loop")).title == "Title of /loop"


def test_a_slow_answer_is_waited_for_and_a_429_is_no_empty_page(site, make_product):
    urls = drawn(site, ["/slow", "/throttled"])
    data = site.routes["/api/slow"]
    site.routes |= {"/api/slow": lambda request: time.sleep(1) or data, "/api/throttled": text("Slow down", 429)}
    api.crawl(make_product(urls=urls, render="auto"))
    assert Page.objects.get(url=urls[0]).title == "Title of /slow"
    assert list(Finding.objects.values_list("code", "values")) == [("render_failed", {"failure": "refused"})]


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="it finds processes through /proc")
def test_a_crashed_browser_is_replaced_and_none_outlives_a_killed_worker(site, make_product, installation, temporary):
    make_product(urls=drawn(site, ["/a", "/b"]), render="always")
    data, first, second = site.routes["/api/a"], Gate(), Gate()
    site.routes |= {"/api/a": first, "/api/b": second}
    worker = installation.start("crawl", "shop")
    first.wait()
    site.routes["/api/a"] = data
    os.kill(
        next(pid for pid in descendants(worker.pid) if b"--remote-debugging-pipe" in command_of(pid)), signal.SIGKILL
    )
    first.open()

    second.wait()
    eventually(Page.objects.filter(title="Title of /a").exists)
    family = descendants(worker.pid)
    assert any(b"--type=renderer" in command_of(pid) for pid in family)
    worker.kill()
    eventually(lambda: not any(map(command_of, family)))
    second.open()


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="it finds processes through /proc")
def test_the_files_of_a_killed_browser_are_removed_by_the_next(site, make_product, installation, temporary):
    make_product(urls=drawn(site, ["/a"]), render="always")
    site.routes["/api/a"] = gate = Gate()
    worker = installation.start("crawl", "shop")
    gate.wait()
    in_use = set(temporary.iterdir())
    assert " starts" in installation.run("doctor").stdout
    assert set(temporary.iterdir()) == in_use

    family = [worker.pid, *descendants(worker.pid)]
    for sign in (signal.SIGSTOP, signal.SIGKILL):  # so that none tidies up after another
        for pid in family:
            with suppress(ProcessLookupError):
                os.kill(pid, sign)
    worker.wait()
    gate.open()
    assert list(temporary.iterdir())
    installation.run("doctor")
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize(
    ("url", "counts_visits"),
    [
        ("https://region1.google-analytics.com/anything", True),
        ("https://www.facebook.com/tr/?id=1&ev=PageView", True),
        ("https://shop.example/metrics/g/collect?v=2", True),
        ("https://shop.example/matomo.php?idsite=1", True),
        ("https://www.googletagmanager.com/gtm.js?id=GTM-ABCD", False),
        ("https://shop.example/api/collections?page=2", False),
        ("https://shop.example/tr/?page=2", False),
        ("https://media8.net/app.js", False),
    ],
)
def test_collectors(url, counts_visits):
    assert is_collector(url, "https://shop.example/") is counts_visits


def test_the_browsers_requests_go_through_the_proxy(site, make_product, proxy, settings):
    proxy.use(settings)
    urls = served(site, ["/a"])
    site.routes["/main.js"] = script("document.title = 'Drawn'")
    api.crawl(make_product(urls=urls, render="always"))
    assert Page.objects.get().title == "Drawn"
    assert sorted(proxy.requests()) == sorted(f"GET {site.url(hit.path)}" for hit in site.log)
