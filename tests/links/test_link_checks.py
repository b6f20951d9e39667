import pytest

from knugi import api
from knugi.crawl.runs import start_run
from knugi.hosts.polite import PoliteFetcher
from knugi.links.assets import check_assets
from knugi.links.choosing import _ASSET, _KNOWN, Pace
from knugi.links.graph import Target
from knugi.models import Pass, Run
from knugi.models.links import QueuedCheck
from knugi.products import change_product
from knugi.tasks.ending import cancel
from knugi.tasks.heartbeat import Heartbeat
from knugi.workers import loop
from tests.support.crawling import gaps
from tests.support.linked import CSS, PNG, LinkedSite
from tests.support.sites import html, redirect, text


def test_each_target_is_asked_for_once_and_a_page_not_again(shop):
    shop.edit("/", "<h1>", '<a href="/cart/add" rel="nofollow">Buy</a><h1>')
    shop.crawl()
    paths = [hit.path for hit in shop.site.hits()]
    assert sorted(paths) == sorted(shop.site.routes)
    assert set(shop.asked()[:2]) == {"/a/site.css", "/a/app.js"}


@pytest.mark.parametrize(
    ("values", "found"),
    [({}, set()), ({"check_links": "all"}, {("outside_link_broken", "warning")}), (None, {("asset_broken", "error")})],
)
def test_other_hosts_are_asked_only_when_chosen(shop, sites, values, found):
    other = sites(2)
    change_product(shop.product, **{"link_hosts": [other.origin]} if values is None else values)
    shop.edit("/", "/a/site.css", other.url("/site.css"))
    shop.site.routes["/map.pdf"] = redirect(other.url("/map.pdf"))
    other.routes["/map.pdf"] = PNG
    assert shop.crawl().keys() == found
    assert {hit.path for hit in other.log} == ({"/robots.txt", "/site.css", "/map.pdf"} if found else set())


def test_a_cdn_that_is_down_fails_all_its_targets_alike(shop, sites):
    cdn = sites(2)
    cdn.close()
    change_product(shop.product, link_hosts=[cdn.origin])
    shop.edit("/", '"/a/', f'"{cdn.origin}/a/')
    shop.crawl()
    assert list(shop.findings().values_list("code", "key")) == [("asset_broken", "refused")] * 2


def test_the_budget_goes_to_assets_then_to_the_most_used_and_the_rest_follows(site, make_product):
    shop = LinkedSite(site, items=5)
    shop.product = make_product("shop", shop.urls)
    shop.edit("/about", "<h1>", "".join(f'<a href="/doc/{n}">Doc</a>' for n in range(70)) + "<h1>")
    shop.edit("/", "<h1>", '<a href="/terms">Terms</a><h1>')
    site.routes |= {"/terms": PNG} | {f"/doc/{n}": PNG for n in range(70)}
    shop.crawl()
    first = shop.asked()
    assert (len(first), first[:3]) == (50 + 8 // 4, ["/a/app.js", "/a/site.css", "/terms"])
    shop.crawl()
    assert len(set(shop.asked())) == 2 + 1 + 70 + 1 + 5


def test_a_group_is_judged_by_the_sample_that_the_budget_allows(site, make_product):
    shop = LinkedSite(site, items=40)
    shop.product = make_product("shop", shop.urls)
    shop.crawl()
    shop.edit("/item", r'<img src="/img/(\d+)[^>]*>', "".join(rf'<img src="/new/\1/{n}.png">' for n in range(6)))
    assert list(shop.crawl()) == [("image_broken", "error")]
    assert len({url.split("/")[-2] for url in shop.findings().values_list("subject", flat=True)}) < 20


def test_a_pass_checks_a_target_once_a_day_and_outside_the_cap(site, make_product):
    shop = LinkedSite(site)
    make_product("shop", shop.urls)
    api.set_cap(5)
    assert [api.run_pass().runs.get().done for _ in range(2)] == [5, 4]
    assert len(shop.asked()) == len(set(shop.asked())) == 9


def test_checks_keep_the_interval_and_robots_txt(site, make_product):
    site.routes |= {"/": html(body="<a href=/private>x</a><img src=/a.png><img src=/b.png>"), "/a.png": PNG}
    site.routes["/robots.txt"] = text("User-agent: *\nDisallow: /private")
    api.crawl(make_product(urls=[site.url("/")], interval_seconds=1))
    assert [hit.path for hit in site.hits()] == ["/", "/a.png", "/b.png"]
    assert min(gaps(site.hits())) >= 1


def test_a_429_ends_the_checks_of_its_host(shop):
    shop.site.routes["/a/app.js"] = text("Slow down", 429)
    assert shop.crawl() == {}
    assert shop.asked() == ["/a/app.js"]


@pytest.mark.parametrize(("pages", "urgency", "expected"), [(121, _KNOWN, 12), (61, _KNOWN, 72), (140, _ASSET, 12)])
def test_a_capped_pass_lasts_about_an_hour(site, make_product, pages, urgency, expected):
    run = api.crawl(make_product(urls=site.fill(pages)))
    run.cron_pass, run.interval_seconds = Pass.objects.create(cap=500), 30
    ranked = ((urgency, Target("link", site.url(f"/{n}"))) for n in range(200))
    assert len(list(Pace(run).in_time(ranked))) == expected


def left_with_its_checks_queued(shop):
    del shop.site.routes["/a/site.css"]
    shop.edit("/", "site.css", "gone.css")
    run = start_run(shop.product)
    with loop.WorkLoop(adopts=True) as worker:
        worker.run_until(QueuedCheck.objects.exists)
    assert Run.objects.get(pk=run.pk).is_live
    return run


def test_the_next_pass_does_the_checks_that_a_process_left(shop):
    left_with_its_checks_queued(shop)
    api.run_pass()
    assert shop.news() == {"asset_broken"}
    assert not Run.objects.live().exists()


def test_a_cancelled_run_leaves_its_checks_to_the_next(shop):
    cancel(left_with_its_checks_queued(shop))
    assert not QueuedCheck.objects.exists()
    shop.crawl()
    assert shop.news() == {"asset_broken"}


def test_a_long_run_tells_of_a_stylesheet_before_it_ends(shop, monkeypatch):
    monkeypatch.setattr(loop, "_SITE_CHECK_SECONDS", 0)
    del shop.site.routes["/a/site.css"]
    run = start_run(shop.product, interval=1)
    with loop.WorkLoop(adopts=True) as worker:
        worker.run_until(lambda: bool(shop.news()) or not Run.objects.live().exists())
    assert (shop.news(), run.queue.exists()) == ({"asset_broken"}, True)


def test_the_assets_of_a_few_pages_are_checked_outside_the_queue(shop):
    del shop.site.routes["/map.pdf"]
    shop.crawl()
    run = api.crawl(shop.product, [shop.site.url("/item/1")])
    for answer, codes in ((text("No", 404), {"link_broken", "asset_broken"}), (CSS, {"link_broken"})):
        shop.site.routes["/a/site.css"] = answer
        shop.site.log.clear()
        with PoliteFetcher(Heartbeat(), shop.product) as fetcher:
            check_assets(run, fetcher)
        assert sorted(shop.asked()) == ["/a/app.js", "/a/site.css", "/map.pdf"]
        assert {code for code, _ in shop.found()} == codes
