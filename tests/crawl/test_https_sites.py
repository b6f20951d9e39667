import ssl
from base64 import b64encode
from datetime import timedelta

import pytest
import trustme
from django.utils import timezone

from knugi import api
from knugi.messages import Refusal
from knugi.products import change_product
from tests.support.sites import Answer, html, redirect, text
from tests.support.tls import server_context


@pytest.fixture
def authority(settings, tmp_path):
    authority = trustme.CA()
    settings.KNUGI_CA_BUNDLE = str(tmp_path / "ca.pem")
    authority.cert_pem.write_to_path(settings.KNUGI_CA_BUNDLE)
    return authority


@pytest.fixture
def secure_site(sites, authority):
    def start(days_left=90):
        return sites(1, tls=server_context(authority, not_after=timezone.now() + timedelta(days=days_left)))

    return start


@pytest.mark.parametrize(("days_left", "codes"), [(15, []), (13, ["certificate_expiring"]), (-1, ["host_certificate"])])
def test_a_certificate_is_reported_once_for_its_host(make_product, secure_site, days_left, codes):
    product = make_product(urls=secure_site(days_left).fill(3))
    api.crawl(product)
    api.crawl(product)
    assert [finding.code for finding in product.findings.filter(page=None)] == codes


def test_a_hosts_finding_closes_when_the_product_has_left_that_host(make_product, secure_site, site):
    product = make_product(urls=secure_site(-1).fill(1))
    api.crawl(product)
    product.pages.all().delete()
    api.add_urls(product, site.fill(1))
    api.crawl(product)
    assert product.findings.get(page=None).state == "closed"


def without_intermediate(authority):
    certificate = authority.create_child_ca().issue_cert("127.0.0.1")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with certificate.cert_chain_pems[0].tempfile() as own, certificate.private_key_pem.tempfile() as key:
        context.load_cert_chain(own, key)
    return context


def rsa_key_exchange_only(authority):
    context = server_context(authority, key_type=trustme.KeyType.RSA)
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("AES128-CCM")  # Debian's Python takes the commoner ciphers of this kind
    return context


@pytest.mark.parametrize(
    ("context", "code", "words"),
    [
        (without_intermediate, "host_certificate", "does not send its intermediate certificate"),
        (lambda authority: server_context(authority, "other.test"), "host_certificate", "for another host name"),
        (rsa_key_exchange_only, "host_tls", "RSA key exchange"),
    ],
)
def test_a_refused_connection_is_named_by_its_cause(make_product, sites, site, authority, context, code, words):
    (url,) = sites(tls=context(authority)).fill(1)
    site.routes["/"] = redirect(url)
    product = make_product(urls=[url, site.url("/")])
    api.crawl(product)
    assert product.findings.get(page=None).code == code
    assert [words in finding.detail for finding in api.findings(product)] == [True, True]
    with pytest.raises(Refusal, match=words):
        api.fetch_soup(url)


def test_a_site_behind_basic_auth_is_read_and_its_secret_goes_nowhere_else(make_product, secure_site, sites):
    staging, other_port, plain = secure_site(), secure_site(), sites(1)
    secret = "Basic " + b64encode("preview:ひらけ: ごま".encode()).decode()

    def sitemap(root, entry, *urls):
        entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
        return Answer(f"<{root}>{entries}</{root}>".encode(), headers={"Content-Type": "application/xml"})

    def guarded(answer):
        refusal = Answer(status=401, headers={"WWW-Authenticate": 'Basic realm="staging"'})
        return lambda request: answer if request.headers["Authorization"] == secret else refusal

    pages = [staging.url(path) for path in ("/", "/away", "/downgraded")]
    routes = {
        "/robots.txt": text(f"Sitemap: {staging.url('/index.xml')}"),
        "/index.xml": sitemap("sitemapindex", "sitemap", staging.url("/own.xml"), other_port.url("/more.xml")),
        "/own.xml": sitemap("urlset", "url", *pages[:2]),
        "/": html("Staging"),
        "/away": redirect(other_port.url("/back")),
        "/downgraded": redirect(plain.fill(1)[0]),
    }
    staging.routes = {path: guarded(answer) for path, answer in routes.items()}
    other_port.routes = {"/more.xml": sitemap("urlset", "url", pages[2]), "/back": redirect(pages[0])}

    product = make_product(address=staging.url("/"))
    with pytest.raises(Refusal, match="401"):
        api.import_urls(product, staging.url("/"))
    change_product(product, secret_kind="basic", secret_name="preview", secret_value="ひらけ: ごま")
    api.import_urls(product, staging.url("/"))
    api.crawl(product)

    assert {(result.page.url, result.final_status) for result in api.results(product)} == {(url, 200) for url in pages}
    assert {hit.path for hit in other_port.hits() + plain.hits()} == {"/more.xml", "/back", "/p/0"}
    assert not [hit for hit in other_port.log + plain.log if "Authorization" in hit.headers]
