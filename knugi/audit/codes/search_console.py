"""Clicks from search."""

from knugi.audit.codes.code import Code

SEARCH_CONSOLE: dict[str, Code] = {}
