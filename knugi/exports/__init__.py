"""Rows out: tables as CSV, xlsx and JSON Lines."""
