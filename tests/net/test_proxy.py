import socket

import pytest
import trustme

from knugi import config
from knugi.net import tunnel
from knugi.net.proxy import Proxy
from tests.support.proxy import PASSWORD
from tests.support.sites import html, redirect, text
from tests.support.tls import server_context


def via(url, **options):
    return Proxy(**config.proxy_server(url), **options)


def by_name(site):
    return site.origin.replace("127.0.0.1", "localhost")


@pytest.fixture
def secure(sites, tmp_path):
    """A site whose certificate is for localhost, and the bundle that trusts it."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    site = sites(tls=server_context(authority, "localhost"))
    site.routes["/"] = html()
    return site, str(tmp_path / "ca.pem")


@pytest.fixture
def local_names(names):
    names["localhost"] = lambda: ["127.0.0.1"]
    return names


def test_plain_requests_are_forwarded_uncached_and_the_site_never_sees_the_login(clients, proxy, site):
    site.routes = {"/a%2Fb?c=[1]": html("A"), "/hook": text("ok"), "/bad": text("Oops", 502)}
    client = clients(proxy=via(proxy.url))
    assert b"<title>A" in client.get(site.url("/a%2Fb?c=[1]")).body
    assert client.post(site.url("/hook"), b"{}", {}).ok
    assert client.get(site.url("/bad")).final_status == 502
    assert proxy.requests()[:2] == [f"GET {site.url('/a%2Fb?c=[1]')}", f"POST {site.url('/hook')}"]
    assert {(hit.headers["Cache-Control"], hit.headers["Proxy-Authorization"]) for hit in site.log} == {
        ("no-cache", None)
    }


def test_https_keeps_one_tunnel_and_checks_the_certificate(clients, proxy, secure, local_names):
    site, bundle = secure
    client = clients(proxy=via(proxy.url), ca_bundle=bundle)
    assert all(fetch.ok and fetch.certificate_expires for fetch in map(client.get, [by_name(site)] * 3))
    assert proxy.requests() == [f"CONNECT {by_name(site).removeprefix('https://')}"]
    assert client.get(site.origin).cause == "certificate"
    assert [hit.headers["Proxy-Authorization"] for hit in site.log] == [None] * 3


def test_plain_http_by_name_goes_to_the_address_that_was_checked(clients, proxy, site, names):
    names["shop.test"] = lambda: ["127.0.0.2", "127.0.0.1"]
    site.routes["/"] = html()
    address = site.origin.removeprefix("http://")
    host = address.replace("127.0.0.1", "shop.test")
    assert clients(networks=["127.0.0.1"], proxy=via(proxy.url)).get(f"http://{host}/").ok
    assert (proxy.requests(), site.log[0].headers["Host"]) == ([f"CONNECT {address}"], host)


@pytest.mark.parametrize("guards", [False, True])
@pytest.mark.parametrize("origin", ["http://127.0.0.2", "https://127.0.0.2", "http://in.test", "https://in.test"])
def test_the_guard_refuses_before_the_proxy_hears_of_it(clients, proxy, sites, names, origin, guards):
    site, inside = sites(1), sites(2)
    names["in.test"] = lambda: ["127.0.0.2"]
    site.routes["/"] = redirect(inside.origin.replace("http://127.0.0.2", origin))
    fetch = clients(networks=["127.0.0.1"], proxy=via(proxy.url, guards=guards)).get(site.origin)
    assert (fetch.outcome, proxy.requests(), inside.connections) == ("address_blocked", [f"GET {site.url('/')}"], 0)


def test_names_that_only_the_proxy_resolves(clients, proxy, secure, site, monkeypatch):
    monkeypatch.setattr(tunnel, "_look_up", lambda *_: [])
    site.routes["/"] = html()
    client = clients(proxy=via(proxy.url), ca_bundle=secure[1])
    assert client.get(by_name(secure[0])).ok
    refused = client.get(by_name(site))
    assert (refused.cause, site.connections, "KNUGI_PROXY_GUARDS" in refused.detail) == ("proxy_denied", 0, True)
    assert clients(proxy=via(proxy.url, guards=True)).get(by_name(site)).ok


@pytest.mark.parametrize(("name", "cause"), [("a.test", "proxy"), ("wiki", "dns"), ("a.localhost.", "dns")])
def test_only_outside_names_are_left_to_the_proxy(clients, site, names, name, cause):
    site.close()
    assert clients(proxy=via(site.origin)).get(f"https://{name}/").cause == cause


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_whose_fault_it_is(clients, proxies, site, scheme):
    proxy, closed = proxies(), proxies("Deny 127.0.0.1")
    url = site.origin.replace("http", scheme)

    def cause(proxy_url):
        fetch = clients(proxy=via(proxy_url)).get(url)
        assert fetch.final_status is None
        assert PASSWORD not in repr((fetch, via(proxy_url)))
        return fetch.cause

    assert cause(proxy.url.replace(PASSWORD, PASSWORD + "x")) == cause(f"http://127.0.0.1:{proxy.port}") == "proxy"
    assert cause(closed.url) == "proxy_denied"
    site.close()
    assert cause(proxy.url) == "proxy_gateway"
    proxy.stop()
    assert cause(proxy.url) == "proxy"


def test_a_forwarded_request_without_an_answer_is_the_sites_fault_only_while_the_proxy_answers(clients, sites, site):
    stand_in = sites(2)
    stand_in.routes[site.url("/dropped")] = lambda _: None
    stand_in.routes[site.url("/stopping")] = lambda _: stand_in.close()
    client = clients(proxy=via(stand_in.origin))
    assert [client.get(site.url(path)).cause for path in ("/dropped", "/stopping")] == ["no_answer", "proxy"]


def test_a_proxy_that_opens_no_plain_tunnel_names_the_setting(clients, proxies, site, local_names):
    fetch = clients(proxy=via(proxies("ConnectPort 443").url)).get(by_name(site))
    assert (fetch.cause, "KNUGI_PROXY_GUARDS" in fetch.detail) == ("proxy_denied", True)


def test_a_frozen_proxy_is_blamed_when_the_time_is_up(clients, site):
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        client = clients(timeout=1, proxy=Proxy(*frozen.getsockname()))
        assert client.get(site.origin.replace("http", "https")).cause == "proxy"


def test_an_exception_is_reached_directly_and_still_guarded(clients, proxy, site):
    site.routes["/"] = html()
    direct = via(proxy.url, exceptions=config.domains_and_networks("127.0.0.0/8"))
    assert clients(proxy=direct).get(site.origin).ok
    assert clients(networks=[], proxy=direct).get(site.origin).outcome == "address_blocked"
    assert proxy.requests() == []


def test_which_hosts_are_exceptions():
    rules = Proxy("proxy", 80, exceptions=config.domains_and_networks("*.Corp.example, 社内.jp,10.0.0.0/8 fd00::/8"))
    direct = ["corp.example", "a.corp.example.", "社内.jp".encode("idna").decode(), "10.1.2.3", "fd00::1"]
    carried = ["notcorp.example", "corp.example.com", "11.0.0.1"]
    assert list(filter(rules.carries, direct + carried)) == carried


@pytest.mark.parametrize(
    "url", ["proxy:8080", "socks5://u:s3cret@h:1", "http://u:s3cret/x@h", "http://u:s3cret@h/a.pac"]
)
def test_a_malformed_address_is_refused_without_its_password(url):
    with pytest.raises(ValueError, match=r"expected|percent-encode") as refused:
        config.proxy_server(url)
    assert "s3cret" not in str(refused.value)


@pytest.mark.parametrize("value", ["*", "http://a.example", "a.example:80", "10.0.0.*", "10.0.0.0/33"])
def test_a_malformed_exception_is_refused(value):
    with pytest.raises(ValueError, match="expected domains"):
        config.domains_and_networks(value)


def test_the_login_is_percent_decoded():
    assert via("http://CORP%5Cme:p%40ss@proxy:8080/").login == b"CORP\\me:p@ss"
