import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Group, Permission, User
from django.core.exceptions import ValidationError
from django.core.management import call_command

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.history import acting_as
from knugi.models import HistoryEntry
from knugi.products import change_product, change_settings
from knugi.sources.import_request import ImportRequest
from knugi.sources.syncing import keep_source, set_patterns
from knugi.workers.foreground import run_now
from tests.history.reading import SHELL, actions, edit_product, edit_user, history, stored
from tests.support.sites import text


def test_the_console_commands_and_the_shell_write_one_history(boss, make_product):
    product = make_product(days="1-7")
    call_command("product", "set", "shop", "--days", "3", "--interval", "0", "--incremental")
    form = {"action": "schedule", "enabled": "on", "days": [1, 15], "interval_seconds": 0, "priority": 2}
    boss.post(f"/admin/schedule/?product_id={product.pk}", form)
    api.set_schedule(product, retries=5)
    *changes, added = history(boss, product)
    assert changes == [
        [SHELL, "Changed the schedule", "Retries: 0 → 5"],
        ["admin", "Changed the schedule", "Run days of the month: 3 → 1,15", "Priority: Normal → Highest"],
        [SHELL, "Changed the schedule", "Run days of the month: 1-7 → 3"],
        [SHELL, "Changed the product", "Incremental crawling: Off → On"],
    ]
    assert added[:3] == [SHELL, "Added the product", "Name: shop"] and "Run days of the month: 1-7" in added


def test_what_changes_nothing_or_is_refused_leaves_no_entry(boss, make_product):
    product = make_product()
    before = stored()
    edit_product(boss, product)
    api.set_schedule(product, interval_seconds="0")
    with pytest.raises(ValidationError):
        change_product(product, name="renamed", retries=99)
    assert stored() == before


def test_the_edit_form_records_values_and_watched_fields(boss, make_product):
    product = make_product()
    field = {"watched_fields-TOTAL_FORMS": 1, "watched_fields-0-name": "price", "watched_fields-0-selector": ".yen"}
    edit_product(boss, product, name="<b>store", address="https://shop.test/", **field)
    product.refresh_from_db()
    field |= {"watched_fields-INITIAL_FORMS": 1, "watched_fields-0-id": product.watched_fields.get().pk}
    edit_product(boss, product, **field | {"watched_fields-0-attribute": "content"})
    assert history(boss, product)[:3] == [
        ["admin", "Changed the watched fields", "Watched fields: price: .yen → price: .yen @content"],
        ["admin", "Changed the watched fields", "Watched fields: – → price: .yen"],
        ["admin", "Changed the product", "Name: shop → <b>store", "Site address: – → https://shop.test/"],
    ]
    assert not LogEntry.objects.exists()


def test_members_are_recorded_from_either_form(boss, make_product, member):
    product, user = make_product(), member("Editor").user
    edit_product(boss, product, members=[user.pk])
    edit_user(boss, user, products=[])
    expected = [["admin", "Removed the member user1"], ["admin", "Added the member user1"]]
    assert history(boss, product)[:2] == history(boss, f"auth/user/{user.pk}/history/")[:2] == expected
    product.members.remove(user)
    assert history(boss, product)[:2] == expected


def test_a_secret_is_said_to_have_changed_and_is_never_stored(boss, make_product, capsys):
    product = make_product(address="https://shop.test/", secret_kind="basic", secret_name="hush", secret_value="hush1")
    change_product(product, secret_value="hush2")
    assert history(boss, product)[0][2:] == ["Password or header value: (secret) → (new secret)"]
    change_settings(heartbeat_url="https://hush.test/hush", cron_max_urls_per_run=700)
    assert history(boss, "knugi/appsettings/1/history/") == [
        [SHELL, "Changed the global settings", "URL cap per cron run: 500 → 700", "Heartbeat URL: – → (new secret)"]
    ]
    channel = add_channel(product, "slack", "https://hush.test/hush")
    call_command("alerts", "remove", channel.pk)
    capsys.readouterr()
    call_command("hook", "create", "shop")
    token = capsys.readouterr().out.split()[0]
    boss.post(f"/admin/knugi/product/{product.pk}/delete/", {"post": "yes"})
    assert token.startswith("knugi_") and token not in stored()
    assert "hush" not in stored() and User.objects.get().password not in stored()


