import ssl
from datetime import timedelta

import pytest
import trustme
from django.utils import timezone

from knugi import api


@pytest.fixture
def secure_site(sites, settings, tmp_path):
    authority = trustme.CA()
    settings.KNUGI_CA_BUNDLE = str(tmp_path / "ca.pem")
    authority.cert_pem.write_to_path(settings.KNUGI_CA_BUNDLE)

    def start(days_left):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1", not_after=timezone.now() + timedelta(days=days_left)).configure_cert(context)
        return sites(1, tls=context)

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
    assert product.findings.get(page=None).state == "resolved"
