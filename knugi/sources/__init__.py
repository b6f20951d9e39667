"""URLs in: from files, sitemaps, feeds and sites."""
