"""A site that fails for a moment, for long, or by announcement."""

import time
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from knugi import api
from knugi.hosts import outages
from knugi.models import Finding, Host, Notice, Result, Run
from knugi.models.redirects import RedirectRow
from knugi.products import change_product
from tests.support.installation import free_port
from tests.support.linked import CSS
from tests.support.sites import Answer, html, redirect, text

BAD_GATEWAY = text("Bad gateway", 502)
DATABASE_ERROR = Answer(html("Database Error", body="<h1>Error establishing a database connection</h1>").body, 500)
FOR_GOOD = 10_000


class Failing(dict):
    """Routes that give `answer` to so many requests, from the first for the path `start`. Some may be `spared`."""

    def __init__(self, routes, start, requests, answer, spared=()):
        super().__init__(routes)
        self.start, self.left, self.answer, self.spared = start, requests, answer, spared

    def get(self, path, default):
        if path == self.start:
            self.start = None
        if self.start or not self.left or path in self.spared:
            return super().get(path, default)
        self.left -= 1
        return self.answer


@pytest.fixture
def shop(make_product, site, settings, monkeypatch):
    """It keeps a sitemap, was crawled yesterday, and is due."""
    settings.KNUGI_OUTAGE_SECONDS = 60
    monkeypatch.setattr(outages, "_SHORTEST_PAUSE", 0.05)
    monkeypatch.setattr(outages, "_LONGEST_PAUSE", 0.2)
    paths = ["/", "/a", "/b"]
    links = "".join(f'<a href="{path}">{path}</a>' for path in paths)
    site.routes |= {path: html(path, '<link rel="stylesheet" href="/site.css">', links) for path in paths}
    site.routes |= {"/site.css": CSS, "/list.txt": text("\n".join(map(site.url, paths)))}
    with time_machine.travel(timezone.now() - timedelta(days=1)):
        api.import_urls(product := make_product(), site.url("/list.txt"), keep=True)
        api.run_pass()
    Host.objects.update(free_at=0)
    return product


def errors():
    return sorted(Finding.objects.filter(severity="error").values_list("code", flat=True))


def statuses():
    return list(Run.objects.latest("id").results.values_list("status", flat=True))


@pytest.mark.parametrize("spared", [(), ("/robots.txt",)], ids=["whole host", "robots.txt is static"])
@pytest.mark.parametrize("start", ["/list.txt", "/", "/a", "/site.css"])
def test_a_restart_is_waited_out_and_kept_as_a_short_outage(shop, site, start, spared):
    site.routes = Failing(site.routes, start, 4, BAD_GATEWAY, spared)
    api.run_pass()
    assert (errors(), statuses(), site.routes.left, Notice.objects.count()) == ([], [200] * 3, 0, 0)
    assert Finding.objects.get(code="short_outage").state == "resolved"


@pytest.mark.parametrize("start", ["/list.txt", "/", "/site.css"])
def test_an_outage_that_lasts_is_one_finding_in_the_same_pass(shop, site, settings, start):
    settings.KNUGI_OUTAGE_SECONDS = 1
    site.routes = Failing(site.routes, start, FOR_GOOD, DATABASE_ERROR)
    api.run_pass()
    assert (errors(), Notice.objects.count()) == (["host_down"], 0)
    assert not Result.objects.exclude(status=200).exists()
    assert "500: Error establishing a database connection" in Finding.objects.get(code="host_down").detail


def test_other_hosts_go_on_while_one_is_waited_for(shop, site, sites, make_product):
    other = sites(2)
    make_product("other", other.fill(3))
    site.routes = routes = Failing(site.routes, "/list.txt", FOR_GOOD, BAD_GATEWAY)
    other.routes["/p/2"] = lambda request: setattr(routes, "left", 0) or html()
    api.run_pass()
    assert errors() == [] and Finding.objects.filter(code="short_outage").exists()


def test_a_page_that_fails_alone_is_recorded_without_a_wait(shop, site):
    site.routes["/a"] = BAD_GATEWAY
    api.crawl(shop, [site.url("/a")])
    assert statuses() == [502] and not Host.objects.exclude(paused_until=0).exists()


