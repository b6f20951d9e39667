import json

import pytest
from django.apps import apps
from django.core.management.sql import emit_post_migrate_signal, emit_pre_migrate_signal
from django.db import connection
from django.db.migrations import Migration

from knugi import api
from knugi.findings.accepting import accept
from knugi.models import Finding, Task


@pytest.mark.releases(last="0.1.0")
def test_a_findings_cursor_of_the_release_gets_what_was_unsent_and_what_changes_later(release, tmp_path):
    ids = [row["id"] for row in release.shown["findings"] if row["product"] == "shop"]
    sent, unsent = ids[:-2], ids[-2:]
    api.update_job("ship", table="findings", result_url=str(tmp_path / "{task}.jsonl"))
    last = Task.objects.get(job_name="ship")
    last.options["table"], last.output["cursor"] = "findings", {"id": sent[-1], "live": []}
    last.save()

    def export():
        api.run_job("ship")
        file = tmp_path / f"{Task.objects.latest('id').pk}.jsonl"
        return [json.loads(line)["id"] for line in file.read_text("utf-8").splitlines()]

    assert export() == unsent
    changed = Finding.objects.filter(pk__in=sent, state="open").earliest("id")
    accept(Finding.objects.filter(pk=changed.pk))
    assert [export(), export()] == [[changed.pk], []]


@pytest.mark.releases(last="0.1.0")
@pytest.mark.skipif(connection.vendor != "sqlite", reason="about SQLite")
def test_a_rebuilt_table_hands_out_no_id_again_and_keeps_its_trigger(release):
    newest = Finding.objects.latest("id")
    passed = newest.pk
    newest.delete()
    emit_pre_migrate_signal(0, False, "default", plan=[(Migration("rebuild", "knugi"), False)], apps=apps)
    with connection.schema_editor() as editor:
        editor._remake_table(Finding)
    emit_post_migrate_signal(0, False, "default")
    first = Finding.objects.filter(pk=Finding.objects.filter(state="open").earliest("id").pk)
    accept(first)
    assert first.get().revision > passed
