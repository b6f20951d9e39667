"""Whatever reads the source, and in whatever order, live pages are not retired unasked in bulk."""

import random
from contextlib import suppress

import pytest
from django.core.management import CommandError

from knugi import api
from knugi.messages import Refusal
from knugi.models import Notice
from knugi.sources import syncing
from knugi.sources.import_request import ImportRequest, confirm
from knugi.workers.foreground import run_now
from tests.sources.helpers import errors, import_urls, missing, pass_in, paths, sitemap, work
from tests.support.sites import html, redirect, text

# Six of the 30 pages are many, so the four posts are not.
ITEMS, POSTS = [f"/item/{n}" for n in range(26)], [f"/blog/{n}" for n in range(4)]
MANY = 6


def name_sitemaps(site, **lists):
    site.routes["/robots.txt"] = text("".join(f"Sitemap: /{name}.xml\n" for name in lists))
    site.routes |= {f"/{name}.xml": sitemap(site, *listed) for name, listed in lists.items()}


def preview(product, site, owner):
    return run_now(lambda: ImportRequest(product, site.origin, keep=True, dry_run=True).start(owner))


def sync_and_crawl(product):
    import_urls(product.name, "--sync")
    api.crawl(product)


@pytest.fixture
def shop(make_product, site, admin_user):
    """Its source was kept by confirming a preview, and no sync has read it yet."""
    product = make_product()
    site.routes = {path: html(path) for path in ITEMS + POSTS}
    name_sitemaps(site, items=ITEMS, blog=POSTS)
    confirm(preview(product, site, admin_user))
    work()
    return product


@pytest.mark.parametrize(
    "lists",
    [{"items": ITEMS, "blog": []}, {"items": ITEMS}, {"items": ITEMS + POSTS[:1], "blog": []}],
    ids=["emptied", "dropped", "all but one"],
)
def test_a_small_sitemap_that_is_lost_before_the_first_sync_keeps_its_pages(shop, site, lists):
    name_sitemaps(site, **lists)
    for _ in range(2):
        sync_and_crawl(shop)
    assert (paths(shop), errors(shop)) == (ITEMS + POSTS, [("source_lost_pages", "open")])


def test_sitemaps_that_are_only_renamed_let_a_few_pages_leave(shop, site):
    for name in ("monday", "tuesday"):
        name_sitemaps(site, **{name: ITEMS[2:]}, blog=POSTS)
        import_urls("shop", "--sync")
    api.crawl(shop)
    assert (paths(shop, retired=True), errors(shop)) == (ITEMS[:2], [])


def test_a_section_that_is_down_stays_watched_and_is_asked_about_when_it_answers(shop, site):
    pass_in(0)
    name_sitemaps(site, items=ITEMS, blog=[])
    site.routes |= dict.fromkeys(POSTS, text("Oops", 500))
    for day in (1, 2, 3):
        pass_in(day)
    assert errors(shop) == [(path, "open") for path in POSTS]
    site.routes |= {path: html(path) for path in POSTS}
    pass_in(4)
    assert (missing(shop), errors(shop)[4:]) == (POSTS, [("source_lost_pages", "open")])


def test_a_page_that_was_about_to_leave_stays_when_the_source_is_dropped(shop, site):
    name_sitemaps(site, items=ITEMS[1:], blog=POSTS)
    import_urls("shop", "--sync")
    assert missing(shop) == ITEMS[:1]
    import_urls("shop", "--drop-source")
    api.crawl(shop)
    assert paths(shop) == ITEMS + POSTS


def test_pages_that_were_also_pasted_are_not_missing(shop, site):
    api.add_urls(shop, map(site.url, POSTS))
    name_sitemaps(site, items=ITEMS, blog=[])
    sync_and_crawl(shop)
    assert (paths(shop), missing(shop), errors(shop)) == (ITEMS + POSTS, [], [])


def test_pages_that_have_always_redirected_have_not_moved(shop, site):
    site.routes |= {path: redirect(f"{path}/", 301) for path in POSTS} | {f"{path}/": html(path) for path in POSTS}
    api.crawl(shop)
    name_sitemaps(site, items=ITEMS, blog=[])
    sync_and_crawl(shop)
    assert missing(shop) == POSTS
    name_sitemaps(site, items=ITEMS, blog=[f"{path}/" for path in POSTS])
    sync_and_crawl(shop)
    assert paths(shop, retired=True) == POSTS


def test_a_fault_in_starting_one_sync_stops_no_other(shop, site, make_product, monkeypatch):
    other = make_product("other")
    syncing.keep_source(other, site.url("/blog.xml"))
    real = syncing.start_sync
    monkeypatch.setattr(syncing, "start_sync", lambda each, **how: real(each, **how) if each == other else 1 / 0)
    pass_in(0)
    assert (paths(other), Notice.objects.get().product) == (POSTS, shop)


class Story:
    """Random things that befall a site, and that its team does. No page is ever deleted or moved."""

    def __init__(self, seed, product, site, owner):
        self.pick, self.product, self.site, self.owner = random.Random(seed), product, site, owner
        self.previews = []

    def publish(self):
        few, many = self.pick.sample(ITEMS, 2), self.pick.sample(ITEMS, MANY + 3)
        lost = self.pick.choice([[], few, many])
        lists = {self.pick.choice(["items", "items-2"]): [path for path in ITEMS if path not in lost]}
        name_sitemaps(self.site, **lists | self.pick.choice([{"blog": POSTS}, {"blog": []}, {}]))
        if self.pick.random() < 0.15:
            self.site.routes[self.pick.choice(["/robots.txt", "/items.xml", "/blog.xml"])] = text("Oops", 500)

    def fail_or_recover(self):
        down = self.pick.choice([[], POSTS, ITEMS[:13]])
        self.site.routes |= {path: text("Oops", 500) if path in down else html(path) for path in ITEMS + POSTS}

    def sync(self):
        import_urls("shop", "--sync")

    def load(self):
        import_urls("shop", self.site.url("/items.xml"))

    def preview(self):
        self.previews.append(preview(self.product, self.site, self.owner))

    def confirm(self):
        if self.previews:
            confirm(self.previews.pop(0))
            work()

    def crawl(self):
        api.crawl(self.product)

    def accept(self):
        self.product.findings.filter(state="open", page=None).update(state="accepted")

    def steps(self):
        others = [self.fail_or_recover, self.sync, self.load, self.preview, self.confirm, self.accept, self.publish]
        for _ in range(6):
            yield from (self.publish, *self.pick.sample(others, 2), self.sync, self.pick.choice(others), self.crawl)


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_retires_live_pages_in_bulk_or_one_that_fails(shop, site, admin_user, seed):
    before, history = set(), []
    for step in Story(seed, shop, site, admin_user).steps():
        history.append(step.__name__)
        with suppress(CommandError, Refusal):
            step()
        retired = set(paths(shop, retired=True))
        new, before = retired - before, retired
        assert len(new) < MANY, history
        assert retired.isdisjoint(POSTS), history
        assert all(site.routes[path].status == 200 for path in new), history
        assert not shop.findings.lasting().filter(page__retired=True).exists(), history
