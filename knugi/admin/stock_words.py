"""Django's own words, listed so that our catalogue, which comes first, can word their Japanese like the rest."""

from django.utils.translation import gettext_noop

REWORDED = (
    gettext_noop("Add %s"),
    gettext_noop("Change %s"),
    gettext_noop("Change history: %s"),
    gettext_noop("All"),
    gettext_noop("No password set."),
    gettext_noop("This field is required."),
)
