from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from knugi import api
from knugi.products import change_product
from tests.discovery.blog import NOINDEX, page
from tests.sources.helpers import pass_in, paths
from tests.support.sites import html, redirect, text

TAGS = [f"/tag/{number}" for number in range(4)]


@pytest.fixture
def blog(make_blog):
    blog = make_blog()
    pass_in(0)
    return blog


def left(blog):
    changes = blog.product.changes.filter(field="discovery", page__retired=True)
    return sorted(url.removeprefix(blog.site.origin) for url in changes.values_list("page__url", flat=True))


def test_pagination_that_shrinks_and_tags_that_go_are_changes_whatever_they_answer(blog, site):
    site.routes |= {path: page(path) for path in blog.POSTS} | {"/page/2": page("2")}
    answers = [text("Gone", 404), redirect("/"), page("/tag/2", head=NOINDEX), html("Nothing found")]
    site.routes |= dict(zip(TAGS, answers, strict=True))
    pass_in(1)
    assert (left(blog), blog.breaks()) == (["/page/3", "/page/4", *TAGS], [])


def test_tags_that_left_unsound_return_with_their_links_once_they_are_sound_and_raise_no_alarm(blog, site):
    sound = dict(site.routes)
    noindex = {path: page(path, head=NOINDEX) for path in TAGS}
    site.routes |= {path: page(path) for path in blog.POSTS} | noindex
    site.routes |= {"/tag/2": redirect("/"), "/tag/3": text("Gone", 404)}
    pass_in(1)
    assert left(blog) == TAGS
    site.routes = sound | {path: noindex[path] for path in ("/tag/1", "/tag/3")}
    pass_in(2)
    assert "/tag/0" in paths(blog.product)
    pass_in(3)
    assert (paths(blog.product, retired=True), blog.breaks()) == (["/tag/1", "/tag/3"], [])
    assert blog.left_out() == {"/tag/1": "noindex", "/tag/3": "noindex"}
    assert blog.product.results.filter(page__url=site.url("/tag/1")).count() == 3


def test_a_break_is_an_error_while_the_page_is_linked_even_by_another_broken_one(blog, site):
    site.routes |= {path: page(path, head=NOINDEX) for path in ("/cat/a", "/cat/b")}
    del site.routes["/page/3"], site.routes["/page/4"]
    pass_in(1)
    noindex, gone = [("became_noindex", f"/cat/{n}") for n in "ab"], [("http_error", f"/page/{n}") for n in "34"]
    assert (blog.breaks(), left(blog)) == (noindex + gone, [])


def test_a_small_run_reads_the_pages_that_linked_before_it_decides(blog, site):
    site.routes["/post/0"] = page("/post/0")
    del site.routes["/tag/0"], site.routes["/tag/1"]
    assert api.crawl("shop", [site.url("/tag/0"), site.url("/tag/1")]).done == 4
    assert (left(blog), blog.breaks()) == (["/tag/0"], [("http_error", "/tag/1")])


def test_a_small_run_finds_the_pages_that_link_with_a_tag_or_a_session_or_by_way_of_a_left_out_one(blog, site):
    site.routes["/way/page/2"] = page("/way/page/2", "/tag/2", head=NOINDEX)
    links = ["/tag/0?utm_source=post", "/tag/1;jsessionid=A1", "/way/page/2"]
    site.routes |= {link: page(link) for link in links[:2]}
    for number, link in enumerate(links):
        site.routes[f"/post/{number}"] = page(f"/post/{number}", link)
    pass_in(1)
    assert blog.left_out()["/way/page/2"] == "noindex"
    site.routes |= {path: page(path, head=NOINDEX) for path in TAGS[:3]}
    with time_machine.travel(timezone.now() + timedelta(days=1, hours=1)):
        api.crawl("shop", map(site.url, TAGS[:3]))
    assert (left(blog), blog.breaks()) == ([], [("became_noindex", path) for path in TAGS[:3]])


def test_a_deleted_post_takes_its_tag_with_it(blog, site):
    blog.POSTS = blog.POSTS[1:]
    blog.link_from_front()
    blog.list()
    del site.routes["/post/0"], site.routes["/tag/0"]
    pass_in(1)
    assert (paths(blog.product, retired=True), blog.breaks()) == (["/post/0", "/tag/0"], [])


def test_a_post_that_moves_on_a_page_has_not_lost_its_link(blog, site):
    blog.POSTS = blog.POSTS[1:]
    blog.link_from_front()
    site.routes["/page/3"] = page("3", "/page/2", "/page/4", "/post/0")
    api.crawl("shop")
    site.routes |= {"/page/3": page("3", "/page/2", "/page/4"), "/page/4": page("4", "/page/3", "/post/0")}
    api.crawl("shop", [site.url("/page/3")])
    assert not blog.product.findings.filter(code="page_unlinked").exists()


def test_in_a_slow_reading_a_page_whose_link_has_moved_stays_and_an_unlinked_one_leaves_after_the_next(blog, site):
    with time_machine.travel(timezone.now() + timedelta(days=1)) as clock:
        api.crawl("shop", site.url("/cat/a"))
        site.routes |= {"/post/0": page("/post/0"), "/post/1": page("/post/1"), "/cat/a": page("/cat/a", "/tag/0")}
        clock.shift(timedelta(hours=2))
        pass_in(0)
        assert left(blog) == []
        clock.shift(timedelta(days=1))
        api.crawl("shop", [site.url(path) for path in blog.UNLISTED if path != "/cat/b"])
        site.routes["/cat/b"] = page("/cat/b", "/cat/c")
        clock.shift(timedelta(hours=2))
        api.crawl("shop", site.url("/cat/b"))
    assert (left(blog), blog.breaks()) == (["/tag/1"], [])


def test_switching_it_off_retires_all_but_listed_and_key_pages_and_on_brings_them_back(blog, site):
    blog.list("/cat/a")
    blog.product.pages.filter(url=site.url("/cat/b")).update(marked_as_key=True)
    change_product(blog.product, discover=False)
    pass_in(1)
    assert paths(blog.product) == ["/", *blog.POSTS, "/cat/a", "/cat/b"]
    change_product(blog.product, discover=True)
    pass_in(2)
    assert (paths(blog.product, retired=True), blog.breaks()) == ([], [])


def test_a_page_that_leaves_the_sitemap_stays_watched_by_its_links_and_so_does_what_it_links_to(blog):
    blog.list("/page/2")
    pass_in(1)
    blog.list()
    pass_in(2)
    assert sorted(paths(blog.product, discovered=True)) == sorted(blog.UNLISTED)
    assert not blog.product.changes.filter(field="discovery").exists()
