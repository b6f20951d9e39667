import pytest

from knugi.audit import Difference
from knugi.extract import Watch
from knugi.extract.facts import VERSION, ReadSince
from knugi.extract.soup import MAX_NODES
from tests.audit.reviewed import HEAD, PRODUCT, URL, Page, causes, html

GOOD = html(PRODUCT)
NOINDEX = [("X-Robots-Tag", "noindex")]
OTHER = "https://shop.test/other"
BAD_OTHER = html({"@type": "Prodcut"}, head="<title>Other</title><meta name=robots content=noindex>")


@pytest.fixture
def page():
    page = Page()
    first = page.serves(GOOD)
    assert (first.verdict, first.problems, first.changes) == ("indexable", [], [])
    return page


def test_an_unchanged_page_keeps_its_memory(page):
    memory = page.memory
    assert (page.serves(GOOD).changes, page.memory) == ([], memory)


def test_a_regression_is_raised_until_it_is_fixed(page):
    for _ in range(3):
        result = page.serves(html(), NOINDEX)
        assert causes(result) == {("became_noindex", ""), ("rich_result_lost", "Product")}
        assert result.verdict == "noindex"
    fixed = page.serves(GOOD)
    assert not fixed.problems
    assert {"became_noindex", "rich_result_lost"} <= fixed.judged


def test_a_page_that_was_never_indexable_has_only_notices():
    page = Page()
    for _ in range(2):
        assert causes(page.serves(GOOD, NOINDEX, googlebot_blocked=True)) == {("noindex", ""), ("blocked", "")}


def test_a_new_robots_block_is_an_error_that_resolves_nothing_else(page):
    result = page.sees("robots_blocked", googlebot_blocked=True)
    assert (result.verdict, causes(result)) == ("blocked", {("became_blocked", "")})
    assert result.judged == {"became_blocked", "blocked"}
    assert result.changes == [Difference("robots_txt", "allow", "disallow")]


def test_a_block_of_knugi_alone_is_no_error(page):
    result = page.sees("robots_blocked")
    assert (result.verdict, causes(result)) == ("unknown", {("knugi_blocked", "")})


@pytest.mark.parametrize(
    ("outcome", "cause", "code"),
    [
        ("timeout", "timeout", "unreachable"),
        ("error", "dns", "unreachable"),
        ("error", "certificate", "certificate_invalid"),
        ("error", "redirect_loop", "redirect_broken"),
        ("too_large", "too_large", "too_large"),
        ("address_blocked", "address_blocked", "address_blocked"),
    ],
)
def test_a_failed_fetch_resolves_nothing_and_hides_no_change(page, outcome, cause, code):
    failed = page.sees(outcome, cause=cause)
    assert (causes(failed, "error"), failed.judged, failed.changes) == ({(code, "")}, frozenset(), [])
    after = page.serves(GOOD.replace("A desk", "A chair"))
    assert code in after.judged
    assert after.changes == [Difference("description", "A desk", "A chair")]


def test_a_wavering_server_is_one_problem(page):
    first, second = page.answers(500), page.answers(503)
    assert causes(first) == causes(second) == {("http_error", "5xx")}
    assert (first.verdict, first.changes) == ("http_error", [Difference("status", "200", "500")])
    assert "property_missing" not in first.judged


def test_no_content_is_not_indexable(page):
    assert page.answers(204).verdict == "http_error"


def test_a_redirect_to_a_missing_page_is_an_error(page):
    result = page.sees("fetched", status=301, final_url=OTHER, final_status=404, redirects=[(301, "x"), (301, OTHER)])
    assert causes(result) == {("http_error", "404"), ("redirect_chain", "")}


@pytest.mark.parametrize("status", [301, 302])
def test_a_page_that_starts_redirecting_is_not_blamed_for_its_target(page, status):
    result = page.redirects(status, OTHER, BAD_OTHER)
    assert (result.verdict, causes(result), result.baseline) == ("redirect", {("became_redirect", "")}, False)
    assert result.changes == [Difference("status", "200", str(status)), Difference("redirect", "", OTHER)]
    assert "property_missing" not in result.judged
    assert ("property_missing" in result.superseded) == (status == 301)
    again = page.redirects(status, OTHER, BAD_OTHER)
    assert (causes(again), again.changes) == ({("became_redirect", "")}, [])
    back = page.serves(GOOD)
    assert (back.problems, [change.field for change in back.changes]) == ([], ["status", "redirect"])


def test_a_missing_page_that_is_given_a_successor_is_not_blamed_for_it():
    page = Page()
    page.answers(404)
    assert not causes(page.redirects(301, OTHER, BAD_OTHER), "error")


def test_a_page_that_gains_a_final_slash_is_still_watched(page):
    assert ("rich_result_lost", "Product") in causes(page.redirects(301, URL + "/", html()))