def test_pages_that_go_on_failing_beside_a_static_robots_txt_are_recorded(shop, site, settings):
    settings.KNUGI_OUTAGE_SECONDS = 1
    site.routes |= dict.fromkeys(["/", "/a"], BAD_GATEWAY)
    api.crawl(shop)
    assert sorted(statuses()) == [200, 502, 502]


def test_short_outages_that_keep_coming_are_a_warning_until_a_week_has_had_few(shop, site):
    sound, warning = site.routes, Finding.objects.filter(code="host_unsteady")
    for _ in range(3):
        assert not warning.exists()
        site.routes = Failing(sound, "/a", 2, BAD_GATEWAY)
        api.crawl(shop)
    assert (warning.get().state, Finding.objects.filter(code="short_outage").count()) == ("open", 3)
    with time_machine.travel(timezone.now() + timedelta(days=8)):
        api.crawl(shop)
    assert warning.get().state == "resolved"


@pytest.mark.parametrize("retry_after", ["1", "600"])
def test_announced_maintenance_is_told_only_after_45_minutes(shop, site, settings, monkeypatch, retry_after):
    settings.KNUGI_OUTAGE_SECONDS = 1
    monkeypatch.setattr(outages, "_MAINTENANCE_WAIT", 0)
    site.routes = Failing(site.routes, "/list.txt", FOR_GOOD, Answer(b"Back soon", 503, {"Retry-After": retry_after}))
    api.run_pass()
    assert (errors(), Notice.objects.count()) == ([], 0)
    Host.objects.update(paused_until=0)
    with time_machine.travel(time.time() + 3600):
        api.run_pass()
    assert errors() == ["host_down"]


def test_an_address_that_redirects_to_a_dead_host_is_told_with_its_target(make_product, site):
    dead = f"http://127.0.0.1:{free_port()}"
    site.routes |= {path: redirect(dead + path, 301) for path in ("/", "/robots.txt")}
    api.crawl(product := make_product(urls=[site.url("/")]))
    finding = product.findings.get()
    assert finding.code == "host_redirect_failing"
    assert f"{site.origin} redirects to {dead}" in finding.detail and "refused" in finding.detail
    site.routes = {"/": html()}
    api.crawl(product)
    assert product.findings.get(pk=finding.pk).state == "resolved"


def test_an_error_page_that_repeats_the_secret_is_not_quoted(make_product, site):
    site.routes["/robots.txt"] = lambda request: text(f"Bad key {request.headers['X-Key']}", 500)
    product = make_product(urls=site.fill(1), address=site.origin)
    change_product(product, secret_kind="header", secret_name="X-Key", secret_value="sesame")
    api.crawl(product)
    assert "status 500" in product.findings.get().detail


def test_an_old_outage_neither_hurries_a_pass_past_its_sync_nor_lengthens_a_restart(shop, site, settings):
    sound, settings.KNUGI_OUTAGE_SECONDS = site.routes, 0
    site.routes = Failing(sound, "/", FOR_GOOD, BAD_GATEWAY)
    api.crawl(shop)
    settings.KNUGI_OUTAGE_SECONDS = 60
    sound |= {"/c": html("New"), "/list.txt": text("\n".join(map(site.url, ["/", "/a", "/b", "/c"])))}
    site.routes = Failing(sound, "/a", 2, BAD_GATEWAY)
    with time_machine.travel(timezone.now() + timedelta(days=1)):
        api.run_pass()
    assert statuses() == [200] * 4


def test_a_redirect_map_waits_out_a_restart_of_its_old_host(shop, site, sites, tmp_path):
    old = sites(2)
    old.routes = Failing({f"/{name}": redirect(site.url(f"/{name}"), 301) for name in "ab"}, "/b", 4, BAD_GATEWAY)
    (tmp_path / "map.csv").write_text("".join(f"{old.url(path)},{site.url(path)}\n" for path in old.routes))
    api.redirects(shop, tmp_path / "map.csv", keep=True)
    assert ([row.ok for row in RedirectRow.objects.all()], old.routes.left, errors()) == ([True, True], 0, [])


def test_a_spot_check_waits_out_a_restart_among_the_files(shop, site):
    api.set_schedule(shop, days="none", spot_checks=True)
    site.routes = Failing(site.routes, "/site.css", 4, BAD_GATEWAY)
    api.run_pass()
    assert (errors(), site.routes.left) == ([], 0)
