"""Bytes to URLs: lists, spreadsheets, sitemaps and feeds, told apart by their content."""

from knugi.sources.formats.document import read_document
from knugi.sources.formats.entries import MAX_BYTES, MAX_URLS, Child, Entry, Listed, Rejected, Retired, WebPage

__all__ = ["MAX_BYTES", "MAX_URLS", "Child", "Entry", "Listed", "Rejected", "Retired", "WebPage", "read_document"]
