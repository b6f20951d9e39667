"""One cause in words: its reach, when it happened, and one page's before and after."""

from knugi.findings.wording.describing import CauseId, Description, describe

Incident = Description

__all__ = ["CauseId", "Description", "Incident", "describe"]
