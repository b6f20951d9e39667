"""Site changes: what many pages lose or gain together, told as one. docs/reference/changes.md has the rules."""
