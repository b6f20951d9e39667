"""A page that answers 404 or 410 was deleted on purpose, or is an error."""

import json

import pytest

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.crawl.runs import start_run
from knugi.findings.accepting import accept
from knugi.models import Task
from knugi.sources.syncing import syncs_of
from knugi.workers.foreground import run_now
from tests.sources.helpers import errors, import_urls, links, missing, pass_in, paths, sitemap
from tests.support.sites import html, text

POSTS = [f"/p/{n}" for n in range(20)]
LISTED = ["/", "/posts", *POSTS]


@pytest.fixture
def told(sites):
    """The kind and the code of each cause that a webhook has been sent."""
    webhook = sites(9)
    webhook.routes["/hook"] = text("ok")

    def causes():
        sections = [section for hit in webhook.log for section in json.loads(hit.body)["sections"]]
        return [(section["kind"], cause["code"]) for section in sections for cause in section["causes"]]

    causes.url = webhook.url("/hook")
    return causes


@pytest.fixture
def blog(make_product, site, told):
    """It keeps its sitemap and has been crawled. Only /posts links to the posts."""
    product = make_product("blog", address=site.origin)
    site.fill(20)
    site.routes |= {"/": links("/posts"), "/posts": links(*POSTS), "/sitemap.xml": sitemap(site, *LISTED)}
    import_urls("blog", site.url("/sitemap.xml"), "--keep")
    add_channel(product, "webhook", told.url)
    pass_in(0)
    return product


def delete(site, *gone, status=404, unlist=True, unlink=True):
    site.routes |= dict.fromkeys(gone, text("Gone", status))
    if unlist:
        site.routes["/sitemap.xml"] = sitemap(site, *(path for path in LISTED if path not in gone))
    if unlink:
        site.routes["/posts"] = links(*(path for path in POSTS if path not in gone))


def post(path, linked):
    return html(path, body=f'<a href="{linked}">link</a>')


def crawl_only(product, site, path):
    return run_now(lambda: start_run(product, product.pages.filter(url=site.url(path))))


@pytest.mark.parametrize("status", [404, 410])
def test_a_deleted_page_is_a_change_and_no_error(blog, site, told, status):
    delete(site, "/p/0", "/p/1", status=status)
    pass_in(1)
    assert (paths(blog, retired=True), errors(blog), told()) == (["/p/0", "/p/1"], [], [])
    assert list(blog.changes.filter(field="source").values_list("after", flat=True)) == [str(status)] * 2
    assert not blog.findings.lasting().filter(page__retired=True).exists()


@pytest.mark.parametrize("how", [{"unlist": False}, {"unlink": False}, {"status": 500}], ids=str)
def test_one_that_is_still_listed_or_linked_or_fails_otherwise_is_an_error_on_a_watched_page(blog, site, told, how):
    delete(site, "/p/0", **how)
    pass_in(1)
    pass_in(2)
    assert (paths(blog), errors(blog), told()) == (LISTED, [("/p/0", "open")], [("new", "http_error")])
    delete(site, "/p/0")
    pass_in(3)
    assert paths(blog, retired=True) == ["/p/0"]
    assert not blog.findings.filter(severity="error").exclude(state="closed").exists()


def test_a_key_page_is_never_taken_for_deleted(blog, site):
    blog.pages.filter(url=site.url("/p/0")).update(marked_as_key=True)
    delete(site, "/p/0")
    pass_in(1)
    assert (paths(blog), errors(blog)) == (LISTED, [("/p/0", "open")])


def test_many_that_go_at_once_are_errors_until_a_person_retires_them(blog, site, told):
    delete(site, *POSTS[:5])
    pass_in(1)
    assert (errors(blog), told()) == ([(path, "open") for path in POSTS[:5]], [("new", "http_error")])
    delete(site, *POSTS[:6])
    pass_in(2)
    assert (paths(blog, retired=True), missing(blog)) == (["/p/5"], POSTS[:5])
    assert (api.retire_missing(blog), blog.findings.open_errors().count()) == (5, 0)


def test_pages_that_were_deleted_together_do_not_keep_each_other(blog, site):
    site.routes |= {"/p/0": post("/p/0", "/p/1"), "/p/1": post("/p/1", "/p/0")}
    pass_in(1)
    delete(site, "/p/0", "/p/1")
    pass_in(2)
    assert (paths(blog, retired=True), errors(blog)) == (["/p/0", "/p/1"], [])


