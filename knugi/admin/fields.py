"""Form fields that several screens use."""

import re
from base64 import urlsafe_b64encode
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django import forms
from django.core.exceptions import BadRequest, ValidationError
from django.utils.crypto import salted_hmac
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from knugi.sources.addresses import with_scheme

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
            elif re.search(r"\d\.\d{3}$", value):  # a thousand in Germany, and one to Django
                raise ValidationError(_("“%(text)s” is ambiguous. Write the number without a dot.") % {"text": value})
        return super().to_python(value)


class WebAddress(forms.CharField):
    """Takes example.com for https://example.com."""

    def to_python(self, value: Any) -> str:
        return with_scheme(super().to_python(value) or "")


class KeptPassword(forms.PasswordInput):
    """When its form is refused, what was typed comes back encrypted, as a ticked box."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> str | None:
        if data.get(name) or not (kept := data.get(f"{name}-kept")):
            return data.get(name)
        try:
            return cipher(name).decrypt(kept.encode()).decode()
        except InvalidToken as error:
            raise BadRequest("The form is damaged") from error

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        box = super().render(name, value, attrs, renderer)
        if not value:
            return box
        return format_html(
            '{}<label class="check"><input type="checkbox" name="{}-kept" value="{}" checked><span>{}</span></label>',
            box,
            name,
            cipher(name).encrypt(value.encode()).decode(),
            _("Use the one that I typed before"),
        )


def cipher(purpose: str) -> Fernet:
    """Its key follows from `purpose` and the installation's secret key."""
    return Fernet(urlsafe_b64encode(salted_hmac(__name__, purpose, algorithm="sha256").digest()))
