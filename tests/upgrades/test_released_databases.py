"""What users stored with a release opens whole. `fill.py` tells what they stored, and `record.py` how to add a release.

The tests look only at what users see, so that they hold however the tables change.
"""

import json
from base64 import b64encode
from contextlib import ExitStack
from datetime import timedelta

import pytest
import time_machine
from django.contrib.auth.models import User
from django.db import connection
from django.utils import timezone
from django.utils.html import strip_tags

from knugi import api
from knugi.models.alerts import ToldCause
from knugi.models.jobs import Report
from knugi.models.query_views import VIEWS
from tests.support.installation import Installation
from tests.support.sites import Answer, html, redirect
from tests.upgrades.listings import exported, listings, printed
from tests.upgrades.recording import RELEASES, Recording

# Codes that a release did not check for, and that its recorded sites fail. A first look may raise them, but no error.
LATER_CHECKS = {"0.1.0": {"sitemap_to_noindex", "listing_incomplete"}, "0.2.0": set()}
# A finding's sentence is put together when it is shown, so it may be reworded.
REWORDED = {"detail"}
# The codes that are no more, and what the recorded findings that had them have become.
REPLACED = {"removed_failing": {"code": "http_error", "key": "404"}}


def assert_kept(old_rows, new_rows):
    """There may be new columns."""
    names = [name for name in old_rows[0] if name not in REWORDED]
    old_rows = [row | REPLACED.get(row.get("code"), {}) for row in old_rows]
    assert [{name: row.get(name) for name in names} for row in new_rows] == [
        {name: row[name] for name in names} for row in old_rows
    ]


def staying(rows):
    """That a page which had left its sitemap is retired is the one thing that the release had still to do."""
    return [row for row in rows if not (row["product"] == "store" and row["url"].endswith("/summer"))]


def screen(client, username, path):
    client.force_login(User.objects.get(username=username))
    response = client.get(path, follow=True)
    assert response.status_code == 200, path
    return " ".join(strip_tags(response.text.replace("<", " <")).split())


def told(release, webhook):
    """The kinds of news and the addresses that one of the recorded webhooks has got."""
    return {
        (section["kind"], page["url"])
        for hit in release.sites["receiver"].log
        if hit.path == webhook
        for section in json.loads(hit.body)["sections"]
        for cause in section["causes"]
        for page in cause["pages"]
    }


def test_every_list_holds_what_the_release_showed(release):
    now = listings()
    for name, rows in release.shown.items():
        assert_kept(rows, now[name])
    assert all(row["detail"] for row in now["findings"])
    assert printed("config", "cron_max_urls_per_run") == "717\n"
    channels = printed("alerts", "list")
    assert (channels.count("webhook"), channels.count("slack")) == (3 if "store" in release.sites else 2, 1)
    assert "seo@example.com, web@example.com" in channels


def test_the_next_pass_finishes_the_run_and_invents_nothing(release):
    before, sites = release.shown, release.sites
    api.run_pass()
    now = listings()

    (unfinished,) = [run for run in before["runs"] if run["state"] == "running"]
    (finished,) = [run for run in now["runs"] if run["id"] == unfinished["id"]]
    assert (unfinished["done"], finished["done"], finished["state"]) == (2, 5, "succeeded")
    crawled = {row["url"] for row in now["results"][len(before["results"]) :]}
    assert crawled == {row["url"] for row in before["urls"]} - {sites["down"].url("/")}
    assert not [task for task in now["tasks"] if task["state"] != "succeeded"]
    assert "/sitemap.xml" in [hit.path for hit in sites["shop"].log]
    assert [row["url"] for row in now["urls"]] == [row["url"] for row in staying(before["urls"])]
    assert_kept(before["changes"], staying(now["changes"]))
    known = len(before["findings"])
    assert_kept(staying(before["findings"]), staying(now["findings"][:known]))
    later_checks = LATER_CHECKS[release.version]
    assert not [row for row in now["findings"][known:] if row["code"] not in later_checks or row["severity"] == "error"]
    # The one message is that which the release could not deliver.
    (message,) = sites["receiver"].log
    assert message.path == "/slack"
    assert sites["blog"].url("/lost") in message.body.decode()

    asked = {(hit.headers["User-Agent"], hit.headers["Authorization"]) for hit in sites["staging"].log}
    assert asked == {("Preview/1", "Basic " + b64encode(b"preview:open sesame").decode())}


