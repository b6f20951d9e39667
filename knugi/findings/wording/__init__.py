"""One cause in words: its reach, when it happened, and one page's before and after."""

from knugi.findings.wording.describing import POINTING_PAGES, Description, count_words, describe

__all__ = ["POINTING_PAGES", "Description", "count_words", "describe"]
