"""Site changes: what many pages lose or gain together, told as one. docs/changes.md has the rules."""
