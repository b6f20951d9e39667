"""A small run reviews only what its pages have changed, and finds what a review of the whole site would."""

import random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from knugi import api
from knugi.audit.codes.links import LINKS
from knugi.audit.targets import TargetAnswer
from knugi.crawl.runs import new_run
from knugi.extract.link_list import LINK, pack
from knugi.links import graph, index, reviewing, summary
from knugi.links.checking import save_answer_of
from knugi.links.reviewing import review_links
from knugi.links.storing import new_links, save_links, stored_links
from knugi.models import Result
from knugi.models.links import LinkSummary, ListChange, PagePosition
from knugi.products import change_product, delete_pages
from knugi.sources.retirement import retire
from tests.support.sites import text

SITE = "https://shop.test"


class StoredSite:
    """Pages whose crawls are stored as a run stores them, with nothing fetched."""

    def __init__(self, make_product, name, count, check_links="none"):
        self.paths = ["/", *(f"/p/{n}" for n in range(1, count))]
        self.product = make_product(name, [SITE + path for path in self.paths])
        change_product(self.product, check_links=check_links)

    def record(self, links, verdict="indexable", comparable=True):
        run, now = new_run(self.product.schedule, done=len(links)), timezone.now()
        pages = self.product.pages.current().filter(url__in=[SITE + path for path in links]).order_by("pk")
        pages.update(checked_at=now, status=200, verdict=verdict)
        stored = stored_links(pages)
        state = {"run": run, "product": self.product, "checked_at": now, "verdict": verdict, "elapsed_ms": 0, "size": 0}
        Result.objects.bulk_create(Result(page=page, **state) for page in pages)
        packed = {SITE + path: pack([(*link, "", False) for link in of_page]) for path, of_page in links.items()}
        changed = (new_links(page, packed[page.url], stored.get(page.pk), now, comparable=comparable) for page in pages)
        save_links([each for each in changed if each])
        return run

    def crawl(self, links, verdict="indexable", comparable=True):
        run = self.record(links, verdict, comparable)
        index.index_links(self.product.pk, lambda: None)
        while not review_links(run, lambda: None):
            run.queued_checks.all().delete()

    def take_out(self, path, how=delete_pages):
        how(list(self.product.pages.filter(url=SITE + path).values_list("pk", flat=True)))

    def answer(self, path, fault="", leads_to=""):
        answer = TargetAnswer(fault, int(fault or 200), bool(leads_to), leads_to)
        save_answer_of(self.product.pk, SITE + path, answer, timezone.now())

    def found(self):
        findings = self.product.findings.lasting().filter(code__in=LINKS)
        return {(each.code, each.url, each.from_first_crawl) for each in findings}


def to(*paths):
    return [(LINK, SITE + path) for path in paths]


@pytest.mark.parametrize("seed", range(4))
def test_reviewing_the_recent_pages_finds_what_the_whole_site_shows(make_product, monkeypatch, seed):
    monkeypatch.setattr(graph, "PART_PAGES", 4)
    monkeypatch.setattr(index, "SEGMENT_PAGES", 3)
    monkeypatch.setattr(summary, "MOST_UNLISTED", 0)  # or the search would wait to read the retired pages
    chance = random.Random(seed)
    by_share = {1000: StoredSite(make_product, "recent", 10), 0: StoredSite(make_product, "whole", 10)}
    paths, codes = by_share[0].paths, set()

    def links():
        others = [("image", f"http://cdn.test/{n}.png") for n in range(4)] + [("script", "https://localhost/a.js")]
        others += [("canonical", SITE + path) for path in paths[1:4]]
        starts, ends = [SITE, SITE, "http://www.shop.test"], ["", "", "", "?from=list", "/", "/index.html?a"]
        spelled = [(LINK, chance.choice(starts) + path + chance.choice(ends)) for path in chance.sample(paths[1:], 2)]
        return [*spelled, *chance.sample(others, chance.randrange(2))]

    crawls = [({path: links() for path in paths}, "indexable")]
    crawls += [({chance.choice(paths[1:]): links()}, chance.choice(["indexable"] * 3 + ["noindex"])) for _ in range(25)]
    retired = []
    for crawled, verdict in crawls:
        others = [path for path in paths[1:] if path not in crawled and path not in retired]
        leaving = [chance.choice(others)] if others and chance.random() < 0.3 else []
        returning = [path for path in retired if path in crawled or chance.random() < 0.3]
        retired = [path for path in retired if path not in returning] + leaving
        for share, site in by_share.items():
            monkeypatch.setattr(reviewing, "WHOLE_REVIEW_SHARE", share)
            api.add_urls(site.product, [SITE + path for path in returning])
            for path in leaving:
                site.take_out(path, retire)
            site.crawl(crawled, verdict)
        assert by_share[1000].found() == by_share[0].found()
        codes |= {code for code, *_ in by_share[0].found()}
    assert {"page_unlinked", "mixed_content"} <= codes
    assert LinkSummary.objects.get(product=by_share[1000].product).crawled_since == len(crawls) - 1


def nothing_else(site):
    return set()


def a_new_break(site):
    site.answer("/news", "404")
    return {("link_broken", f"{SITE}/news", False)}


