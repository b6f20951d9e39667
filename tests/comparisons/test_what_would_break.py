import time

import pytest

from knugi import api
from knugi.findings.accepting import accept_code
from tests.comparisons.shops import BREADS, PATHS, POSTS, Bakery
from tests.support.sites import Answer, html, redirect, text

NOINDEX = '<meta name="robots" content="noindex, nofollow">'


def close_to_search(staging):
    staging.headers["X-Robots-Tag"] = "noindex"
    staging.robots = "User-agent: *\nDisallow: /\n"


@pytest.mark.parametrize(
    ("code", "start", "pattern", "replacement"),
    [
        ("became_noindex", "/bread/", "</head>", f"{NOINDEX}</head>"),
        ("became_nofollow", "/", "</head>", '<meta name="robots" content="nofollow"></head>'),
        ("canonical_lost", "/bread/", '<link rel="canonical"[^>]*>', ""),
        ("canonical_foreign", "/about", 'canonical" href="http://[^/]*', 'canonical" href="http://localhost:3000'),
        ("rich_result_lost", "/bread/", '<script type="app.*?</script>', ""),
        ("text_lost", "/blog/1", "<p>.*</p>", ""),
        ("title_shared", "/bread/", "<title>.*</title>", "<title>Bakery</title>"),
        ("tag_lost", "/", "<script>load.*?</script>", ""),
        ("asset_broken", "/", "site.css", "gone.css"),
        ("image_broken", "/bread/", "logo.png", "gone.png"),
        ("link_broken", "/", '"/terms"', '"/trems"'),
        ("page_unlinked", "/menu", '<a href="(/bread/.)">(.*?)</a>', r"<b>\2</b>"),
    ],
)
def test_a_break_is_one_error_behind_what_is_usual_on_staging(staging, severities, code, start, pattern, replacement):
    close_to_search(staging)
    staging.edit(start, pattern, replacement)
    assert severities(ignore_robots=True) == {code: "error"}


def test_what_is_usual_on_staging_is_only_mentioned(staging, compare):
    close_to_search(staging)
    staging.add_to_head("/", NOINDEX)
    staging.edit("/", "GTM-LIVE1", "GTM-TEST1")
    staging.listed = []
    outcome = compare(ignore_robots=True)
    assert (outcome.compared, outcome.causes, outcome.why_failing("notice")) == (len(PATHS), [], None)
    assert [page["changes"] for page in outcome.pages] == [[]] * len(PATHS)
    noindex, robots, tags = map(str, outcome.reminders)
    assert "noindex" in noindex and "robots.txt" in robots and "GTM-TEST1" in tags


def test_a_header_or_a_rule_that_closes_only_some_pages_is_a_break(staging, compare):
    staging.robots += "Disallow: /bread/\nDisallow: /site.css\n"
    staging.files["/about"] = Answer(
        staging.pages["/about"].encode(), headers=staging.headers | {"X-Robots-Tag": "none"}
    )
    outcome = compare()
    found = {cause.code: cause.pages for cause in outcome.causes}
    assert found == {"became_blocked": len(BREADS), "became_noindex": 1, "asset_blocked": len(PATHS) - len(BREADS)}
    assert outcome.reminders == []


@pytest.mark.parametrize(("missed", "found"), [("/bread/1", {}), ("/", {"became_noindex": "error"})])
def test_a_servers_noindex_may_miss_a_cached_page(staging, severities, missed, found):
    staging.headers["X-Robots-Tag"] = "noindex"
    staging.files[missed] = Answer(staging.pages[missed].encode())
    assert severities() == found


def test_what_production_has_already_is_no_break(live, staging, severities):
    for site in (live, staging):
        site.edit("/", '<meta name="description"[^>]*>', "")
        site.edit("/bread/", "<title>.*</title>", "<title>Bread</title>")
        site.add_to_head("/about", NOINDEX)
        site.files["/blog/1"] = redirect(f"{site.root}/blog/", 301)
        del site.files["/site.css"]
    live.files["/blog/2"], staging.files["/blog/2"] = text("Gone", 404), text("Oops", 500)
    staging.edit("/", "site.css", "site.css?v=2")
    staging.edit("/bread/", "<title>Bread", "<title>Our bread")
    assert severities() == {}


