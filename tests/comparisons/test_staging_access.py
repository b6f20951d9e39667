import io
import json

import pytest
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command

from knugi import api
from knugi.messages import Refusal
from knugi.models import HistoryEntry
from knugi.net.patterns import matches_origin, parse_origin_pattern
from knugi.products import change_product
from tests.admin.walking import tables
from tests.comparisons.shops import PATHS
from tests.support.sites import Answer, redirect, text

SECRET = {"secret_kind": "header", "secret_name": "X-Key"}
CHALLENGE = Answer(b"Wait", 403, {"cf-mitigated": "challenge"})


def keys_sent_to(site):
    return {hit.headers["X-Key"] for hit in site.log}


def test_each_secret_goes_to_its_own_site_alone(shop, live, staging, compare):
    change_product(shop, **SECRET, secret_value="for-production")
    api.set_staging(shop, hosts=["staging.example.com"], **SECRET, secret_value="for-staging")
    compare()
    assert keys_sent_to(staging.site) == {None}

    staging.site.log.clear()
    api.set_staging(shop, hosts=[staging.root])
    staging.files["/about"] = redirect(f"{live.root}/menu")
    compare()
    assert keys_sent_to(staging.site) == {"for-staging"}
    assert keys_sent_to(live.site) == {"for-production", None}
    assert "for-staging" not in str(list(HistoryEntry.objects.values()))


@pytest.mark.parametrize(
    ("url", "is_listed"),
    [
        ("https://pr-1.preview.example.com/a", True),
        ("https://preview.example.com/", False),
        ("https://a.b.preview.example.com/", False),
        ("https://a.xpreview.example.com/", False),
        ("https://a.preview.example.com.example.net/", False),
        ("https://example.net/a.preview.example.com", False),
        ("https://a.preview.example.com:8443/", False),
        ("http://a.preview.example.com/", False),
    ],
)
def test_a_wildcard_is_one_whole_label(url, is_listed):
    assert matches_origin(parse_origin_pattern("*.Preview.example.com"), url) is is_listed


@pytest.mark.parametrize("pattern", ["*", "*.com", "pr-*.example.com", "example.*", "a.example.com/x", "ftp://a.jp"])
def test_a_pattern_that_could_reach_further_is_refused(pattern):
    with pytest.raises(Refusal):
        parse_origin_pattern(pattern)


def test_a_secret_needs_a_host_and_a_sound_header(shop):
    with pytest.raises(ValidationError, match="list at least one"):
        api.set_staging(shop, **SECRET, secret_value="x")
    with pytest.raises(ValidationError, match="header name"):
        api.set_staging(shop, hosts=["*.example.com"], secret_kind="header", secret_name="a b", secret_value="x")


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda live, path: text("Who?", 401), "asks for a password"),
        (lambda live, path: text("Oops", 502), "answered 502"),
        (lambda live, path: CHALLENGE, "challenge"),
        (lambda live, path: redirect(live.root + path), "redirects to production"),
    ],
)
def test_a_site_that_cannot_be_read_is_soon_given_up_with_the_reason(live, staging, compare, answer, reason):
    staging.files |= {path: answer(live, path) for path in PATHS}
    assert reason in str(compare().why_failing())
    assert len(staging.site.hits()) == 5


def test_robots_txt_binds_unless_it_is_ignored_for_staging(shop, live, staging, compare):
    staging.robots = "User-agent: *\nDisallow: /\n"
    assert "robots.txt bars Knugi" in str(compare().why_failing())
    assert staging.site.hits() == []
    live.robots += "Disallow: /about\n"
    api.set_staging(shop, hosts=[staging.root], ignore_robots=True)
    assert compare().why_failing("notice") is None
    assert "/about" not in {hit.path for hit in live.site.log}


def test_the_address_guard_holds(staging, compare, settings):
    settings.KNUGI_ALLOW_NETWORKS = []
    assert "KNUGI_ALLOW_NETWORKS" in str(compare().why_failing())
    assert staging.site.log == []


def test_nothing_passes_unseen(shop, live, staging, compare):
    assert "production’s own address" in str(api.compare(shop, live.root).why_failing())
    staging.files["/about"] = CHALLENGE
    outcome = compare()
    assert (outcome.causes, outcome.not_compared, outcome.as_json()["verdict"]) == ([], 1, "failed")
    live.pages.clear()
    assert "Production cannot be read" in str(compare().why_failing())


def test_the_products_record_is_untouched_even_by_a_failure(shop, staging, compare):
    def record():
        own = ("Task", "Comparison", "Host", "Worker")
        return {model: list(model.objects.order_by("pk").values()) for model in tables() if model.__name__ not in own}

    api.crawl(shop)
    before = record()
    staging.edit("/bread/", '"price": 400', '"price": 0')
    assert compare().causes
    staging.robots = "User-agent: *\nDisallow: /\n"
    assert compare().error
    assert record() == before


def test_the_command_prints_markdown_or_json_and_gates(shop, staging):
    def run(*options):
        call_command("compare", "shop", staging.root, *options, stdout=(out := io.StringIO()))
        return out.getvalue()

    staging.edit("/about", '<meta name="description"[^>]*>', "")
    assert "- **Warning**: The description is gone" in run("--fail-on", "error")
    answer = json.loads(run("--json"))
    assert (answer["verdict"], answer["causes"][0]["code"]) == ("passed", "description_missing")
    with pytest.raises(CommandError, match="Causes that fail the gate: 1"):
        run("--fail-on", "warning")
    staging.robots = "User-agent: *\nDisallow: /\n"
    with pytest.raises(CommandError, match=r"robots\.txt"):
        run()
