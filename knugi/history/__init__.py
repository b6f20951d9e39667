"""The history of who changed what. Each function that changes something calls `record` in its transaction."""

from knugi.history.recording import acting_as, record, record_pages
from knugi.history.values import NAMED, Values, first_few, untranslated, values_of

__all__ = ["NAMED", "Values", "acting_as", "first_few", "record", "record_pages", "untranslated", "values_of"]
