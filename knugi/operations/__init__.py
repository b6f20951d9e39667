"""Looking after an installation: backups, moving its database, and finding what ails it."""