def a_menu_link_is_mended(site):
    site.answer("/menu", "404")
    site.crawl({"/p/6": to("/menu", "/p/5", "/p/4")})
    assert ("link_broken", f"{SITE}/menu", False) in site.found()
    site.answer("/menu")
    return set()


def pages_leave(site):
    site.take_out("/p/11")
    site.take_out("/p/14", retire)
    return set()


def a_page_comes_back(site):
    site.take_out("/p/14", retire)
    api.add_urls(site.product, [f"{SITE}/p/14"])
    return set()


@pytest.mark.parametrize("event", [nothing_else, a_new_break, a_menu_link_is_mended, pages_leave, a_page_comes_back])
def test_a_small_run_reads_as_much_on_a_site_of_any_size(make_product, monkeypatch, event):
    unpacked, costs, read = [], [], graph.without_texts
    monkeypatch.setattr(graph, "without_texts", lambda block: unpacked.append(block) or read(block))
    monkeypatch.setattr(reviewing, "queue_checks", lambda run, site, last: False)
    monkeypatch.setattr(index, "SEGMENT_PAGES", 20)
    lasting = [("image", "http://cdn.test/logo.png"), *to("/", "/menu")]
    for count in (40, 520):
        site = StoredSite(make_product, f"of {count}", count, check_links="own")
        paths = site.paths
        links = {path: lasting + to(paths[n - 1], paths[n - 2], f"{path}?a") for n, path in enumerate(paths)}
        site.answer("/menu")
        site.crawl(links)
        expected = site.found()
        expected |= event(site)
        run = site.record({"/p/5": lasting + to("/p/4", "/p/9", "/news", "/p/8?colour=red")})
        unpacked.clear()
        with CaptureQueriesContext(connection) as queries:
            assert review_links(run, lambda: None)
        costs.append((len(queries), len(unpacked)))
        assert site.found() == expected
        unlisted = dict(LinkSummary.objects.get(product=site.product).unlisted)
        assert unlisted.get(SITE + "/news") == (None if event is a_new_break else 1)
        assert not ListChange.objects.exists()
    assert costs[0] == costs[1]


def test_a_finding_names_a_page_that_still_points_at_its_target_and_ends_with_the_last(make_product):
    site, image = StoredSite(make_product, "shop", 20), [("image", "http://cdn.test/a.png")]
    site.crawl({path: [] for path in site.paths} | dict.fromkeys(["/p/1", "/p/2", "/p/3"], image))
    finding = site.product.findings.lasting().values_list("values", flat=True)
    site.crawl({"/p/1": [], "/p/2": image})
    assert finding.get() == {"count": 2, "page": f"{SITE}/p/2"}
    site.take_out("/p/2")
    site.crawl({"/p/3": image})
    assert finding.get() == {"count": 1, "page": f"{SITE}/p/3"}
    site.take_out("/p/3")
    site.crawl({"/p/5": []})
    assert site.found() == set()
    assert LinkSummary.objects.get().crawled_since == 4


def test_a_host_whose_last_page_has_left_is_no_longer_the_products_own(make_product):
    site = StoredSite(make_product, "shop", 20)
    api.add_urls(site.product, ["https://blog.test/post"])
    site.product.pages.update(checked_at=timezone.now())
    site.crawl({path: [] for path in site.paths})
    delete_pages(site.product.pages.filter(url__contains="blog").values_list("pk", flat=True))
    site.crawl({"/p/5": []})
    assert LinkSummary.objects.get().origins == [SITE]


def test_a_new_page_in_a_list_without_links_brings_no_review_of_the_whole_site(make_product):
    site = StoredSite(make_product, "chosen", 12)
    site.crawl({path: [] for path in site.paths})
    api.add_urls(site.product, [f"{SITE}/new"])
    site.crawl({"/new": []})
    assert LinkSummary.objects.get().crawled_since == 1


@pytest.fixture
def star(make_product, monkeypatch):
    """Only its front page links to the other pages. The reviews that follow must all be small."""
    monkeypatch.setattr(reviewing, "queue_checks", lambda run, site, last: False)
    site = StoredSite(make_product, "shop", 20, check_links="own")
    site.answer("/old", leads_to=f"{SITE}/new/?from=old")
    site.crawl({path: to("/") for path in site.paths} | {"/": to(*site.paths), "/p/2": to("/old")})
    monkeypatch.setattr(reviewing._Review, "whole_site", None)
    return site


def test_a_new_page_is_unlinked_until_a_page_links_to_it(star):
    api.add_urls(star.product, [f"{SITE}/sale"])
    star.crawl({"/sale": to("/sale")})
    assert star.found() == {("page_unlinked", f"{SITE}/sale", True)}
    star.crawl({"/p/5": to("/sale/?from=5")})
    assert star.found() == set()


