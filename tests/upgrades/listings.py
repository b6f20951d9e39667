"""What is stored, as users see it. The recorded release and today's code are asked in the same way."""

import io
import json

from django.core.management import call_command

from knugi import api

TABLES = ("urls", "runs", "results", "findings", "changes", "tasks", "links")


def printed(*command):
    call_command(*command, stdout=(out := io.StringIO()))
    return out.getvalue()


def exported(table):
    api.export_table(table, out := io.BytesIO(), format="jsonl")
    return [json.loads(line) for line in out.getvalue().splitlines()]


def listings():
    """Rows, by the name of their list."""
    return {
        **{table: exported(table) for table in TABLES},
        "products": json.loads(printed("product", "list", "--json")),
        "jobs": json.loads(printed("sched", "list", "--json")),
    }
