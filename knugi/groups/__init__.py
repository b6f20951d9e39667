"""Pages that share a template: sorting them into groups, and learning what they repeat."""
