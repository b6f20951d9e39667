"""Form fields that several screens use."""

import re
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

_HALF_WIDTH = {code: code - 0xFEE0 for code in range(ord("！"), ord("～") + 1)}


def half_width(text: str) -> str:
    """Not by NFKC, which would also turn 10² into 102."""
    return text.translate(_HALF_WIDTH)


class Switch(forms.CheckboxInput):
    """Django's checkbox takes a posted "0" or "off" for a tick."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> bool:
        return data.get(name, "").lower() not in ("", "0", "off", "no", "false")


class TickedRows(forms.ModelMultipleChoiceField):
    widget = forms.CheckboxSelectMultiple

    def clean(self, value: Any) -> Any:
        try:
            return super().clean(value)
        except OverflowError as error:  # an id that SQLite cannot hold
            raise ValidationError(self.error_messages["invalid_list"], code="invalid_list") from error


class WholeNumber(forms.IntegerField):
    """Also reads full-width digits and 1,000. A browser's number box would drop those without a word."""

    widget = forms.TextInput(attrs={"inputmode": "numeric", "class": "short", "autocomplete": "off"})

    def to_python(self, value: Any) -> int | None:
        if isinstance(value, str):
            value = half_width(value).strip()
            if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", value):
                value = value.replace(",", "")
        return super().to_python(value)
