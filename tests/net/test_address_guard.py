import socket
import threading
from ipaddress import ip_address, ip_network

import pytest

from knugi.net.guard import is_allowed
from tests.support.sites import html, redirect

NOT_PUBLIC = """
    0.0.0.0 10.1.2.3 100.64.0.1 100.100.100.200 127.0.0.1 127.255.255.254 168.63.129.16 169.254.169.254 172.16.0.1
    172.31.255.255 192.0.0.192 192.0.2.1 192.88.99.1 192.168.1.1 198.19.0.1 198.51.100.1 203.0.113.1 224.0.0.1
    240.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::8.8.8.8 ::ffff:10.0.0.1 ::ffff:100.64.0.1 ::ffff:0:10.0.0.1
    64:ff9b::10.0.0.1 64:ff9b:1::8.8.8.8 100::1 2001::1 2001:db8::1 2002:a00:1:: 3fff::1 fc00::1 fd00:ec2::254
    fe80::1%eth0 fec0::1 ff02::1
"""
PUBLIC = "1.1.1.1 100.128.0.1 172.32.0.1 223.255.255.1 2001:4860::1 2606:4700::1 ::ffff:1.1.1.1 64:ff9b::1.1.1.1"


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_an_address_that_is_not_public_is_refused(address):
    assert not is_allowed(ip_address(address))


@pytest.mark.parametrize("address", PUBLIC.split())
def test_a_public_address_is_allowed(address):
    assert is_allowed(ip_address(address))


def test_the_allow_list_adds_its_networks_and_no_others():
    networks = [ip_network("10.1.0.0/16"), ip_network("fd00::/8")]
    verdicts = {"10.1.0.9": True, "::ffff:10.1.0.9": True, "fd00::1": True, "1.1.1.1": True, "10.2.0.1": False}
    assert {address: is_allowed(ip_address(address), networks) for address in verdicts} == verdicts


@pytest.mark.parametrize("host", ["127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "shop.test"])
def test_no_spelling_of_a_refused_address_is_connected_to(clients, site, names, host):
    names["shop.test"] = lambda: ["127.0.0.1"]
    client, url = clients(networks=()), site.url("/").replace("127.0.0.1", host)
    for fetch in (client.get(url), client.post(url, b"{}", {})):
        assert (fetch.outcome, fetch.cause, fetch.transient) == ("address_blocked", "address_blocked", False)
    assert site.connections == 0


def test_a_redirect_cannot_leave_the_allow_list(clients, site, sites):
    inside = sites(2)
    site.routes["/"] = redirect(inside.url("/admin"))
    fetch = clients(networks=["127.0.0.1/32"]).get(site.url("/"))
    assert (fetch.outcome, fetch.status, fetch.final_status) == ("address_blocked", 302, None)
    assert fetch.final_url == inside.url("/admin")
    assert inside.connections == 0


def test_the_address_that_was_checked_is_the_one_connected_to(clients, site, names):
    answers = iter([["127.0.0.1"], ["127.0.0.2"]])
    names["shop.test"] = answers.__next__
    site.routes["/"] = html()
    client, url = clients(networks=["127.0.0.1/32"]), site.url("/").replace("127.0.0.1", "shop.test")
    assert client.get(url).ok
    assert site.log[0].headers["Host"].startswith("shop.test:")
    client.close()
    assert client.get(url).outcome == "address_blocked"


def test_a_dead_or_refused_address_gives_way_to_the_next(clients, site, names):
    port = int(site.origin.rpartition(":")[2])
    names["shop.test"] = lambda: ["127.0.0.9", "127.0.0.2", "127.0.0.1"]
    site.routes["/"] = html()
    with socket.create_server(("127.0.0.9", port)), socket.socket() as dead:
        dead.bind(("127.0.0.2", port))
        assert clients(networks=["127.0.0.0/30"]).get(f"http://shop.test:{port}/").ok


def test_an_unknown_name_is_a_dns_failure(http, names):
    fetch = http.get("http://nowhere.test/")
    assert (fetch.outcome, fetch.cause, fetch.detail) == ("error", "dns", "Name or service not known")
    assert fetch.transient


def test_a_lookup_that_hangs_is_left_behind(clients, names):
    release = threading.Event()
    names["slow.test"] = lambda: release.wait(30) and []
    fetch = clients(timeout=0.1).get("http://slow.test/")
    release.set()
    assert (fetch.cause, fetch.detail) == ("dns", "The name lookup timed out")


def test_a_proxy_in_the_environment_is_not_used(http, site, sites, monkeypatch):
    proxy = sites(2)
    monkeypatch.setenv("http_proxy", proxy.origin)
    monkeypatch.setenv("no_proxy", "")
    assert http.get(site.fill(1)[0]).ok
    assert proxy.connections == 0
