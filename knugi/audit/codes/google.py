"""What Google says."""

from knugi.audit.codes.code import Code

GOOGLE: dict[str, Code] = {}
