"""One cause in words: its reach, when it happened, and one page's before and after."""

from knugi.findings.wording.describing import POINTING_PAGES, Description, count_words, describe

Incident = Description

__all__ = ["POINTING_PAGES", "Description", "Incident", "count_words", "describe"]
