"""The form of URLs, the guarded HTTP client and robots.txt. Nothing here needs Django."""
