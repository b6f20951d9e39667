from datetime import datetime

from knugi.models import Task


def start_due_syncs(now: datetime) -> list[Task]:
    return []