def test_an_older_link_reaches_a_new_page_by_a_redirect(star):
    api.add_urls(star.product, [f"{SITE}/new"])
    star.crawl({"/new": []})
    assert star.found() == set()


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_new_redirect_gives_a_page_its_link(star, is_listed):
    star.answer("/moved")
    api.add_urls(star.product, [f"{SITE}/sale"])
    star.crawl({"/sale": [], "/p/5": to("/moved")})
    assert star.found() == {("page_unlinked", f"{SITE}/sale", True)}
    if is_listed:
        star.product.pages.filter(url=f"{SITE}/p/7").update(memory={"redirect": f"{SITE}/sale"})
        star.crawl({"/p/7": to("/")}, "redirect")
    else:
        star.answer("/moved", leads_to=f"{SITE}/sale")
        star.crawl({"/p/7": to("/")})
    assert star.found() == set()


@pytest.mark.parametrize(("links", "is_lost"), [(["/p/19"], False), ([], True)])
def test_a_lost_link_waits_for_the_pages_that_have_not_been_read(star, links, is_lost):
    api.add_urls(star.product, [f"{SITE}/more"])
    star.crawl({"/": to(*star.paths[:-1], "/more")})
    assert star.found() == set()
    star.crawl({"/more": to(*links)})
    assert star.found() == ({("page_unlinked", f"{SITE}/p/19", False)} if is_lost else set())


@pytest.mark.parametrize("has_left", [True, False])
def test_a_lost_link_is_sought_on_a_page_that_has_just_become_an_unlisted_one(star, has_left):
    listing = "/p/3" if has_left else "/archive"
    star.crawl({"/p/4": to(listing)})
    if has_left:
        star.take_out(listing, retire)
    run = star.record({"/": to(*(path for path in star.paths[:-1] if path != listing))})
    assert not review_links(run, lambda: None)
    assert list(run.queued_checks.values_list("target__url", flat=True)) == [SITE + listing]


def test_a_front_page_that_is_read_without_its_scripts_leaves_no_page_unlinked(make_product):
    site = StoredSite(make_product, "app", 12)
    site.crawl({path: [] for path in site.paths} | {"/": to(*site.paths)})
    site.crawl({"/": []}, comparable=False)
    assert site.found() == set()


def test_clicks_are_counted_across_parts(make_product, monkeypatch):
    monkeypatch.setattr(graph, "PART_BLOCKS", 2)
    site = StoredSite(make_product, "chain", 12)
    site.crawl({path: to(after) for path, after in zip(site.paths, [*site.paths[1:], "/"], strict=True)})
    clicks = dict(PagePosition.objects.values_list("page__url", "clicks"))
    assert [clicks[SITE + path] for path in site.paths] == list(range(12))


def test_a_page_that_only_a_deleted_one_linked_to_is_found_by_any_run(make_product):
    site = StoredSite(make_product, "shop", 12)
    site.crawl({path: to("/") for path in site.paths} | {"/": to(*site.paths[3:]), "/p/2": to("/p/1")})
    site.take_out("/p/2")
    site.crawl({"/p/5": to("/")})
    assert site.found() == {("page_unlinked", f"{SITE}/p/1", False)}


def test_a_cancelled_run_leaves_its_pages_to_the_next_review(make_product):
    site = StoredSite(make_product, "shop", 12)
    site.crawl({path: to("/") for path in site.paths} | {"/": to(*site.paths)})
    site.record({"/": to(*site.paths[:-1])})
    site.crawl({"/p/5": to("/")})
    assert site.found() == {("page_unlinked", f"{SITE}/p/11", False)}


def test_a_one_page_run_hears_a_shared_file_break_and_counts_all_its_pages(shop):
    shop.site.routes["/a/site.css"] = text("No", 404)
    assert shop.crawl("/about") == {("asset_broken", "error"): {"/a/site.css"}}
    assert shop.findings().get().values["count"] == len(shop.urls)
    shop.restore()
    assert shop.crawl("/item/1") == {}


def test_a_small_pass_sees_the_fix_of_a_link_on_another_page(shop):
    del shop.site.routes["/map.pdf"]
    assert shop.crawl("/about") == {("link_broken", "warning"): {"/map.pdf"}}
    shop.restore()
    shop.product.pages.filter(url__endswith="/item/1").update(checked_at="2020-01-01T00:00:00Z")
    shop.product.link_targets.update(checked_at="2020-01-01T00:00:00Z")
    assert api.run_pass().runs.get().done == 1
    assert shop.found() == {}


def test_a_language_that_stops_linking_back_is_found_from_its_own_crawl(shop):
    for one, other in ((1, 2), (2, 1)):
        shop.edit(f"/item/{one}", "</title>", f"</title><link rel=alternate hreflang=ja href=/item/{other}>")
    assert shop.crawl() == {}
    shop.edit("/item/2", "href=/item/1", "href=/item/2")
    assert shop.crawl("/item/2") == {("hreflang_unreturned", "warning"): {"/item/1"}}
    shop.edit("/item/2", "href=/item/2", "href=/item/1")
    assert shop.crawl("/item/2") == {}
    shop.edit("/item/2", "href=/item/1", "href=/item/2")
    assert shop.crawl("/item/2") == {("hreflang_unreturned", "warning"): {"/item/1"}}
    delete_pages(shop.product.pages.filter(url__endswith="/item/2").values_list("pk", flat=True))
    assert shop.crawl("/about") == {}
