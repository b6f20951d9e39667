"""The browser check."""

from knugi.audit.codes.code import Code

BROWSER: dict[str, Code] = {}