def test_channels_and_tokens(boss, make_product):
    product = make_product()
    page = f"/admin/alerts/?product_id={product.pk}"
    boss.post(page, {"action": "add", "kind": "slack", "target": "https://chat.test/x", "language": "ja"})
    pk = product.channels.get().pk
    for action in ("remove", "issue", "issue", "revoke", "revoke"):
        boss.post(page, {"action": action, "channel": pk})
    assert history(boss, product)[:-1] == [
        ["admin", "Revoked the deploy hook’s token"],
        ["admin", "Replaced the deploy hook’s token"],
        ["admin", "Made a token for the deploy hook"],
        ["admin", f"Removed the alert channel #{pk}", "Kind: Slack", "Language: 日本語", "Weekly digest: On"],
        ["admin", f"Added the alert channel #{pk}", "Kind: Slack", "Language: 日本語", "Weekly digest: On"],
    ]


def test_sources_and_patterns(boss, make_product):
    product = make_product()
    keep_source(product, "https://shop.test/sitemap.xml")
    set_patterns(product, exclude="/cart/*")
    set_patterns(product, exclude="/cart/*\n/tag/*")
    assert history(boss, product)[:3] == [
        [SHELL, "Changed the patterns", "Exclude: /cart/* → /cart/* /tag/*"],
        [SHELL, "Changed the patterns", "Exclude: – → /cart/*"],
        [SHELL, "Changed the URL source", "Source: – → https://shop.test/sitemap.xml"],
    ]


def test_pages_that_are_added_or_deleted_are_counted_and_the_first_are_named(boss, make_product):
    urls = [f"https://shop.test/{number}" for number in range(60)]
    product, other = make_product(urls=urls), make_product("other", ["https://other.test/"])
    assert api.add_urls(product, urls) == 0
    ids = [page.pk for each in (product, other) for page in each.pages.all()]
    boss.post("/admin/knugi/page/", {"action": "delete_selected", "_selected_action": ids, "confirmed": "yes"})
    named = f"Pages: {' '.join(urls[:20])} And 40 more"
    assert history(boss, product)[:2] == [["admin", "Deleted pages: 60", named], [SHELL, "Added pages: 60", named]]
    assert history(boss, other)[0] == ["admin", "Deleted pages: 1", "Pages: https://other.test/"]


def test_an_import_is_its_owners_and_a_preview_or_a_jobs_load_is_no_entry(boss, admin_user, make_product, site):
    product, address = make_product(), site.url("/urls.txt")
    site.routes["/urls.txt"] = text(site.url("/a"))
    api.import_urls(product, address, dry_run=True)
    run_now(lambda: ImportRequest(product, address, keep=True).start(admin_user))
    site.routes["/urls.txt"] = text(site.url("/b"))
    api.run_job(api.create_job("load", "", "load", product=product, source=address))
    assert product.pages.count() == 2
    assert history(boss, product)[1:-1] == [
        ["admin", f"Imported {address}. Pages added: 1. Leaving or retired: 0.", f"Pages: {site.url('/a')}"],
        ["admin", "Changed the URL source", f"Source: – → {address}"],
    ]


def test_accepts_and_their_undoing(boss, make_product, site):
    product = make_product(urls=[site.url("/a"), site.url("/b")])
    api.crawl(product)
    finding = product.findings.get(code="http_error", page__url=site.url("/a"))
    form = {"product_id": product.pk, "code": finding.code, "key": finding.key, "finding": finding.pk}
    for do in ("accept-finding", "accept-finding", "accept-always", "reopen-always"):
        boss.post("/admin/inbox/accept/", form | {"do": do})
    cause = "The page answers 404"
    assert history(boss, product)[:-2] == [
        ["admin", "Reopened findings: 1", f"Causes: {cause}", f"Pages: {site.url('/b')}"],
        ["admin", f"Stopped accepting “{cause}”"],
        ["admin", "Accepted findings: 1", f"Causes: {cause}", f"Pages: {site.url('/b')}"],
        ["admin", f"Accepted “{cause}” from now on"],
        ["admin", "Accepted findings: 1", f"Causes: {cause}", f"Pages: {site.url('/a')}"],
    ]


