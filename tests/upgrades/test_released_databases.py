"""What users stored with a release opens whole. `fill.py` tells what they stored, and `record.py` how to add a release.

The tests look only at what users see, so that they hold however the tables change.
"""

import json
from base64 import b64encode

from django.contrib.auth.models import User
from django.db import connection
from django.utils.html import strip_tags

from knugi import api
from knugi.models.alerts import ToldCause
from tests.support.installation import Installation
from tests.upgrades.listings import exported, listings, printed

# Codes that a release did not check for, and that its recorded sites fail. A first look may raise them, but no error.
LATER_CHECKS = {"sitemap_to_noindex", "listing_incomplete"}
# A finding's sentence is put together when it is shown, so it may be reworded.
REWORDED = {"detail"}


def assert_kept(old_rows, new_rows):
    """There may be new columns."""
    names = [name for name in old_rows[0] if name not in REWORDED]
    assert [{name: row.get(name) for name in names} for row in new_rows] == [
        {name: row[name] for name in names} for row in old_rows
    ]


def screen(client, username, path):
    client.force_login(User.objects.get(username=username))
    response = client.get(path, follow=True)
    assert response.status_code == 200, path
    return " ".join(strip_tags(response.text.replace("<", " <")).split())


def test_every_list_holds_what_the_release_showed(release):
    now = listings()
    for name, rows in release.shown.items():
        assert_kept(rows, now[name])
    assert all(row["detail"] for row in now["findings"])
    assert printed("config", "cron_max_urls_per_run") == "717\n"
    channels = printed("alerts", "list")
    assert (channels.count("webhook"), channels.count("slack")) == (2, 1)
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
    assert [row["url"] for row in now["urls"]] == [row["url"] for row in before["urls"]]

    assert_kept(before["changes"], now["changes"])
    known = len(before["findings"])
    assert_kept(before["findings"], now["findings"][:known])
    assert not [row for row in now["findings"][known:] if row["code"] not in LATER_CHECKS or row["severity"] == "error"]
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
    told = {
        (section["kind"], page["url"])
        for hit in release.sites["receiver"].log
        if hit.path == "/webhook"
        for section in json.loads(hit.body)["sections"]
        for cause in section["causes"]
        for page in cause["pages"]
    }
    assert told == {("fixed", shop.url("/gone")), ("new", shop.url("/item/0"))}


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
    for name in ("shop", "staging", "止まった店"):
        api.set_days(name, "none")
    with Installation(tmp_path) as installation:
        done = installation.run("crontab", "run", release.cron_hash)
    assert done.returncode == 0, done.stderr
    assert {run["state"] for run in exported("runs")} == {"succeeded"}


def test_going_back_to_the_first_schema_and_forward_again_loses_no_listed_row(release):
    printed("migrate", "knugi", "0001")
    printed("setup")
    now = listings()
    for name, rows in release.shown.items():
        assert_kept(rows, now[name])


def test_a_host_that_was_called_down_for_its_tls_keeps_its_one_finding(release):
    printed("migrate", "knugi", "0003")
    values = json.dumps({"cause": "tls", "detail": "SSLV3_ALERT_HANDSHAKE_FAILURE", "status": None})
    connection.cursor().execute("""UPDATE findings SET "values" = %s WHERE code = 'host_down'""", [values])
    printed("setup")
    (finding,) = api.findings("止まった店").filter(severity="error")
    assert (finding.code, "RSA key exchange" in finding.detail) == ("host_tls", True)
    assert ToldCause.objects.get(product=finding.product).code == "host_tls"