def test_severity_follows_reach_key_pages_and_the_products_choices(shop, live, staging, severities, compare):
    staging.edit("/bread/1", '<meta name="description"[^>]*>', "")
    assert severities() == {"description_missing": "warning"}
    shop.pages.filter(url=f"{live.root}/bread/1").update(marked_as_key=True)
    assert severities() == {"description_missing": "error"}
    api.set_severity(shop, "description_missing", "notice")
    assert severities() == {"description_missing": "notice"}
    accept_code(shop.pk, "description_missing")
    assert compare().why_failing("notice") is None


def test_the_front_page_served_for_others_is_noticed_without_a_crawl(staging, severities):
    staging.pages |= dict.fromkeys(POSTS, staging.pages["/"])
    assert severities() == {"other_page": "error"}


def test_a_slow_staging_server_fails_no_release(staging, severities, monkeypatch):
    monkeypatch.setattr("knugi.audit.thresholds.SLOW_SECONDS", 0.5)
    monkeypatch.setattr("knugi.audit.thresholds.SLOW_FACTOR", 1)
    staging.files["/"] = lambda request: time.sleep(1) or Answer(staging.pages["/"].encode())
    assert severities(limit=1) == {"became_slow": "notice"}


def test_a_glitch_is_fetched_again(shop, staging, severities):
    api.set_schedule(shop, retries=1)
    answers = [Answer(staging.pages["/about"].encode()), Answer()]
    staging.files["/about"] = lambda request: answers.pop()
    assert (severities(), answers) == ({}, [])


def test_files_that_staging_borrows_from_production_are_not_missing(live, staging, severities):
    del staging.files["/logo.png"]
    staging.edit("/", '"/logo.png', f'"{live.root}/logo.png')
    assert severities() == {}
    assert "/cart" not in {hit.path for hit in staging.site.log}


@pytest.mark.parametrize(("code", "origin"), [("source_lost_pages", ""), ("source_other_host", "http://localhost")])
def test_a_sitemap_that_loses_live_pages(staging, severities, code, origin):
    staging.listed = [staging.root + "/", *(origin + path for path in BREADS if origin)]
    assert severities() == {code: "error"}


def test_staging_may_be_in_a_folder(shop, sites):
    staging = Bakery(sites(3), "/preview/42")
    assert api.compare(shop, staging.root).causes == []
    staging.files["/about"] = html("Page not found", body="<h1>Page not found</h1>")
    assert [(cause.code, cause.pages) for cause in api.compare(shop, staging.root).causes] == [("soft_404", 1)]


def test_stagings_folder_may_begin_like_the_one_that_the_pages_are_in(live, sites, make_product):
    product = make_product(urls=[f"{live.root}/blog/0"], check_links="none")
    outcome = api.compare(product, Bakery(sites(3), "/b").root)
    assert (outcome.error, outcome.compared, outcome.causes) == (None, 1, [])


def test_a_sample_takes_every_group_and_more_of_one_in_doubt(staging, compare, monkeypatch):
    monkeypatch.setattr("knugi.comparisons.sampling.DEFAULT_PAGES", 1)
    first = compare()
    assert (first.compared, first.causes) == (4, [])
    assert first.pages[0]["staging_url"] == f"{staging.root}/"
    staging.edit("/bread/", '<meta name="description"[^>]*>', "")
    (cause,) = compare().causes
    assert (cause.severity, str(cause.headline)) == ("error", "6 of 6 pages like /bread/* lost their description")
    assert compare(limit=0).compared == len(PATHS)


def test_a_result_stays_small_and_counts_every_page(staging, compare, monkeypatch):
    monkeypatch.setattr("knugi.comparisons.side_by_side.MOST_PAGES", 2)
    monkeypatch.setattr("knugi.comparisons.comparing._BATCH", 5)
    staging.edit("/bread/", '"price": 400', '"price": 0')
    outcome = compare(limit=0)
    assert [(cause.code, cause.pages) for cause in outcome.causes] == [("price_zero", len(BREADS))]
    assert len(outcome.pages) == 4
    assert outcome.pages[0]["changes"] == [{"field": "Product.offers.price", "production": "400", "staging": "0"}]
