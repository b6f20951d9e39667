"""Checking and comparing a page's structured data."""
