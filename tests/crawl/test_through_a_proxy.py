import json

import pytest

from knugi import api, config
from knugi.alerts.channels import add_channel, send_test
from knugi.audit.targets import judge_target
from knugi.models import Finding, Result
from knugi.models.redirects import RedirectRow
from knugi.net.fetch import Fetch
from knugi.operations.doctor import examine
from tests.support import proxy as stand_ins
from tests.support.proxy import PASSWORD
from tests.support.sites import text

squid = stand_ins.squid


def open_errors():
    return list(Finding.objects.filter(state="open", severity="error").values_list("code", "key"))


def test_pages_and_webhooks_go_through_it(make_product, site, proxy, settings):
    proxy.use(settings)
    site.routes["/hook"] = text("ok")
    product = make_product("shop", site.fill(2))
    api.crawl(product)
    send_test(add_channel(product, "webhook", site.url("/hook")))
    assert proxy.requests() == [f"{hit.method} {site.url(hit.path)}" for hit in site.log]
    assert {"/robots.txt", "/p/0", "/p/1", "/hook"} <= {hit.path for hit in site.log}


def test_a_refused_login_is_one_cause_and_no_page_is_judged(make_product, sites, proxy, settings, caplog):
    product = make_product("shop", sites(1).fill(2) + sites(2).fill(2))
    settings.KNUGI_PROXY_SERVER = config.proxy_server(proxy.url.replace("knugi:", "other:"))
    api.crawl(product)
    assert (open_errors(), Result.objects.count()) == ([("proxy_failed", "")] * 2, 0)
    assert PASSWORD not in str(list(Finding.objects.values())) + caplog.text
    proxy.use(settings)
    api.crawl(product)
    assert (open_errors(), Result.objects.count()) == ([], 4)


def test_a_proxy_that_stops_during_a_crawl_fails_no_page(make_product, site, proxy, settings):
    proxy.use(settings)
    product = make_product("shop", site.fill(3))
    site.routes["/p/1"] = lambda _: proxy.stop()
    api.crawl(product)
    assert (open_errors(), Result.objects.count()) == ([("proxy_failed", "")], 1)


def test_a_link_is_not_broken_by_the_proxy():
    assert judge_target("link", Fetch("http://a.test/", "error", cause="proxy"), own=True) is None


def test_doctor_tries_the_proxy(transactional_db, proxy, settings):
    def verdict(url):
        settings.KNUGI_PROXY_SERVER = config.proxy_server(url)
        found = next(verdict for name, verdict in examine() if name == "proxy")
        assert PASSWORD not in str(found)
        return found

    assert verdict(proxy.url).level == "ok"
    assert "valid login" in verdict(proxy.url.replace("knugi:", "other:")).found
    proxy.stop()
    assert verdict(proxy.url).level == "FAIL"


def test_a_source_is_read_through_it(make_product, site, proxy, settings):
    proxy.use(settings)
    site.routes["/urls.txt"] = text("\n".join(site.fill(2)))
    api.import_urls(product := make_product(), site.url("/urls.txt"))
    assert product.pages.count() == 2
    assert proxy.requests() == [f"GET {site.url(hit.path)}" for hit in site.log]


def test_the_variables_are_kept_for_cron(installation):
    given = {"KNUGI_PROXY_URL": f"http://u:{PASSWORD}@proxy.test:8080", "KNUGI_NO_PROXY": "a.test"}
    code = "import json; from django.conf import settings; print(json.dumps(settings.CRON_ENVIRONMENT))"
    assert given.items() <= json.loads(installation.run("shell", "-v0", "-c", code, **given).stdout).items()


def test_a_redirect_map_is_unchecked_and_not_broken(make_product, site, proxy, settings, tmp_path):
    product = make_product("shop", site.fill(1))
    (file := tmp_path / "map.csv").write_text(f"from,to\n{site.url('/old')},{site.url('/p/0')}\n")
    proxy.use(settings)
    proxy.stop()
    api.redirects(product, file, keep=True)
    assert open_errors() == []
    assert "proxy" in str(list(RedirectRow.objects.values()))


@pytest.mark.parametrize("origin", ["https://127.0.0.1", "http://localhost"])
def test_a_host_that_squid_bars_after_granting_the_tunnel_is_not_judged(make_product, site, squid, settings, origin):
    settings.KNUGI_PROXY_SERVER, settings.KNUGI_CA_BUNDLE = config.proxy_server(squid[0]), squid[1]
    api.crawl(make_product("shop", [url.replace("http://127.0.0.1", origin) for url in site.fill(2)]))
    assert (open_errors(), Result.objects.count()) == ([("proxy_failed", "")], 0)


def test_doctor_finds_a_wrong_squid_password(transactional_db, squid, settings):
    for password, level in ((PASSWORD, "ok"), ("wrong", "FAIL")):
        settings.KNUGI_PROXY_SERVER = config.proxy_server(squid[0].replace(PASSWORD, password))
        assert next(verdict for name, verdict in examine() if name == "proxy").level == level
