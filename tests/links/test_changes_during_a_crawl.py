from itertools import count

import pytest

from knugi import api
from knugi.audit.targets import TargetAnswer
from knugi.extract.link_list import SCRIPT, Link
from knugi.hosts.polite import PoliteFetcher
from knugi.links.assets import check_assets
from knugi.links.second_reading import save_reading
from knugi.net.budget import Budget
from knugi.products import change_product
from knugi.tasks.heartbeat import Heartbeat
from tests.support.crawling import in_turn
from tests.support.linked import CSS, PNG
from tests.support.sites import Answer, html, text

ITEMS = {f"/item/{n}" for n in range(6)}
SHELF = "".join(f'<a href="{path}">Item</a>' for path in sorted(ITEMS))
GONE = text("No", 404)


def deploy_before_the_checks(shop, pattern, replacement, files):
    """The script is the first target that a run asks for."""
    script = shop.site.routes["/a/app.js"]

    def route(request):
        shop.edit("/", pattern, replacement)
        shop.site.routes |= files | {"/a/app.js": script}
        return script

    shop.site.routes["/a/app.js"] = route


def pages_read(shop):
    return len(shop.site.hits()) - len(shop.asked())


@pytest.mark.parametrize(
    "deploy",
    [
        ("site.css", "new.css", {"/a/site.css": GONE, "/a/new.css": CSS}),
        ("site.css", "site.css?v=2", {"/a/site.css": GONE, "/a/site.css?v=2": CSS}),
        ("/img/", "/i/", {f"/{at}/{n}.png": answer for n in range(6) for at, answer in (("img", GONE), ("i", PNG))}),
    ],
    ids=["stylesheet", "query", "images"],
)
def test_files_that_are_renamed_before_their_check_are_no_break(shop, deploy):
    deploy_before_the_checks(shop, *deploy)
    assert shop.crawl() == {}
    assert pages_read(shop) == len(shop.urls) + 1
    assert shop.crawl() == {}


def test_a_real_break_is_told_beside_a_renamed_file(shop):
    images = {f"/img/{n}.png": GONE for n in range(6)}
    deploy_before_the_checks(shop, "site.css", "new.css", {"/a/site.css": GONE, "/a/new.css": CSS} | images)
    assert shop.crawl() == {("image_broken", "error"): set(images)}
    assert pages_read(shop) == len(shop.urls) + 1


def test_a_file_waits_for_the_next_crawl_when_its_page_cannot_be_read_again(shop):
    page = shop.site.routes["/about"]
    shop.site.routes |= {"/a/site.css": GONE, "/about": in_turn(page, text("Oops", 500), page)}
    assert shop.crawl("/about") == {}
    assert shop.crawl("/about") == {("asset_broken", "error"): {"/a/site.css"}}


def test_a_failing_file_with_the_time_in_its_query_is_told(shop):
    body, times = shop.site.routes["/about"].body, count()
    shop.site.routes["/about"] = lambda request: Answer(body.replace(b"site.css", b"gone.css?t=%d" % next(times)))
    assert shop.crawl() == {("asset_broken", "error"): {"/a/gone.css?t=0"}}


@pytest.mark.parametrize(("script", "is_used"), [("/a/app.js", True), ("/a/new.js", False)])
def test_a_file_that_a_script_adds_is_used_while_the_script_is(shop, script, is_used):
    change_product(shop.product, render="always")
    stylesheet = shop.product.link_targets.filter(url__endswith="site.css")
    stylesheet.update(failing_since="2020-01-01T00:00:00Z")
    save_reading(shop.product, shop.site.url("/about"), [Link(SCRIPT, shop.site.url(script))])
    assert TargetAnswer(*stylesheet.get().answer).still_used is is_used


@pytest.mark.parametrize(("is_renamed", "news"), [(True, set()), (False, {"asset_broken"})])
def test_a_spot_check_keeps_a_request_to_read_the_page_again(shop, is_renamed, news):
    run = api.crawl(shop.product, [shop.site.url("/about")])
    shop.product.link_targets.filter(url__endswith="site.css").update(checked_at="2020-01-01T00:00:00Z")
    shop.site.routes["/a/site.css"] = GONE
    if is_renamed:
        shop.edit("/", "site.css", "new.css")
    shop.site.log.clear()
    with PoliteFetcher(Heartbeat(), shop.product, budget=Budget(3)) as fetcher:
        check_assets(run, fetcher)
    assert [hit.path for hit in shop.site.log] == ["/robots.txt", "/a/site.css", "/about"]
    assert shop.news() == news


@pytest.mark.parametrize(("has_moved", "found"), [(True, {}), (False, {("page_unlinked", "error"): ITEMS})])
def test_lost_links_are_no_error_until_every_page_has_been_read_since(shop, has_moved, found):
    shop.edit("/shelf", 'href="/item', 'id="')
    if has_moved:
        shop.edit("/about", "<h1>", f"{SHELF}<h1>")
    assert shop.crawl("/shelf") == {("page_unlinked", "warning"): ITEMS}
    assert shop.crawl("/", *ITEMS) == {("page_unlinked", "warning"): ITEMS}
    # On a large site, the last page may be weeks away.
    shop.findings().update(opened_at="2020-01-01T00:00:00Z")
    assert shop.crawl("/about") == found
    assert shop.news() == {code for code, _ in found}


@pytest.mark.parametrize(
    ("body", "found"), [(SHELF, {}), ("News", {("page_unlinked", "error"): ITEMS})], ids=["hub", "article"]
)
def test_a_new_page_outside_the_list_is_read_before_links_count_as_lost(shop, body, found):
    shop.edit("/shelf", r'href="/item/\d', 'href="/new')
    shop.site.routes["/new"] = html("New", body=body)
    assert shop.crawl() == shop.crawl() == found


@pytest.mark.parametrize("hub", ["/", "/about"])
def test_links_that_a_deploy_moves_to_a_page_that_was_just_read_are_not_lost(shop, hub):
    def deploy(request):
        shop.restore()
        shop.edit(f"{hub}$", "<h1>", f"{SHELF}<h1>")
        shop.edit("/shelf", 'href="/item', 'id="')
        return shop.site.routes["/shelf"]

    shop.site.routes["/shelf"] = deploy
    assert shop.crawl() == {("page_unlinked", "warning"): ITEMS}
    assert [hit.path for hit in shop.site.hits()][:3] == ["/", "/about", "/shelf"]
    assert shop.crawl() == {}
