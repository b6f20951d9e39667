"""Whole sites that break, and the errors that come of it."""

import pytest

from knugi import api
from knugi.audit import thresholds
from knugi.findings.causes import causes, in_tray
from knugi.findings.severity import reassess
from knugi.findings.site_checks import check_site
from knugi.models import CodeSeverity, Facts, PageGroup, Run
from knugi.workers import loop, reviews
from tests.support.crawling import in_turn
from tests.support.inn import Inn, framed, prose
from tests.support.sites import Answer, html, redirect

DESCRIPTION = '<meta name="description"[^>]*>'
CHALLENGE = Answer(b"<title>Just a moment</title>", 403, {"cf-mitigated": "challenge", "Content-Type": "text/html"})


@pytest.fixture
def inn(site, make_product):
    inn = Inn(site)
    inn.product = make_product("inn", inn.urls)
    api.crawl(inn.product)
    assert not inn.product.findings.exists()
    return inn


def errors_after_a_crawl(product):
    api.crawl(product)
    return {cause.code: cause.pages for cause in causes(product.findings.open_errors(), most=10)}


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (("/room/3", "</h1>.*?</div>", "</h1></div>"), {"text_lost": 1}),
        (("/room/", DESCRIPTION, ""), {"description_missing": 8}),
        (("/room/[12]", DESCRIPTION, ""), {}),
        (("/$", DESCRIPTION, ""), {"description_missing": 1}),
        (("/news", "<title>.*?｜", "<title>"), {"title_shared": 6}),
        (("/news", "<title>.*?｜", "<title>undefined｜"), {"placeholder": 6}),
        (("/", "｜くぬぎの宿", " - 温泉旅館くぬぎの宿の公式サイトから、客室と料理とお風呂をご案内します"), {}),
        (("/", '<div class="ashi">.*</div>', "<footer>© くぬぎの宿</footer>"), {}),
    ],
    ids=range(8),
)
def test_severity_follows_harm_and_reach(inn, edit, expected):
    inn.edit(*edit)
    assert errors_after_a_crawl(inn.product) == expected
    inn.restore()
    assert errors_after_a_crawl(inn.product) == {}


def test_pages_that_show_the_front_page_are_one_cause(inn):
    inn.answer("/news", inn.site.routes["/"])
    assert errors_after_a_crawl(inn.product) == {"other_page": 6}
    assert not inn.product.changes.exists()


def test_text_that_a_redesign_loses_is_heard_though_its_new_footer_is_long(inn):
    inn.edit("/", '<div class="ashi">.*</div>', f"<footer>{prose('footer')}</footer>")
    inn.edit("/news", "</h1>.*</div>", "</h1></div>")
    assert errors_after_a_crawl(inn.product) == {"text_lost": 6}


def test_two_addresses_of_one_page_that_is_rewritten_do_not_accuse_each_other(inn):
    api.add_urls(inn.product, inn.site.url("/access.html"))
    for name in ("交通", "駅からの道順"):
        inn.site.routes["/access"] = inn.site.routes["/access.html"] = Answer(framed(name, prose(name)).encode())
        for path in ("/access.html", "/access"):
            api.crawl(inn.product, inn.site.url(path))
    assert not inn.product.findings.open_errors().exclude(code="page_unlinked").exists()


@pytest.mark.parametrize(
    ("target", "is_error"), [("/", True), ("/access?next={}", True), ("/new{}", False)], ids=["one", "login", "moved"]
)
def test_redirects_to_one_address_are_a_break_and_a_move_is_none(inn, target, is_error):
    for path in inn.paths("/room/"):
        address = target.format(path)
        inn.site.routes.setdefault(address, inn.site.routes[path])
        inn.site.routes[path] = redirect(address, 301)
    assert errors_after_a_crawl(inn.product) == ({"became_redirect": 8} if is_error else {})


def test_a_group_of_three_counts(inn):
    group = PageGroup.objects.create(product=inn.product, pattern="/small/*")
    inn.product.pages.filter(url__regex="/room/[012]$").update(group=group)
    inn.edit("/room/[012]", DESCRIPTION, "")
    assert errors_after_a_crawl(inn.product) == {"description_missing": 3}