def test_the_first_crawl_after_it_is_judged_against_what_the_release_saw(release, monkeypatch):
    shop, before = release.sites["shop"], release.shown
    monkeypatch.setitem(shop.routes, "/gone", shop.routes["/mended"])
    monkeypatch.delitem(shop.routes, "/item/0")
    api.crawl("shop", [shop.url("/gone"), shop.url("/item/0")])

    changes = exported("changes")[len(before["changes"]) :]
    statuses = {(row["url"], row["before"], row["after"]) for row in changes if row["field"] == "status"}
    assert statuses == {(shop.url("/gone"), "404", "200"), (shop.url("/item/0"), "200", "404")}
    assert told(release, "/webhook") == {("fixed", shop.url("/gone")), ("new", shop.url("/item/0"))}


def test_accepted_codes_and_watched_fields_still_apply(release, monkeypatch):
    shop = release.sites["shop"]
    api.crawl("shop", [shop.url("/item/1")])  # a newer reader needs a baseline of its own
    answer = shop.routes["/item/1"]
    body = answer.body.replace(b'">1500<', b'">1800<').replace(b"<title>", b"<title>" + b"Longer " * 20)
    monkeypatch.setattr(answer, "body", body)
    api.crawl("shop", [shop.url("/item/1")])

    assert ("watch:Price", "1500", "1800") in [
        (row["field"], row["before"], row["after"]) for row in exported("changes")
    ]
    assert [row["state"] for row in exported("findings") if row["code"] == "title_long"] == ["accepted"] * 2


def test_a_cursor_export_goes_on_where_it_stopped(release, settings):
    (sent,) = [task["done"] for task in release.shown["tasks"] if task["job"] == "ship"]
    api.run_job("ship")
    (file,) = (settings.DATA_DIR / "exports").glob(f"{exported('tasks')[-1]['id']}.jsonl")
    lines = file.read_text("utf-8").splitlines()
    file.unlink()
    unsent = [row["id"] for row in release.shown["results"] if row["product"] == "shop"][sent:]
    assert unsent
    assert [json.loads(line)["id"] for line in lines] == unsent


def test_the_deploy_token_still_starts_a_crawl(release, client):
    def call(token):
        return client.post("/hooks/deploy/1", b"", "application/json", headers={"Authorization": f"Bearer {token}"})

    assert call(release.token + "x").status_code == 401
    assert call(release.token).status_code == 202


def test_the_history_keeps_who_changed_what(release, client):
    history = screen(client, "admin", "/admin/knugi/product/4/history/")
    for words in ("leaver", "1717", "2828", "3131"):
        assert words in history
    history = screen(client, "admin", "/admin/knugi/appsettings/1/history/")
    for words in ("leaver", "616", "717"):
        assert words in history


def test_members_keep_their_products_and_rights(release, client):
    for username, status in (("editor", 200), ("viewer", 403)):
        products = screen(client, username, "/admin/knugi/product/")
        assert "shop" in products
        assert "staging" not in products
        assert client.get("/admin/knugi/product/1/change/").status_code == status


def test_the_screens_show_what_was_stored(release, client):
    lists = ("finding", "change", "page", "run", "task", "job")
    paths = ["/admin/", "/admin/alerts/?product_id=1", "/admin/source/?product_id=1"]
    paths += [f"/admin/inbox/?tray={tray}" for tray in ("new", "open", "accepted")]
    paths += [f"/admin/knugi/{name}/" for name in lists]
    paths += [f"/admin/knugi/task/{task['id']}/change/" for task in release.shown["tasks"]]
    paths += [f"/admin/knugi/page/{number}/change/" for number in (3, 7, 10, 18)]
    shown = {path: screen(client, "admin", path) for path in paths}
    assert "The page answers 410" in shown["/admin/inbox/?tray=open"]
    assert "お茶" in shown["/admin/knugi/page/18/change/"]


def test_the_installed_cron_line_still_makes_a_pass(release, tmp_path):
    """The line names a hash of its entry in the settings."""
    for name in {product["name"] for product in release.shown["products"]} - {"blog"}:
        api.set_days(name, "none")
    with Installation(tmp_path) as installation:
        done = installation.run("crontab", "run", release.cron_hash)
    assert done.returncode == 0, done.stderr
    assert {run["state"] for run in exported("runs")} == {"succeeded"}