def test_a_page_that_always_redirected_is_watched_at_its_target():
    page = Page()
    assert not causes(page.redirects(302, OTHER, GOOD), "error")
    assert not causes(page.redirects(302, "https://shop.test/maintenance", BAD_OTHER))
    assert causes(page.redirects(302, OTHER, html()), "error") == {("rich_result_lost", "Product")}


def test_a_page_that_always_redirected_starts_afresh_at_a_new_target():
    page = Page()
    page.redirects(301, OTHER, GOOD)
    result = page.redirects(301, OTHER + "2", html(head="<title>New</title>"))
    assert (causes(result, "error"), result.baseline) == (set(), True)
    assert [change.field for change in result.changes] == ["redirect"]


def test_a_detour_that_comes_back_is_no_redirect(page):
    result = page.serves(GOOD, redirects=[(302, OTHER), (302, URL)])
    assert (result.verdict, result.problems) == ("indexable", [])


def test_a_canonical_that_moves_away_is_a_warning(page):
    result = page.serves(html(PRODUCT, head=HEAD.replace(URL, OTHER)))
    assert (result.verdict, causes(result)) == ("canonical_elsewhere", {("canonical_moved", "")})


@pytest.mark.parametrize("version", range(2, VERSION + 1))
def test_a_break_that_ships_with_an_upgrade_is_heard(page, version, monkeypatch):
    page.facts["version"] = version
    monkeypatch.setattr("knugi.extract.page.VERSION", VERSION + 1)
    result = page.serves(GOOD, NOINDEX)
    assert (result.regressions, [change.field for change in result.changes]) == ({("became_noindex", "")}, ["robots"])


def test_only_the_field_that_is_read_anew_has_no_baseline(page, monkeypatch):
    monkeypatch.setattr("knugi.extract.page.VERSION", VERSION + 1)
    monkeypatch.setattr("knugi.extract.facts.READ_SINCE", [ReadSince(VERSION + 1, ("h1", "h1s"))])
    result = page.serves(html(PRODUCT, body=""), NOINDEX)
    assert causes(result) == {("h1_missing", ""), ("became_noindex", "")}
    assert (result.regressions, [change.field for change in result.changes]) == ({("became_noindex", "")}, ["robots"])
    assert [change.field for change in page.serves(GOOD, NOINDEX).changes] == ["h1"]


def test_what_only_an_earlier_release_took_for_a_fault_has_not_been_fixed(page):
    page.facts["version"], page.lasting = 2, frozenset([("type_unknown", "UserComments")])
    assert "type_unknown" in page.serves(GOOD).superseded


def test_a_new_reader_keeps_the_regressions_that_were_open(page):
    before = page.serves(html(), NOINDEX)
    page.facts["version"] = 2
    assert page.serves(html(), NOINDEX).problems == before.problems


def test_broken_json_does_not_resolve_the_faults_that_it_hides(page):
    result = page.serves(GOOD.replace('"JPY"}', '"JPY",}'))
    assert ("jsonld_invalid", "") in causes(result)
    assert "property_missing" not in result.judged


def test_items_cut_at_a_bound_raise_no_error_and_no_change(page):
    result = page.serves(html({"@type": "Thing", "name": list(range(11_000))}, PRODUCT))
    assert (causes(result), result.changes) == ({("structured_data_large", "")}, [])
    assert not {"rich_result_lost", "property_missing"} & result.judged


@pytest.mark.parametrize("date", ["2030-07-01", "2030-07-01T09:00:00+09:00", "Monday, 01-Jul-30 09:00:00 GMT"])
def test_a_page_drops_out_of_the_index_once_its_unavailable_after_has_passed(page, date):
    headers = [("X-Robots-Tag", f"unavailable_after: {date}")]
    assert page.serves(GOOD, headers).verdict == "indexable"
    page.now = page.now.replace(month=8)
    expired = page.serves(GOOD, headers)
    assert (expired.verdict, causes(expired), expired.changes) == ("noindex", {("page_expired", "")}, [])
    assert "page_expired" in page.serves(GOOD).judged


def test_a_price_expires_by_the_time_of_the_crawl(page):
    on_sale = html(PRODUCT | {"offers": PRODUCT["offers"] | {"priceValidUntil": "2030-06-30"}})
    assert not causes(page.serves(on_sale))
    page.now = page.now.replace(month=7)
    assert causes(page.serves(on_sale)) == {("price_expired", "")}


def test_a_page_too_large_for_its_watch_is_still_checked_and_shows_no_false_change(page):
    watched = [Watch("Heading", "h1")]
    page.serves(GOOD, watched=watched)
    result = page.serves(GOOD + "<br>" * (MAX_NODES + 1), watched=watched)
    assert (result.verdict, causes(result), result.changes) == ("indexable", {("watch_unread", "")}, [])


def test_hints_for_line_breaks_are_no_change(page):
    assert page.serves(html(PRODUCT, body="<h1>楢の&#x200B;<wbr>机</h1>")).changes == []
