"""The key, the properties and the calls, without a database."""

from contextlib import closing
from datetime import date
from ipaddress import ip_network

import pytest

from knugi.messages import Refusal
from knugi.models.google import GoogleConnection
from knugi.search_console.google.client import SearchConsole, Trouble, read_key
from knugi.search_console.google.properties import best_property, sites_of
from tests.support.search_console import as_json, check, error, private_pem
from tests.support.sites import Answer, redirect, text

SHOP, DAY = "https://shop.test/", date(2030, 6, 1)


@pytest.fixture
def api(google):
    google.properties = {SHOP: "SITE_FULL_USER", "sc-domain:shop.test": "SITE_OWNER"}

    def make(name=SHOP, sites=(SHOP,), **fields):
        connection = GoogleConnection(property_name=name, sites=list(sites), **read_key(google.key_file(**fields)))
        return closing(SearchConsole(connection))

    return make


@pytest.mark.parametrize(
    "body", [{"rowLimit": "5"}, {"dimensions": ["PAGES"]}, {"start_date": "2030-06-01"}, {"dimensions": "PAGE"}]
)
def test_the_mock_refuses_what_the_description_does_not_have(body):
    with pytest.raises(AssertionError):
        check(body, {"$ref": "SearchAnalyticsQueryRequest"})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_key_that_an_editor_saved_again_is_read(google, encoding):
    assert read_key(google.key_file().decode().replace(", ", ",\r\n").encode(encoding)) == read_key(google.key_file())


@pytest.mark.parametrize("data", [b"", b"0\x82\t\xb8", b"[1]", b'{"installed": {}}', b"[" * 9999, b'{"type": "serv'])
def test_another_file_is_no_key(data):
    with pytest.raises(Refusal, match="not a service account’s key"):
        read_key(data)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("private_key", each) for each in (None, "", "hunter2", lambda: private_pem()[:900])),
        *(("client_email", each) for each in (5, "a@b\n", "<b>@x")),
        *(("token_uri", each) for each in ("file:///hunter2", "https://a:hunter2@b.test/", None)),
    ],
)
def test_a_damaged_field_is_named_and_not_quoted(google, name, value):
    with pytest.raises(Refusal) as refusal:
        read_key(google.key_file(**{name: value() if callable(value) else value}))
    assert str(refusal.value) == f"The key’s {name} is missing or damaged. Make a new key."


def test_the_token_uri_goes_through_the_guard(api, sites, settings):
    private = sites(2)
    settings.KNUGI_ALLOW_NETWORKS = [ip_network("127.0.0.9/32")]
    with api(token_uri=private.url("/token")) as console, pytest.raises(Trouble, match="KNUGI_ALLOW_NETWORKS"):
        console.properties()
    assert private.connections == 0


@pytest.mark.parametrize(
    "answer",
    [
        *(text("hunter2", 200), text("hunter2", 403), redirect("/hunter2", 307), as_json(["hunter2"])),
        *(as_json({"error": "hunter2"}, 400), as_json({"access_token": "hunter2\r\nX: 1"}), Answer(b"\xff")),
    ],
)
def test_what_a_token_uri_says_is_neither_shown_nor_followed(api, site, answer):
    site.routes["/token"] = answer
    with api(token_uri=site.url("/token")) as console, pytest.raises(Trouble) as trouble:
        console.properties()
    assert "hunter2" not in f"{trouble.value} {trouble.value.problem}" and len(site.log) == 1


def test_other_fields_of_a_key_change_nothing(api, google):
    with api(universe_domain="elsewhere.invalid") as console:
        assert SHOP in console.properties()
    assert [name for name, _ in google.calls] == ["token", "sites.list"]


def test_both_requests_go_through_the_proxy(api, google, proxy, settings):
    proxy.use(settings)
    with api() as console:
        console.properties()
    assert {f"POST {google.origin}/token", f"GET {google.origin}/webmasters/v3/sites"} <= set(proxy.requests())


def test_empty_replies(api, google):
    google.says = lambda url: {}
    with api() as console:
        assert [*console.pages(DAY, DAY), *console.days(DAY, DAY), *console.sitemaps()] == []
        assert (console.inspect(SHOP).verdict, console.inspect(SHOP).crawled_at) == ("", None)
        google.properties = {}
        assert console.properties() == []


