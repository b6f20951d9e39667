"""Hourly looks at a few pages and files of each site, whatever its run days."""
