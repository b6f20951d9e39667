"""Moves Django's log and the table of edits into the history. Both held Django's `change_message`."""

import json
from collections.abc import Iterator
from typing import Any

from django.db import models

_ADDED, _CHANGED, _DELETED = 1, 2, 3
_ACTIONS = {
    "product": ("Added the product", "Changed the product", "Deleted the product"),
    "appsettings": ("Changed the global settings",) * 3,
    "job": ("Added the job %(name)s", "Changed the job %(name)s", "Deleted the job %(name)s"),
    "user": ("Added the user %(name)s", "Changed the user %(name)s", "Deleted the user %(name)s"),
    "group": ("Added the group %(name)s", "Changed the group %(name)s", "Deleted the group %(name)s"),
}
# The log named a job's options as the code does.
_JOB_OPTIONS = {
    "column": "Column",
    "dry_run": "Only count, and delete nothing",
    "follow_links": "Follow the site's own links",
    "incremental": "Rows to send",
    "limit": "Most pages in one run",
    "max_rows": "Row limit",
    "older_than": "Older than",
    "pattern": "Only pages that match",
    "result_url": "Destination",
    "since": "Rows from",
    "source": "Source",
    "sql": "SQL",
    "table": "Table",
    "timeout": "Time limit (seconds)",
    "until": "Rows before",
}


class _Converter:
    def __init__(self, apps: Any) -> None:
        self.apps = apps
        tables = [
            apps.get_model("knugi", name) for name in ("Product", "Schedule", "AppSettings", "WatchedField", "Job")
        ]
        fields = [field for model in tables for field in (*model._meta.fields, *model._meta.many_to_many)]
        # The log held a field's name or its capitalised label, and the catalogue has the label as it is declared.
        self.labels = {
            key.lower(): str(field.verbose_name) for field in fields for key in (field.name, str(field.verbose_name))
        }
        self.labels |= _JOB_OPTIONS | {"username": "username", "email address": "email address"}
        self.worded = {
            str(field.verbose_name) for field in fields if field.choices or isinstance(field, models.BooleanField)
        }
        self.jobs = apps.get_model("knugi", "Job").objects.in_bulk()
        self.product_names = dict(apps.get_model("knugi", "Product").objects.values_list("pk", "name"))
        for purge in apps.get_model("knugi", "Task").objects.filter(kind="purge"):
            if purge.options["product_id"] in self.product_names:
                self.product_names[purge.options["product_id"]] = purge.options["name"]

    def entry(self, kind: str, pk: int, name: str, flag: int, message: str, **who_and_when: Any) -> Any:
        entry = self.apps.get_model("knugi", "HistoryEntry")(subject_type=kind, subject_id=pk, **who_and_when)
        entry.action = [_ACTIONS[kind][flag - 1], {"name": name}]
        entry.changes = [row for part in json.loads(message or "[]") for row in self._changes(part)]
        if kind == "product":
            entry.product_id = pk if pk in self.product_names else None
            entry.product_name, entry.permission = name, "knugi.view_product"
        elif kind == "job" and (job := self.jobs.get(pk)):
            entry.product_id, entry.product_name = job.product_id, self.product_names.get(job.product_id, "")
            if job.owner_id and job.kind != "query":
                entry.permission, entry.reader_id = "knugi.view_job", job.owner_id
        return entry

    def _changes(self, part: dict[str, Any]) -> Iterator[list[Any]]:
        if "values" in part:
            for label, old, new in part["values"]:
                yield [label, self._lines(label, old, "(secret)"), self._lines(label, new, "(new secret)")]
            return
        for verb, details in part.items():
            if name := details.get("object"):  # of a watched field
                yield [details["name"], [] if verb == "added" else [name], [] if verb == "deleted" else [name]]
            for label in details.get("fields", ()):
                yield [self.labels.get(label.lower(), label), None, None]

    def _lines(self, label: str, value: str, stand_in: str) -> list[Any]:
        if value == "–":
            return []
        if label == "heartbeat URL":
            return [[stand_in, {}]]
        return [[value, {}] if label in self.worded else value]


def move_to_history(apps: Any) -> None:
    converter, entries = _Converter(apps), []
    log = apps.get_model("admin", "LogEntry").objects.filter(content_type__model__in=_ACTIONS)
    for row in log.select_related("user", "content_type").order_by("pk"):
        subject: tuple[str, int, str] = row.content_type.model, int(row.object_id), row.object_repr
        who = {"user_id": row.user_id, "username": row.user.username}
        entries.append(converter.entry(*subject, row.action_flag, row.change_message, made_at=row.action_time, **who))
    for edit in apps.get_model("knugi", "Edit").objects.order_by("pk"):
        pk = edit.product_id
        subject = ("product", pk, converter.product_names[pk]) if pk else ("appsettings", 1, "")
        flag = _ADDED if edit.message == '[{"added": {}}]' else _CHANGED if edit.message else _DELETED
        entries.append(converter.entry(*subject, flag, edit.message, made_at=edit.made_at, username=edit.username))
    apps.get_model("knugi", "HistoryEntry").objects.bulk_create(sorted(entries, key=lambda entry: entry.made_at), 500)
    log.delete()


def move_to_edits(apps: Any) -> None:
    """The edits have room for the entries of products and the global settings only."""

    def text(lines: list[Any] | None) -> str:
        return ", ".join(line if isinstance(line, str) else line[0] % line[1] for line in lines or ["–"])

    history = apps.get_model("knugi", "HistoryEntry").objects
    for entry in history.filter(
        models.Q(subject_type="product", product__isnull=False) | models.Q(subject_type="appsettings")
    ):
        values = [[label, text(old), text(new)] for label, old, new in entry.changes]
        message = json.dumps([{"changed": {"fields": [label for label, *_ in values]}, "values": values}])
        apps.get_model("knugi", "Edit").objects.create(
            product_id=entry.product_id, made_at=entry.made_at, username=entry.username, message=message
        )
    history.all().delete()
