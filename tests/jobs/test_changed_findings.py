"""Incremental exports send a finding again when its state or severity changes."""

import threading
import time

import pytest
from django.db import connection, transaction
from django.utils import timezone

from knugi.db.bulk import update_rows
from knugi.jobs.firing import fire_by_hand
from knugi.models import Finding


@pytest.fixture
def open_finding(shop, clock):
    def make(at):
        clock(at)
        values = {"code": "title_missing", "severity": "warning", "key": at, "opened_at": timezone.now()}
        return Finding.objects.create(product=shop, **values)

    return make


def test_a_cursor_sends_a_finding_again_whoever_changes_it(knugi, export_job, open_finding):
    files = export_job("ship", "", "--incremental", "cursor", "--table", "findings", "--since", "7 days ago")
    open_finding("05-01 09:00")
    findings = saved, updated, bulk, raw, same = [open_finding(f"06-01 09:0{minute}") for minute in range(5)]
    knugi("sched", "run", "ship")
    saved.state = "accepted"
    saved.save()
    Finding.objects.filter(pk=updated.pk).update(severity="error")
    bulk.state = "resolved"
    update_rows([bulk, same], ["state", "severity"])
    connection.cursor().execute("UPDATE findings SET state = 'closed' WHERE id = %s", [raw.pk])
    new = open_finding("06-20 09:00")
    saved.save()  # it knows no revision
    for _ in range(2):
        knugi("sched", "run", "ship")
    assert files() == [[each.pk for each in findings], [saved.pk, updated.pk, bulk.pk, raw.pk, new.pk], []]
    assert files("state")[1] == ["accepted", "open", "resolved", "closed", "open"]


def test_a_finding_that_changes_while_it_is_held_back_is_sent_once(knugi, export_job, open_finding):
    files = export_job("ship", "", "--incremental", "cursor", "--table", "findings", "--until", "1 hour ago")
    old, recent = open_finding("06-01 08:00"), open_finding("06-01 09:30")
    knugi("sched", "run", "ship", at="06-01 10:00")
    Finding.objects.update(state="resolved")
    for at in ("06-01 10:10", "06-01 11:00", "06-01 12:00"):
        knugi("sched", "run", "ship", at=at)
    assert files() == [[old.pk], [old.pk], [recent.pk], []]


def test_a_cursor_does_not_pass_a_change_that_is_still_being_committed(knugi, export_job, open_finding):
    files = export_job("ship", "", "--incremental", "cursor", "--table", "findings")
    slow, quick = open_finding("06-01 08:00"), open_finding("06-01 09:00")
    knugi("sched", "run", "ship")
    fire_by_hand("ship")
    written = threading.Event()

    def change_slowly():
        with transaction.atomic():
            Finding.objects.filter(pk=slow.pk).update(state="resolved")
            written.set()
            time.sleep(0.5)
        connection.close()

    changing = threading.Thread(target=change_slowly)
    changing.start()
    written.wait()
    Finding.objects.filter(pk=quick.pk).update(state="resolved")
    knugi("run_cron", "--jobs-only")
    changing.join()
    assert files()[1] == [slow.pk, quick.pk]


def test_a_window_also_holds_the_findings_that_changed_since_the_last_one(knugi, export_job, open_finding):
    files = export_job("ship", "0 3 * * *", "--incremental", "window", "--table", "findings")
    before_the_job, first = open_finding("05-01 02:00"), open_finding("06-01 02:00")
    Finding.objects.filter(pk=before_the_job.pk).update(state="resolved")
    knugi("run_cron", "--jobs-only", at="06-01 03:30")
    second = open_finding("06-01 10:00")
    Finding.objects.update(state="resolved")
    knugi("sched", "run", "ship", at="06-01 12:00")
    for day in ("02", "03"):
        knugi("run_cron", "--jobs-only", at=f"06-{day} 03:30")
    knugi("sched", "run", "ship", "--at", "2030-06-02 03:00")
    both = [first.pk, second.pk]
    assert files() == [[first.pk], both, [], [], []]
