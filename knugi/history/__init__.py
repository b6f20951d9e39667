"""The history of who changed what. Each function that changes something calls `record` in its transaction."""

from knugi.history.recording import acting_as, record, record_pages
from knugi.history.values import Values, untranslated, values_of

__all__ = ["Values", "acting_as", "record", "record_pages", "untranslated", "values_of"]