def test_jobs_with_their_options(boss, make_product):
    product = make_product()
    job = api.create_job("nightly", "0 3 * * *", "export", product=product, result_url="exports/a.csv", table="runs")
    api.create_job("next", "", "crawl", product=product, after=job)
    api.update_job(job, schedule="0 4 * * *", table="findings")
    boss.post(f"/admin/jobs/{job.pk}/pause/")
    assert history(boss, f"knugi/job/{job.pk}/history/")[:2] == [
        ["admin", "Changed the job nightly", "Paused: Off → On"],
        [SHELL, "Changed the job nightly", "Schedule: 0 3 * * * → 0 4 * * *", "Table: Runs → Findings"],
    ]
    api.delete_job(job)
    deleted, unchained = history(boss, product)[:2]
    assert unchained == [SHELL, "Changed the job next", "Run after: nightly → –"]
    assert deleted[1] == "Deleted the job nightly" and "Schedule: 0 4 * * *" in deleted


def test_users_and_their_passwords(boss, member, monkeypatch, client):
    user = member("Viewer").user
    edit_user(boss, user, email="a@shop.example", groups=[Group.objects.get(name="Editor").pk])
    monkeypatch.setattr("getpass.getpass", lambda prompt: "sawtooth-oak-42")
    call_command("changepassword", "user1")
    assert client.post("/admin/login/", {"username": "user1", "password": "sawtooth-oak-42"}).status_code == 302
    assert history(boss, f"auth/user/{user.pk}/history/")[:4] == [
        [SHELL, "Changed the user user1", "Password: (secret) → (new secret)"],
        ["admin", "Added user1 to the group Editor"],
        ["admin", "Removed user1 from the group Viewer"],
        ["admin", "Changed the user user1", "Email address: – → a@shop.example"],
    ]


def test_groups_and_their_permissions(boss):
    view, crawl = (Permission.objects.get(codename=name).pk for name in ("view_page", "add_run"))
    boss.post("/admin/auth/group/add/", {"name": "Crew", "permissions": [view]})
    group = Group.objects.get(name="Crew")
    boss.post(f"/admin/auth/group/{group.pk}/change/", {"name": "Team", "permissions": [crawl]})
    boss.post(f"/admin/auth/group/{group.pk}/delete/", {"post": "yes"})
    assert [entry[1:] for entry in history(boss)[:-1]] == [
        ["Deleted the group Team", "Permissions: Runs: crawl now"],
        ["Gave permissions to the group Team", "Permissions: Runs: crawl now"],
        ["Took permissions from the group Team", "Permissions: Pages: view"],
        ["Changed the group Team", "Name: Crew → Team"],
        ["Gave permissions to the group Crew", "Permissions: Pages: view"],
        ["Added the group Crew"],
    ]


def test_entries_outlive_their_user_and_their_product(boss, make_product, member):
    product = make_product(days="1")
    user = member("Editor", product).user
    with acting_as(user):
        api.set_days(product, "2")
    boss.post(f"/admin/auth/user/{user.pk}/delete/", {"post": "yes"})
    boss.post(f"/admin/knugi/product/{product.pk}/delete/", {"post": "yes"})
    assert "deleted-" not in boss.get("/admin/history/").text
    product.delete()
    assert actions(boss)[:3] == ["Deleted the product", "Deleted the user user1", "Removed the member user1"]
    found = history(boss, "history/?q=user1")
    assert found[0][:2] == ["admin", "Deleted the user user1"]
    assert ["user1", "Changed the schedule", "Run days of the month: 1 → 2"] in found
    assert len(history(boss, "history/?q=SHOP")) == HistoryEntry.objects.filter(product_name="shop").count() == 5
