"""Comparing a staging site with production: what would break if it went live."""
