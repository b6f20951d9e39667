import socket
from ipaddress import ip_network

import pytest

from knugi.net.client import Client


@pytest.fixture
def clients():
    """Makes clients that may reach loopback, and closes them afterwards."""
    made = []

    def make(timeout=10, networks=("127.0.0.0/8",), **options):
        made.append(Client([ip_network(network) for network in networks], timeout, **options))
        return made[-1]

    yield make
    for client in made:
        client.close()


@pytest.fixture
def http(clients):
    return clients()


@pytest.fixture
def names(monkeypatch):
    """Stands in for DNS: maps a name to a function that gives its addresses."""
    known, real = {}, socket.getaddrinfo

    def getaddrinfo(host, port, type=0, flags=0):
        if flags & socket.AI_NUMERICHOST:
            return real(host, port, type=type, flags=flags)
        if host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, type, 0, "", (address, port)) for address in known[host]()]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return known
