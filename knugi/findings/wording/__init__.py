"""One cause told as an incident: its reach, when it happened, and one page's before and after."""

from knugi.findings.wording.describing import CauseId, Incident, describe

__all__ = ["CauseId", "Incident", "describe"]
