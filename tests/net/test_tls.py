import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from knugi.messages import Refusal
from tests.support.sites import html, redirect
from tests.support.tls import server_context


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def bundle(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return str(tmp_path / "ca.pem")


@pytest.fixture
def secure_sites(authority, sites):
    def make(name="127.0.0.1", **dates):
        return sites(tls=server_context(authority, name, **dates))

    return make


def test_the_expiry_is_that_of_the_first_origin_on_new_and_reused_connections(clients, bundle, secure_sites):
    expires = datetime.now(UTC).replace(microsecond=0) + timedelta(days=9)
    site, other = secure_sites(not_after=expires), secure_sites()
    site.routes = {"/": html(), "/away": redirect(other.fill(1)[0])}
    client = clients(ca_bundle=bundle)
    fetches = [client.get(site.url(path)) for path in ("/", "/", "/away")]
    assert [(fetch.ok, fetch.certificate_expires) for fetch in fetches] == [(True, expires)] * 3
    assert site.connections == 1
    site.drop_connections()
    assert client.get(site.url("/")).ok


@pytest.mark.parametrize(
    ("certificate", "trusted", "word"),
    [
        ({}, False, "issuer"),
        ({"name": "other.test"}, True, "mismatch"),
        ({"not_after": datetime(2020, 1, 1, tzinfo=UTC)}, True, "expired"),
    ],
)
def test_a_bad_certificate_is_named(clients, bundle, secure_sites, certificate, trusted, word):
    site = secure_sites(**certificate)
    fetch = clients(ca_bundle=bundle if trusted else None).get(site.url("/"))
    assert (fetch.outcome, fetch.cause, fetch.transient, site.log) == ("error", "certificate", False, [])
    assert word in fetch.detail


@pytest.mark.parametrize(("reply", "cause"), [(b"HTTP/1.1 400 Bad\r\n\r\n", "tls"), (b"\x16\x03\x03\x10\0", "timeout")])
def test_a_handshake_that_fails_or_drips_has_its_cause(clients, bundle, reply, cause):
    def answer():
        with listener.accept()[0] as connection, suppress(OSError):
            connection.recv(4096)
            connection.sendall(reply)
            for _ in range(500):
                time.sleep(0.01)
                connection.sendall(b"\0")

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as thread:
        thread.submit(answer)
        client = clients(timeout=0.3 if cause == "timeout" else 10, ca_bundle=bundle)
        assert client.get(f"https://127.0.0.1:{listener.getsockname()[1]}/").cause == cause


def test_a_certificate_is_checked_against_the_name_and_not_the_address(clients, bundle, secure_sites, names):
    site = secure_sites("shop.test")
    site.routes["/"] = html()
    names["shop.test"] = names["other.test"] = lambda: ["127.0.0.1"]
    client = clients(ca_bundle=bundle)
    assert client.get(site.url("/").replace("127.0.0.1", "shop.test")).ok
    assert client.get(site.url("/").replace("127.0.0.1", "other.test")).cause == "certificate"


def test_an_unreadable_bundle_is_refused_at_once(clients, tmp_path):
    with pytest.raises(Refusal, match="No certificates"):
        clients(ca_bundle=str(tmp_path / "missing.pem"))


def test_an_authority_without_key_usage_is_trusted_as_in_browsers(clients, authority, sites, tmp_path, monkeypatch):
    """`openssl req -x509` makes such a one, and Python 3.13's default context refuses it."""
    full = x509.load_pem_x509_certificate(authority.cert_pem.bytes())
    plain = x509.CertificateBuilder(
        full.issuer,
        full.subject,
        full.public_key(),
        full.serial_number,
        full.not_valid_before_utc,
        full.not_valid_after_utc,
        [extension for extension in full.extensions if not isinstance(extension.value, x509.KeyUsage)],
    ).sign(serialization.load_pem_private_key(authority.private_key_pem.bytes(), None), hashes.SHA256())
    (tmp_path / "plain.pem").write_bytes(plain.public_bytes(serialization.Encoding.PEM))

    def strict_context(create=ssl.create_default_context, **options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict_context)
    (url,) = sites(tls=server_context(authority)).fill(1)
    assert clients(ca_bundle=str(tmp_path / "plain.pem")).get(url).ok