def test_a_break_is_raised_before_a_large_site_has_been_crawled_again(site, make_product):
    site.routes |= {f"/p/{n}": html(f"Page {n}", body="<h1>Page</h1>") for n in range(100)}
    product = make_product(urls=[site.url(path) for path in site.routes])
    api.crawl(product)
    urls = site.fill(100)
    api.crawl(product, urls[:9])
    assert not product.findings.open_errors().exists()
    api.crawl(product, urls[9:20])
    assert product.findings.open_errors().filter(code="h1_missing").count() == 20


def test_a_long_run_is_checked_while_it_lasts(site, make_product, monkeypatch):
    live = []
    monkeypatch.setattr(loop, "_SITE_CHECK_SECONDS", 0)
    monkeypatch.setattr(reviews, "check_site", lambda run: live.append(Run.objects.get().is_live) or check_site(run))
    api.crawl(make_product(urls=site.fill(2)), interval=1)
    assert live and all(live)


def test_a_marked_key_page_makes_a_regression_an_error(inn):
    inn.product.pages.filter(url=inn.site.url("/access")).update(marked_as_key=True)
    inn.edit("/access", DESCRIPTION, "")
    assert errors_after_a_crawl(inn.product) == {"description_missing": 1}


@pytest.mark.parametrize(("where", "severity", "errors"), [("/room/", "warning", 0), ("/room/1", "error", 1)])
def test_a_product_may_lower_or_raise_a_code(inn, where, severity, errors):
    chosen = CodeSeverity.objects.create(product=inn.product, code="description_missing", severity=severity)
    inn.edit(where, DESCRIPTION, "")
    assert sum(errors_after_a_crawl(inn.product).values()) == errors
    chosen.delete()
    reassess(inn.product.findings.all())
    assert inn.product.findings.open_errors().count() == (0 if errors else 8)


@pytest.mark.parametrize(("where", "expected"), [("/", {"noindex": 16}), ("/news", {})])
def test_a_site_that_is_launched_with_noindex_is_an_error(site, make_product, where, expected):
    inn = Inn(site)
    inn.edit(where, "</title>", '</title><meta name="robots" content="noindex">')
    assert errors_after_a_crawl(make_product(urls=inn.urls)) == expected


def test_a_challenge_is_one_finding_about_the_host_and_changes_nothing(inn):
    inn.answer("/room/", CHALLENGE)
    for _ in range(2):
        assert errors_after_a_crawl(inn.product) == {"host_challenged": 0}
    inn.restore()
    assert errors_after_a_crawl(inn.product) == {}
    assert (inn.product.findings.get().state, inn.product.changes.count()) == ("resolved", 0)


def test_a_challenge_in_the_place_of_robots_txt_is_no_outage(inn):
    inn.site.routes["/robots.txt"] = CHALLENGE
    assert errors_after_a_crawl(inn.product) == {"host_challenged": 0}
    del inn.site.routes["/robots.txt"]
    assert errors_after_a_crawl(inn.product) == {}


def test_a_site_that_is_drawn_by_script_gets_one_finding(site, make_product):
    shell = html("App", body='<div id="app"></div><script src="/app.js"></script>')
    site.routes |= {f"/p/{n}": shell for n in range(4)}
    product = make_product(urls=[site.url(path) for path in site.routes], check_links="none")
    api.crawl(product)
    assert [(each.code, each.values["count"]) for each in product.findings.all()] == [("drawn_by_script", 4)]


def test_a_passing_glitch_is_fetched_again_and_a_lasting_break_is_believed(inn, monkeypatch):
    monkeypatch.setattr(thresholds, "SECOND_LOOK_SECONDS", 0.1)
    api.set_schedule(inn.product, retries=2)
    inn.site.routes["/room/1"] = in_turn(Answer(), inn.site.routes["/room/1"])
    inn.site.routes["/room/2"] = Answer()
    inn.site.log.clear()
    assert errors_after_a_crawl(inn.product) == {"page_empty": 1}
    assert (len(inn.site.hits()), inn.product.findings.count()) == (16 + 2 + 1, 1)  # and the script


def test_a_carousel_adds_no_facts_and_what_was_always_missing_is_not_new(inn):
    stored = Facts.objects.count()
    inn.edit("/", "</h1>", f'</h1><a href="/room/5">おすすめの客室</a>{prose("today", 1)}')
    inn.site.routes["/new"] = html("New", body=prose("new"))
    api.add_urls(inn.product, inn.site.url("/new"))
    assert errors_after_a_crawl(inn.product) == {}
    assert Facts.objects.count() == stored + 1
    assert inn.product.findings.exists() and not in_tray(inn.product.findings.all(), "new").exists()
