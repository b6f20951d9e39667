import gzip
import tracemalloc

import pytest

from knugi import api
from knugi.net.client import MAX_BODY
from tests.support.sites import Answer, html

PDF = {"Content-Type": "application/pdf", "X-Robots-Tag": "noindex"}


def huge(headers):
    def route(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: %b\r\nContent-Length: 5000000000\r\n\r\n" % headers)

    return route


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        (lambda: Answer(bytes(MAX_BODY + 1), headers=PDF), "noindex"),
        (lambda: Answer(gzip.compress(bytes(MAX_BODY + 1), 1), headers=PDF | {"Content-Encoding": "gzip"}), "noindex"),
        (lambda: huge(b"video/mp4"), "indexable"),
    ],
    ids=["pdf", "compressed", "video"],
)
def test_a_download_past_the_limit_is_judged_by_its_headers(make_product, site, answer, verdict):
    site.routes["/file"] = answer()
    product = make_product(urls=[site.url("/file")])
    api.crawl(product)
    result = api.results(product).get()
    assert (result.outcome, result.verdict) == ("fetched", verdict)
    assert result.size >= MAX_BODY
    assert not api.findings(product).filter(severity="error")


def test_a_page_past_the_limit_is_an_error(make_product, site):
    site.routes["/"] = huge(b"text/html")
    product = make_product(urls=[site.url("/")])
    api.crawl(product)
    assert api.findings(product).get().code == "too_large"


def test_large_pages_of_many_hosts_are_not_all_in_memory_at_once(make_product, sites):
    size, hosts = 8 * 2**20, [sites(number) for number in range(1, 17)]
    page = html("Large", body=f"<!--{' ' * size}-->")
    for host in hosts:
        host.routes["/"] = page
    product = make_product(urls=[host.url("/") for host in hosts])
    tracemalloc.start()
    api.crawl(product)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    read = [(result.facts.data["title"], result.size) for result in api.results(product)]
    assert read == [("Large", len(page.body))] * len(hosts)
    assert peak < size * len(hosts) / 2