@pytest.mark.parametrize(
    ("how", "expected"), [({}, []), ({"unlist": False}, [("/p/0", "open")]), ({"unlink": False}, [("/p/0", "open")])]
)
def test_a_run_of_one_page_looks_at_the_source_and_the_links_before_it_ends(blog, site, told, how, expected):
    delete(site, "/p/0", **how)
    assert crawl_only(blog, site, "/p/0").state == "succeeded"
    assert (errors(blog), len(told())) == (expected, len(expected))
    assert paths(blog, retired=True) == ([] if expected else ["/p/0"])


@pytest.mark.parametrize("unlist", [True, False])
def test_a_spot_check_looks_at_the_source_before_it_tells(blog, site, told, unlist):
    api.set_schedule(blog, days="none", spot_checks=True)
    pass_in(1)
    (next_in_turn,) = blog.pages.filter(url__contains="/p/").order_by("checked_at", "id")[:1]
    path = next_in_turn.url.removeprefix(site.origin)
    delete(site, path, unlist=unlist)
    pass_in(2)
    assert next_in_turn.results.last().run.trigger == "spot"
    assert (paths(blog, retired=True), told()) == (([path], []) if unlist else ([], [("new", "http_error")]))


def test_a_spot_check_that_follows_a_break_up_reads_the_source_once(blog, site):
    api.set_schedule(blog, days="none", spot_checks=True)
    pass_in(1)
    first = blog.pages.filter(url__contains="/p/").order_by("checked_at", "id")[0].url.removeprefix(site.origin)
    delete(site, *POSTS, unlist=False, unlink=False)
    syncs = syncs_of(blog).count()
    pass_in(2)
    assert (first, "open") in errors(blog)
    assert (len(errors(blog)) > 3, syncs_of(blog).count() - syncs) == (True, 1)


def test_every_screen_counts_pages_that_left_and_fail_alike(blog, site, admin_client):
    delete(site, "/p/0", "/p/1", unlink=False)
    pass_in(1)
    assert (missing(blog), blog.findings.open_errors().count()) == (["/p/0", "/p/1"], 2)
    for screen in ("/admin/", "/admin/inbox/"):
        assert "2 of 20 pages" in admin_client.get(screen).text
    assert accept(blog.findings.open_errors()) == 2
    assert "2 of 20 pages" not in admin_client.get("/admin/inbox/").text


def test_a_source_that_cannot_be_read_does_not_keep_the_error_back(blog, site):
    site.routes |= {"/p/0": text("Gone", 404), "/sitemap.xml": text("Oops", 500)}
    crawl_only(blog, site, "/p/0")
    assert errors(blog) == [("/p/0", "open")]


def test_a_run_day_does_not_read_its_source_twice(blog, site):
    delete(site, "/p/0", unlist=False)
    site.log.clear()
    pass_in(1)
    assert (errors(blog), sum(hit.path == "/sitemap.xml" for hit in site.log)) == ([("/p/0", "open")], 1)


def test_a_link_that_was_on_every_page_costs_a_run_only_a_few_of_them(blog, site):
    site.routes |= {path: post(path, "/p/0") for path in POSTS}
    pass_in(1)
    delete(site, "/p/0")
    site.routes |= {path: html(path) for path in POSTS[1:]}
    blog.pages.update(checked_at=blog.created_at)
    blog.tasks.update(created_at=blog.created_at)
    assert (crawl_only(blog, site, "/p/0").done, missing(blog)) == (6, ["/p/0"])
    pass_in(2)
    assert (paths(blog, retired=True), errors(blog)) == (["/p/0"], [])


def test_a_retired_page_that_a_run_still_crawls_gets_no_finding(blog, site, told):
    delete(site, "/p/0")
    pass_in(1)
    site.routes["/p/0"] = text("Oops", 500)
    assert crawl_only(blog, site, "/p/0").done == 1
    assert (blog.findings.lasting().filter(page__retired=True).count(), told()) == (0, [])


def test_a_page_that_is_listed_again_is_not_judged_by_its_old_answer(blog, site):
    delete(site, "/p/0")
    pass_in(1)
    site.routes |= {"/p/0": html(), "/sitemap.xml": sitemap(site, *LISTED)}
    import_urls("blog", "--sync")
    crawl_only(blog, site, "/p/1")
    assert (paths(blog), errors(blog), Task.objects.live().count()) == (LISTED, [], 0)
