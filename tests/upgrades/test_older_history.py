"""What Django's log and the table of edits held reaches the history."""

import json
from datetime import UTC, datetime

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.test import Client

from knugi.models import Product
from tests.history.reading import SHELL, history, stored

BEFORE = [("knugi", "0003_search_index_and_edits"), ("admin", "0003_logentry_add_action_flag_choices")]


def with_values(*values):
    return [{"changed": {"fields": [label for label, *_ in values]}, "values": values}]


@pytest.fixture
def clients(empty_database):
    """Logged in after the upgrade: a superuser, and an Editor of the product who owns one of its two jobs."""
    for app in ("auth", "admin"):
        call_command("migrate", app, verbosity=0)
    call_command("migrate", *BEFORE[0], verbosity=0)
    loader = MigrationExecutor(connection).loader
    fill(loader.project_state([*BEFORE, *loader.graph.leaf_nodes("auth")]).apps)
    call_command("migrate", verbosity=0)
    boss, editor = Client(), Client()
    boss.force_login(User.objects.get(username="admin"))
    editor.force_login(User.objects.get(username="user1"))
    return boss, editor


def fill(apps):
    users = apps.get_model("auth.User").objects
    admin = users.create(username="admin", is_staff=True, is_superuser=True).pk
    editor = users.create(username="user1", is_staff=True).pk
    apps.get_model("auth.Group").objects.get_or_create(name="Editor")[0].user_set.add(editor)
    times = (datetime(2026, 1, day, tzinfo=UTC) for day in range(1, 32))

    def log(model, pk, name, flag, message):
        app, model = model.split(".")
        kind = apps.get_model("contenttypes.ContentType").objects.get(app_label=app, model=model)
        row = {"content_type": kind, "object_id": pk, "object_repr": name, "action_flag": flag, "user_id": admin}
        text = "" if message is None else json.dumps(message)
        apps.get_model("admin.LogEntry").objects.create(action_time=next(times), change_message=text, **row)

    def edit(product, username, message):
        row = {"product": product, "username": username, "message": json.dumps(message)}
        apps.get_model("knugi.Edit").objects.create(made_at=next(times), **row)

    shop = apps.get_model("knugi.Product").objects.create(name="shop")
    shop.members.add(editor)
    jobs = apps.get_model("knugi.Job").objects
    edit(shop, "leaver", [{"added": {}}])
    log("knugi.product", shop.pk, "shop", 2, with_values(["priority", "Normal", "High"], ["User-Agent", "–", "On"]))
    edit(None, "", with_values(["heartbeat URL", "–", "https://hush.test/"]))
    price = {"name": "watched field", "object": "price"}
    log("knugi.product", shop.pk, "shop", 2, [{"changed": {"fields": ["Site address"]}}, {"added": price}])
    for name, owner in (("own", editor), ("other", admin)):
        job = jobs.create(name=name, kind="crawl", product=shop, owner_id=owner)
        log("knugi.job", job.pk, name, 2, [{"changed": {"fields": ["paused", "result_url"]}}])
    log("auth.user", editor, "user1", 2, [])
    log("knugi.product", shop.pk + 1, "gone", 3, None)


def test_every_entry_arrives_in_order_for_those_who_could_see_it(clients):
    boss, editor = clients
    assert history(boss) == [
        ["admin", "Deleted the product"],
        ["admin", "Changed the user user1"],
        ["admin", "Changed the job other", "Paused", "Destination"],
        ["admin", "Changed the job own", "Paused", "Destination"],
        ["admin", "Changed the product", "Site address", "Watched field: – → price"],
        [SHELL, "Changed the global settings", "Heartbeat URL: – → (new secret)"],
        ["admin", "Changed the product", "Priority: Normal → High", "User-Agent: – → On"],
        ["leaver", "Added the product"],
    ]
    assert history(boss, "history/?q=gone") == [["admin", "Deleted the product"]]
    assert "hush" not in stored()
    assert [entry[1:] for entry in history(editor, Product.objects.get(), accept_language="ja")] == [
        ["ジョブ own を変更", "一時停止中", "送信先"],
        ["プロダクトを変更", "サイトの URL", "監視項目: – → price"],
        ["プロダクトを変更", "優先度: 標準 → 高", "User-Agent: – → On"],
        ["プロダクトを追加"],
    ]
