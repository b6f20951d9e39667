"""Form fields that several screens use."""

import re
import unicodedata
from typing import Any

from django import forms


class WholeNumber(forms.IntegerField):
    """Also reads full-width digits and 1,000. A browser's number box would drop those without a word."""

    widget = forms.TextInput(attrs={"inputmode": "numeric", "class": "short", "autocomplete": "off"})

    def to_python(self, value: Any) -> int | None:
        if isinstance(value, str):
            value = unicodedata.normalize("NFKC", value).strip()
            if re.fullmatch(r"\d{1,3}(,\d{3})+", value):
                value = value.replace(",", "")
        return super().to_python(value)
