"""What its clicks make of a page: a key page, one that must not go, or one that ought to be watched."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.models.sources import Source
from knugi.search_console.pages import leading_pages, match_new_pages, unwatched_pages
from knugi.spot_checks.sampling import choose_sample
from tests.alerts.conftest import Receiver
from tests.search_console.downloads import give_clicks
from tests.sources.helpers import errors, import_urls, pass_in, paths, sitemap
from tests.support.sites import html, redirect, text

POSTS = [f"/p/{n}" for n in range(8)]
# A key page, two that bring a real share, and one that does not.
CLICKS = {"/": 500, "/p/0": 450, "/p/1": 20, "/p/2": 20, "/p/3": 9}
SITE = "https://a.test"


@pytest.fixture
def receiver(sites):
    return Receiver(sites(9))


@pytest.fixture
def blog(make_product, site, receiver):
    product = make_product("blog", address=site.origin, check_links="none")
    site.fill(len(POSTS))
    site.routes |= {"/": html("Home"), "/sitemap.xml": sitemap(site, "/", *POSTS)}
    import_urls("blog", site.url("/sitemap.xml"), "--keep")
    add_channel(product, "webhook", receiver.url)
    pass_in(0)
    give_clicks(product, site.origin, CLICKS)
    return product


def withdraw(site, answers):
    site.routes |= answers | {"/sitemap.xml": sitemap(site, "/", *(path for path in POSTS if path not in answers))}


def told(receiver):
    return [cause for alert in receiver.take() for section in alert["sections"] for cause in section["causes"]]


@pytest.mark.parametrize(
    ("clicks", "days", "keys", "visited"),
    [
        ([1400, 900, 700, 31, 6], 28, 3, 4),
        ([20, 5, 1], 28, 0, 1),
        ([400, 100], 480, 0, 1),
        ([200] * 500, 28, 10, 10),
        ([50000] + [40] * 20, 28, 1, 1),
        ([100] * 40, None, 10, 40),
    ],
    ids=["usual", "few clicks", "16 months", "flat", "one page has all", "no period"],
)
def test_how_many_pages_lead(clicks, days, keys, visited):
    assert leading_pages(dict(enumerate(clicks)), sum(clicks), days) == (set(range(keys)), set(range(visited)))


def test_deleting_a_visited_page_is_an_error_until_it_redirects(blog, site, receiver):
    withdraw(site, dict.fromkeys(["/p/1", "/p/3"], text("Gone", 404)))
    pass_in(1)
    assert (errors(blog), paths(blog, retired=True)) == ([("/p/1", "open")], ["/p/3"])
    (cause,) = told(receiver)
    assert cause["note"] == "This page had 20 clicks in 28 days, 2% of the site’s." and "redirect" in cause["advice"]
    give_clicks(blog, site.origin, {"/": 500})
    pass_in(2)
    assert errors(blog) == [("/p/1", "open")]
    site.routes["/p/1"] = redirect("/p/4", 301)
    pass_in(3)
    assert not blog.findings.open_errors().exists() and paths(blog, retired=True) == ["/p/1", "/p/3"]


def test_a_visited_page_is_retired_once_its_loss_is_accepted(blog, site, receiver):
    hidden = html("/p/2", '<meta name="robots" content="noindex">')
    withdraw(site, {"/p/0": text("Gone", 404), "/p/1": redirect("/", 301), "/p/2": hidden})
    pass_in(1)
    assert (len(told(receiver)), paths(blog, retired=True)) == (3, [])
    with time_machine.travel(timezone.now() + timedelta(hours=30)):
        api.accept(blog.findings.open_errors())
    pass_in(2)
    assert (told(receiver), paths(blog, retired=True)) == ([], POSTS[:3])


def test_a_redirect_to_the_front_page_or_a_temporary_one_is_no_move(blog, site):
    withdraw(site, {"/p/1": redirect("/", 301), "/p/3": redirect("/", 301)})
    site.routes["/p/2"] = redirect("/p/4", 302)
    pass_in(1)
    assert (sorted(errors(blog)), paths(blog, retired=True)) == ([("/p/1", "open"), ("/p/2", "open")], ["/p/3"])


def test_hiding_a_visited_page_is_an_error_though_it_left_the_sitemap_first(blog, site, receiver):
    withdraw(site, {path: html(path) for path in ("/p/1", "/p/3")})
    pass_in(1)
    assert paths(blog, retired=True) == ["/p/3"]
    site.routes["/p/1"] = html("/p/1", '<meta name="robots" content="noindex">')
    for path in ("/p/2", "/p/5"):
        site.routes[path] = html(path, '<link rel="canonical" href="/p/4">')
    pass_in(2)
    assert sorted(errors(blog)) == [("/p/1", "open"), ("/p/2", "open")]
    assert ["redirect" in cause["advice"] for cause in told(receiver)] == [True, True]


def test_a_page_that_is_key_by_its_clicks_may_move_for_good_and_lose_nothing_else(blog, site):
    site.routes["/p/0"] = site.routes["/p/1"] = html("")
    api.crawl(blog)
    assert errors(blog) == [("/p/0", "open")]
    site.routes |= {"/p/0": redirect("/new", 301), "/new": html("New")}
    api.crawl(blog)
    assert blog.findings.get(code="became_redirect").severity == "warning"


def test_every_spot_check_has_the_most_clicked_pages(make_product):
    product = make_product(urls=[f"{SITE}/p/{n}" for n in range(50)])
    give_clicks(product, SITE, {"/p/40": 900, "/p/45": 800, "/p/49": 1})
    sample = product.pages.filter(pk__in=choose_sample(product, product.created_at).page_ids)
    assert set(sample.values_list("url", flat=True)) == {f"{SITE}/p/{n}" for n in (0, 40, 45)}
    assert product.pages.key().count() == 2
    give_clicks(product, SITE, {"/p/7": 900})
    assert [page.url for page in product.pages.key()] == [f"{SITE}/p/7"]


def test_a_page_that_is_added_later_gets_its_clicks_with_the_next_run(make_product, site, django_assert_num_queries):
    product = make_product(address=site.origin)
    with django_assert_num_queries(1):
        match_new_pages(product)
    give_clicks(product, site.origin, {"/p/0": 70})
    api.add_urls(product, site.fill(2))
    api.crawl(product)
    assert list(product.pages.order_by("pk").values_list("clicks", "key_by_clicks")) == [(70, True), (None, False)]
    with django_assert_num_queries(2):
        match_new_pages(product)


def test_the_whole_site_is_matched_again_only_for_a_new_page_that_has_clicks(make_product, monkeypatch):
    product = make_product(urls=[f"{SITE}/a/"], address=SITE)
    give_clicks(product, SITE, {"/a": 5, "/b": 7})
    with monkeypatch.context() as patch:
        patch.setattr("knugi.search_console.pages.match_pages", pytest.fail)
        api.add_urls(product, f"{SITE}/new")
        match_new_pages(product)
    for path in ("/a", "/b/"):
        api.add_urls(product, SITE + path)
        match_new_pages(product)
        assert product.pages.get(url=SITE + path).clicks
    assert list(product.pages.order_by("pk").values_list("clicks", flat=True)) == [None, None, 5, 7]


def test_pages_with_clicks_that_are_not_watched_are_offered(make_product, admin_client):
    product = make_product(urls=[f"{SITE}/", f"{SITE}/retired"], address=SITE)
    product.pages.filter(url__endswith="retired").update(retired=True)
    Source.objects.update_or_create(product=product, defaults={"exclude": "/tag/*"})
    give_clicks(product, SITE, {"/": 9, "/retired": 9, "/a": 5, "/b": 70, "/none": 0, "/map.pdf": 9, "/tag/x": 9})
    assert list(unwatched_pages(product).items()) == [(f"{SITE}/b", 70), (f"{SITE}/a", 5)]
    overview = f"/admin/knugi/product/{product.pk}/overview/"
    assert "Pages with clicks that are not watched: 2" in admin_client.get(overview).text
    for added in (2, 0):
        page = admin_client.post(overview.replace("overview", "watch-visited"), follow=True).text
        assert f"Added pages: {added}" in page and "not watched" not in page
    assert product.pages.get(url=f"{SITE}/b").clicks == 70
