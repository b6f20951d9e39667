"""What either side does not show passes no gate, and what is said of staging names staging."""

import pytest

from knugi import api
from knugi.comparisons.outcome import summary
from knugi.comparisons.starting import start_comparison
from knugi.findings.accepting import accept
from knugi.messages import Refusal
from knugi.models.comparisons import Comparison
from tests.comparisons.shops import PATHS
from tests.support.crawling import hang_up
from tests.support.sites import Answer, html, redirect, text

CHALLENGE = Answer(b"Wait", 403, {"cf-mitigated": "challenge"})
MAINTENANCE = html("Under maintenance", body="<h1>Under maintenance</h1>")
NOINDEX = '<meta name="robots" content="noindex">'


def unread(outcome):
    assert outcome.error is None
    assert bool(outcome.why_failing()) == bool(outcome.not_compared or outcome.causes)
    return {page["url"].split("/", 3)[3] for page in outcome.pages if page["not_compared"]}


@pytest.mark.parametrize("failure", [text("Bad gateway", 502), text("No", 403), hang_up, MAINTENANCE])
def test_pages_that_production_fails_to_show_are_not_compared(live, staging, compare, failure):
    live.files |= dict.fromkeys(["/about", "/blog/1", "/blog/2", "/blog/3"], failure)
    staging.files |= {"/about": text("Gone", 404), "/blog/1": text("Oops", 500)}
    staging.add_to_head("/blog/2", NOINDEX)
    outcome = compare()
    assert unread(outcome) == {"about", "blog/1", "blog/2", "blog/3"}
    assert (outcome.compared, outcome.not_compared, outcome.causes) == (len(PATHS) - 4, 4, [])
    assert "Nothing would break" not in summary(outcome) and "Production does not show" in summary(outcome)


def test_an_answer_that_both_sides_give_by_design_is_compared_and_an_outage_is_not(live, staging, sites, compare):
    elsewhere = sites(3)
    elsewhere.routes["/"] = text("Oops", 500)
    for site in (live, staging):
        site.files |= {"/about": text("Members", 401), "/blog/0": redirect(elsewhere.url("/"), 301)}
        site.files |= {"/blog/1": text("Oops", 500), "/blog/2": MAINTENANCE}
        site.robots += "User-agent: Knugi\nDisallow: /blog/3\nDisallow: /cart\n"
    assert unread(compare()) == {"blog/1", "blog/2", "blog/3"}


def test_a_failure_that_is_accepted_in_the_inbox_lets_its_fix_be_released(shop, live, compare):
    live.files["/about"] = text("Oops", 500)
    api.crawl(shop)
    assert unread(compare()) == {"about"}
    accept(shop.findings.filter(code="http_error"))
    assert compare().why_failing("notice") is None


def test_a_page_that_staging_bars_to_all_is_not_compared_where_googlebot_is_barred_from_everything(staging, compare):
    staging.robots = "User-agent: *\nDisallow: /\nUser-agent: Knugi\nDisallow: /about\n"
    assert unread(compare()) == {"about"}


@pytest.mark.parametrize(
    ("path", "on_production", "on_staging", "is_unread"),
    [
        ("site.css", text("Bad gateway", 502), text("Gone", 404), True),
        ("site.css", text("Bad gateway", 502), text("Oops", 500), True),
        ("site.css", None, CHALLENGE, True),
        ("terms", CHALLENGE, text("Gone", 404), True),
        ("terms", None, text("Busy", 503), True),
        ("terms", CHALLENGE, CHALLENGE, False),
        ("sitemap.xml", text("Bad gateway", 502), text("http://localhost/"), True),
        ("sitemap.xml", text("Bad gateway", 502), None, False),
        ("sitemap.xml", None, text("Oops", 500), True),
    ],
)
def test_files_that_could_not_be_seen(live, staging, compare, path, on_production, on_staging, is_unread):
    for site, answer in ((live, on_production), (staging, on_staging)):
        if answer:
            site.files[f"/{path}"] = answer
    outcome = compare()
    assert (unread(outcome), outcome.causes) == ({path} if is_unread else set(), [])


def test_a_failure_of_staging_has_its_address_and_its_advice(live, staging, compare, boss, shop):
    staging.files |= {"/about": text("Oops", 500), "/blog/1": text("Gone", 404)}
    staging.edit("/bread/", "site.css", "gone.css")
    outcome = compare()
    said = summary(outcome).replace("`", "")
    assert f"{staging.root}/about answered with status 500" in said and f"{staging.root}/gone.css" in said
    assert live.root not in said
    for shown in (said, boss.get(f"/admin/compare/?product_id={shop.pk}").text, str(outcome.as_json())):
        assert "staging’s log" in shown and "Add it to the release" in shown
        assert "remove it from the product" not in shown


def test_a_result_that_was_stored_without_stagings_addresses_still_opens(live, staging, compare):
    staging.files["/about"] = text("Oops", 500)
    outcome, stored = compare(), Comparison.objects.get()
    del stored.result["causes"][0]["examples"][0][2]
    stored.save()
    assert type(outcome)(outcome.task).causes[0].examples[0].staging_url == f"{live.root}/about"


@pytest.mark.parametrize(("missed", "found"), [("/bread/1", {}), ("/about", {}), ("/", {"became_noindex": "error"})])
def test_a_noindex_tag_may_miss_a_page_as_a_header_may(staging, compare, missed, found):
    staging.files[missed] = Answer(staging.pages[missed].encode())
    staging.add_to_head("/", NOINDEX)
    outcome = compare()
    assert {cause.code: cause.severity for cause in outcome.causes} == found
    assert ["noindex" in str(each) for each in outcome.reminders] == ([] if found else [True])


@pytest.mark.parametrize("status", [401, 403])
def test_each_reason_why_staging_turns_knugi_away_is_named(shop, staging, compare, status):
    staging.files |= dict.fromkeys(PATHS, text("Who?", status))
    assert "have no secret" in str(compare().error)
    secret = {"secret_kind": "header", "secret_name": "X-Key", "secret_value": "wrong"}
    api.set_staging(shop, hosts=["staging.example.com"], **secret)
    assert f"not sent. {staging.root} is not among" in str(compare().error)
    api.set_staging(shop, hosts=[staging.root.removeprefix("http://")])
    assert f"List it as {staging.root}." in str(compare().error)
    api.set_staging(shop, hosts=[staging.root])
    assert "was sent, and staging did not take it" in str(compare().error)


def test_a_host_that_was_listed_without_its_scheme_is_named_wherever_the_list_counts(shop, staging, compare):
    api.set_staging(shop, hosts=["*.example.com", staging.root.removeprefix("http://")], ignore_robots=True)
    staging.robots = "User-agent: *\nDisallow: /\n"
    assert f"List it as {staging.root}." in str(compare().error)
    with pytest.raises(Refusal, match=r"have https://\*\.example\.com, .* as http://a\.example\.com\."):
        start_comparison(shop, "http://a.example.com", trigger="hook")


def test_recent_comparisons_show_their_verdicts(shop, staging, compare, boss):
    compare(limit=1)
    staging.add_to_head("/", '<meta name="robots" content="nofollow">')
    compare(limit=1)
    staging.robots = "User-agent: *\nDisallow: /\n"
    compare(limit=1)
    recent = boss.get(f"/admin/compare/?product_id={shop.pk}").text.partition("Recent comparisons")[2]
    assert recent.index("Failed") < recent.index("Do not release") < recent.index("No errors")
