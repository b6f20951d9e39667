"""What SQLite and PostgreSQL need help with: the write lock, bulk writes, long scans and the clock."""