def test_a_token_that_has_ended_is_renewed_once(api, google):
    with api() as console:
        console.sitemaps()
        google.tokens.clear()
        assert console.sitemaps() == [] and len(google.asked("token")) == 2


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (error(401, "authError"), "google_key_refused"),
        (error(403, "forbidden"), "google_no_access"),
        (as_json({"error": {"code": 403, "status": "PERMISSION_DENIED"}}, 403), "google_no_access"),
        (error(403, "quotaExceeded"), "google_quota_spent"),
        (error(403, "userRateLimitExceeded"), "google_quota_spent"),
        (error(403, "accessNotConfigured"), "google_api_off"),
        (error(429, "rateLimitExceeded"), "google_quota_spent"),
        (error(503, "backendError"), "google_unreachable"),
        (text("A filter’s page", 403), "google_unreachable"),
        (text("<html>"), "google_unreachable"),
        (as_json({"rows": [{"keys": []}]}), "google_unreachable"),
        (as_json({"rows": [{"keys": ["yesterday"]}]}), "google_unreachable"),
    ],
)
def test_each_failure_has_its_code(api, google, answer, code):
    google.failing["searchanalytics.query"] = lambda body: as_json({}) if body["startRow"] else answer
    with api() as console, pytest.raises(Trouble) as trouble:
        console.days(DAY, DAY)
    assert trouble.value.problem.code == code


def test_of_a_wider_property_only_the_site_is_asked_for_and_kept(api, google):
    own = [f"{SHOP}ja/", "http://www.shop.test/ja/商品", f"{SHOP}ja"]
    others = [f"{SHOP}japan/", SHOP, "https://b.shop.test/ja/", "https://shop.test.b.test/ja/", "android-app://shop"]
    google.pages = dict.fromkeys(own + others, 1)
    with api("sc-domain:shop.test", [f"{SHOP}ja/"]) as console:
        assert [url for url, *_ in console.pages(DAY, DAY)] == own
        console.days(DAY, DAY)
        assert all("dimensionFilterGroups" in query for query in google.asked("searchanalytics.query"))
        unfiltered = as_json({"rows": [{"keys": [url]} for url in google.pages]})
        google.failing["searchanalytics.query"] = lambda body: None if body["startRow"] else unfiltered
        assert [url for url, *_ in console.pages(DAY, DAY)] == own
    google.failing = {}
    with api() as console:
        console.days(DAY, DAY)
    assert "dimensionFilterGroups" not in google.asked("searchanalytics.query")[-1]


def test_unverified_properties_and_apps_are_left_out(api, google):
    levels = {SHOP: "siteFullUser", "https://b.test/": "siteUnverifiedUser", "android-app://shop/": "siteOwner"}
    entries = [{"siteUrl": name, "permissionLevel": level} for name, level in levels.items()]
    google.failing["sites.list"] = as_json({"siteEntry": entries})  # as the prose of the description spells them
    with api() as console:
        assert console.properties() == [SHOP]


@pytest.mark.parametrize(
    ("sites", "names", "best"),
    [
        ([SHOP], ["sc-domain:shop.test", SHOP, "http://shop.test/", f"{SHOP}blog/"], SHOP),
        ([f"{SHOP}blog/"], ["sc-domain:shop.test", SHOP, f"{SHOP}blog/"], f"{SHOP}blog/"),
        ([SHOP, "https://a.shop.test/"], ["sc-domain:shop.test", SHOP], "sc-domain:shop.test"),
        (["https://myshop.test/"], ["sc-domain:shop.test", "https://www.myshop.test/"], ""),
        (["https://xn--wgv71a.test/"], ["sc-domain:日本.test"], "sc-domain:日本.test"),
    ],
)
def test_the_property_is_found(sites, names, best):
    assert best_property(names, sites) == best


@pytest.mark.parametrize(
    ("address", "urls", "sites"),
    [
        (SHOP, [], [SHOP]),
        ("", [f"{SHOP}a"], [SHOP]),
        (SHOP, ["https://www.shop.test/a"], ["https://www.shop.test/", SHOP]),
        (f"{SHOP}ja", [f"{SHOP}ja", f"{SHOP}ja/a"], [f"{SHOP}ja/"]),
        (f"{SHOP}index.html", [f"{SHOP}a", "https://a.shop.test/"], [SHOP, "https://a.shop.test/"]),
        (SHOP, ["https://b.test/"], [SHOP, "https://b.test/"]),
        (SHOP, ["https://taken.shop.test/a"], [SHOP]),
        ("", [SHOP, "https://taken.shop.test/a"], [SHOP]),
    ],
)
def test_a_products_sites(address, urls, sites):
    assert sites_of(address, urls, ["https://taken.shop.test/", ""]) == sites
