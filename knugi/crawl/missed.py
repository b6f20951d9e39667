from datetime import datetime

from knugi.messages import Message


def report_missed_days(now: datetime) -> list[Message]:
    return []
