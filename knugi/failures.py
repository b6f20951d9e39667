"""The failures that are no fault in the code, each as one line that names the cause."""

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import InterfaceError
from django.db.utils import DatabaseError

from knugi.db.lock_holder import LOCK_REMEDY, is_locked, why_locked
from knugi.messages import Refusal
from knugi.tasks.faults import names_missing_table_or_column
from knugi.tasks.heartbeat import LeaseLost

EXPECTED = (Refusal, LeaseLost, ValidationError, DatabaseError, InterfaceError, OSError)


def describe(error: Exception) -> str:
    text = " ".join(str(error).split())
    if isinstance(error, ValidationError):
        fields = error.message_dict.items() if hasattr(error, "error_dict") else [(NON_FIELD_ERRORS, error.messages)]
        return " ".join(("" if name == NON_FIELD_ERRORS else f"{name}: ") + " ".join(said) for name, said in fields)
    if names_missing_table_or_column(error):
        return f"The database is not set up for this version of Knugi. Run the setup command. ({text})"
    if is_locked(error):
        return f"The database failed: {why_locked()}. {LOCK_REMEDY}"
    if isinstance(error, DatabaseError | InterfaceError):
        return f"The database failed: {text}"
    return text
