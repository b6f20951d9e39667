"""Hourly passes played through on counts of pages. No Django."""