@pytest.mark.releases(last="0.1.0")
def test_going_back_to_the_first_schema_and_forward_again_loses_no_listed_row_and_no_view(release):
    printed("migrate", "knugi", "0001")
    assert not VIEWS.keys() & set(connection.introspection.table_names(include_views=True))
    printed("setup")
    now = listings()
    for name, rows in release.shown.items():
        assert_kept(rows, now[name])

    api.create_job("tally", "", "query", sql="SELECT count(*) FROM v_results")
    api.run_job("tally")
    assert [[*row] for row in Report.objects.get(task__job_name="tally").rows()] == [[len(now["results"])]]


def test_a_host_that_was_called_down_for_its_tls_keeps_its_one_finding(empty_database):
    with ExitStack() as sites:
        Recording(RELEASES[0], sites).load()
    values = json.dumps({"cause": "tls", "detail": "SSLV3_ALERT_HANDSHAKE_FAILURE", "status": None})
    connection.cursor().execute("""UPDATE findings SET "values" = %s WHERE code = 'host_down'""", [values])
    printed("setup")
    (finding,) = api.findings("止まった店").filter(severity="error")
    assert (finding.code, "RSA key exchange" in finding.detail) == ("host_tls", True)
    assert ToldCause.objects.get(product=finding.product).code == "host_tls"


@pytest.mark.releases(first="0.2.0")
def test_a_spot_check_of_the_unchanged_site_is_quiet_and_the_next_hears_a_break(release, monkeypatch):
    store, before = release.sites["store"], release.shown
    for product in before["products"]:
        api.set_days(product["name"], "none")
    api.run_pass()
    assert {"/", "/access", "/sitemap.xml", "/old/2"} <= {hit.path for hit in store.log}
    assert_kept(staying(before["findings"]), staying(exported("findings")))
    assert_kept(before["changes"], staying(exported("changes")))
    assert "/store" not in [hit.path for hit in release.sites["receiver"].log]

    monkeypatch.delitem(store.routes, "/sitemap.xml")
    with time_machine.travel(timezone.now() + timedelta(hours=1)):
        api.run_pass()
    assert api.findings("store").filter(code="sitemap_broken").exists()


@pytest.mark.releases(first="0.2.0")
def test_groups_key_pages_and_severities_are_kept(release):
    sizes = {group.name: pages for group, pages, _ in api.page_groups("store") if group}
    assert sizes["Seasons"] == 2
    assert api.mark_key_pages("store", release.sites["store"].url("/access")) == 0
    api.crawl("store")
    assert {finding.severity for finding in api.findings("store").filter(code="page_unlinked")} == {"notice"}


@pytest.mark.releases(first="0.2.0")
def test_links_and_redirects_that_are_mended_are_told_as_fixed(release, monkeypatch):
    store = release.sites["store"]
    monkeypatch.setitem(store.routes, "/tea.svg", Answer(b"tea", headers={"Content-Type": "image/svg+xml"}))
    monkeypatch.setitem(store.routes, "/recipes", html("Recipes"))
    monkeypatch.setitem(store.routes, "/old/2", redirect("/tea/2", 301))
    api.run_pass()
    states = {row["code"]: row["state"] for row in exported("findings") if row["product"] == "store"}
    assert [states[code] for code in ("image_broken", "link_broken", "redirect_not_found")] == ["resolved"] * 3
    assert told(release, "/store") == {("fixed", store.url("/tea.svg")), ("fixed", store.url("/old/2"))}


@pytest.mark.releases(first="0.2.0")
def test_held_pages_can_still_be_retired(release):
    assert api.retire_missing("news") == 3
    assert not api.findings("news").filter(code="source_lost_pages").exists()


@pytest.mark.releases(first="0.2.0")
def test_the_report_of_an_ended_month_has_its_incidents(release, tmp_path):
    broke = next(row for row in release.shown["findings"] if (row["product"], row["state"]) == ("store", "resolved"))
    api.report("store", broke["opened_at"][:7], output=tmp_path / "report.html")
    report = " ".join(strip_tags((tmp_path / "report.html").read_text("utf-8").replace("<", " <")).split())
    for words in ("2 incidents", "noindex", "5 pages", "3 hours", "404", "Left as intended"):
        assert words in report


@pytest.mark.releases(first="0.2.0")
def test_the_comparison_and_the_api_token_are_kept(release, client):
    (comparison,) = [task["id"] for task in release.shown["tasks"] if task["kind"] == "compare"]
    assert "/tea/4" in screen(client, "admin", f"/admin/compare/?product_id=5&task={comparison}")
    client.logout()
    answer = client.get("/api/v1/products", headers={"Authorization": f"Bearer {release.api_token}"})
    assert "shop" in answer.text
