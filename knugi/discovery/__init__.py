"""Watching the pages that a site links to, besides those that its source lists."""
