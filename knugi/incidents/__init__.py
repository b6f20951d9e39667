"""One cause told as an incident: its reach, when it happened, and one page's before and after."""

from knugi.incidents.describing import CauseId, Incident, describe

__all__ = ["CauseId", "Incident", "describe"]
