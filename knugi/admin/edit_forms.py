"""Forms that edit what is stored, in a tab that may have been opened before someone else's change.

Each field posts, beside its value, the stored value that the user was shown. If that is no longer what is stored,
nothing is saved: the form comes back with both people's changes in it. A script posts no such values, and just saves.
"""

from collections.abc import Collection, Mapping
from typing import Any

from django import forms
from django.core import signing
from django.core.exceptions import BadRequest
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import Truncator, normalize_newlines
from django.utils.translation import gettext as _

# A field's value is compared as a sorted list of texts: none if it is empty or unticked, several for ticked rows.
Texts = list[str]

SEEN = "-seen"
_SIGNER_SALT = "knugi.seen"
_LONGEST_QUOTE = 200


def texts_of(field: forms.Field, value: Any) -> Texts:
    """Alike for a stored value and for what a browser posts when it is left alone."""
    if isinstance(field, forms.BooleanField):
        return ["on"] if value else []
    prepared = field.prepare_value(value)
    values = prepared if isinstance(prepared, list | tuple) else [prepared]
    return sorted({normalize_newlines(str(each)).strip() for each in values if each is not None} - {""})


def seen_in(data: Mapping[str, Any], html_name: str) -> Texts | None:
    if html_name + SEEN not in data:
        return None
    try:
        return signing.Signer(salt=_SIGNER_SALT).unsign_object(data[html_name + SEEN])
    except signing.BadSignature as error:
        raise BadRequest("The form is damaged") from error


class EditedField(forms.BoundField):
    def __str__(self) -> SafeString:
        return format_html("{}{}", super().__str__(), self.seen_input())

    def seen_input(self) -> str:
        """For a template that lays out the field's boxes itself."""
        widget = self.field.widget
        if self.field.disabled or widget.is_hidden or isinstance(widget, forms.PasswordInput | forms.FileInput):
            return ""
        signed = signing.Signer(salt=_SIGNER_SALT).sign_object(self.stored)
        # console.js could not otherwise tell that a refused form holds edits.
        return forms.HiddenInput().render(self.html_name + SEEN, signed, {"data-unsaved": self.form.is_bound})

    @property
    def stored(self) -> Texts:
        return texts_of(self.field, self.initial)

    @property
    def is_multiple(self) -> bool:
        return isinstance(self.field, forms.MultipleChoiceField | forms.ModelMultipleChoiceField)

    def in_words(self, texts: Texts) -> str:
        if isinstance(self.field, forms.BooleanField):
            return _("On") if texts else _("Off")
        labels = {str(value): str(label) for value, label in getattr(self.field, "choices", ())}
        words = [labels.get(text, text) for text in sorted(texts, key=lambda text: (len(text), text))]
        return Truncator(", ".join(words) or labels.get("", "–")).chars(_LONGEST_QUOTE)


class EditForm(forms.BaseForm):
    """Its `initial` values are the stored ones. Read them, check the form and save it in one `exclusive()`."""

    bound_field_class = EditedField
    is_stale = False
    # The fields that a script may leave out without emptying them. Each field that a released form gains goes here.
    kept: Collection[str] = ()

    def full_clean(self) -> None:
        notes = self._merge() if self.is_bound else {}
        super().full_clean()
        self.is_stale = bool(notes)
        for name, note in notes.items():
            self.add_error(name, note)
        if self.is_stale and not self.prefix:  # the rows of a formset leave this to the formset
            self.add_error(None, stale_notice())

    def _merge(self) -> dict[str, str]:
        """Brings what was changed meanwhile into the posted data. Returns what to say under each such field."""
        data: Any = self.data
        self.data = data = data.copy()
        notes = {}
        field: Any
        for field in self:
            seen = seen_in(data, field.html_name)
            if seen is None:
                if field.name in self.kept:
                    data.setdefault(field.html_name, "".join(field.stored))
                continue
            stored, typed = field.stored, texts_of(field.field, field.data)
            if stored in (seen, typed):
                continue
            values = {"old": field.in_words(seen), "new": field.in_words(stored)}
            if field.is_multiple:
                added, removed = set(stored) - set(seen), set(seen) - set(stored)
                data.setlist(field.html_name, sorted(set(typed) - removed | added))
                values = {"added": field.in_words(list(added)), "removed": field.in_words(list(removed))}
                parts = {_("Added meanwhile: %(added)s."): added, _("Removed meanwhile: %(removed)s."): removed}
                note = " ".join(part for part, rows in parts.items() if rows)
            elif typed == seen:
                data[field.html_name] = "".join(stored)
                note = _("Changed meanwhile from “%(old)s” to “%(new)s”.")
            else:
                note = _("Changed meanwhile from “%(old)s” to “%(new)s”. Saving again replaces that with yours.")
            notes[field.name] = note % values
        return notes


def stale_notice() -> str:
    return _(
        "Nothing was saved, because this was changed after you opened it. The form now holds those changes and yours. "
        "Check the marked fields, and save again."
    )
