"""Other visitors, and signs of an intruder."""

from knugi.audit.codes.code import Code

TAMPERING: dict[str, Code] = {}
