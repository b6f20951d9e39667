"""Rows that are edited inside another form, in a tab that may have been opened before someone else's change."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext as _

from knugi.admin.edit_forms import SEEN, EditForm, seen_in, stale_notice, texts_of


class EditFormSet(forms.BaseInlineFormSet):
    """For rows whose form is an `EditForm`.

    A row that was deleted meanwhile stays deleted. If the user has edited it, it is offered as a new row.
    """

    def __init__(self, data: Any = None, *args: Any, **kwargs: Any) -> None:
        super().__init__(data, *args, **kwargs)
        self._offered: list[int] = []
        if self.is_bound and self.management_form.is_valid():
            self._leave_out_deleted_rows()
            del self.management_form  # it is cached, with the old counts

    def _leave_out_deleted_rows(self) -> None:
        stored = {str(row.pk) for row in self.get_queryset()}
        rows = [self._posted_row(index) for index in range(self.total_form_count())]
        old, new = rows[: self.initial_form_count()], rows[self.initial_form_count() :]
        kept = [row for row in old if row.get("id") in stored]
        offered = [self._as_new(row) for row in old if row.get("id") not in stored and self._is_edited(row)]
        self._offered = list(range(len(kept), len(kept) + len(offered)))
        rows = kept + offered + new
        self.data = data = QueryDict(mutable=True)
        data[f"{self.prefix}-INITIAL_FORMS"], data[f"{self.prefix}-TOTAL_FORMS"] = str(len(kept)), str(len(rows))
        for index, row in enumerate(rows):
            data.update({f"{self.add_prefix(index)}-{name}": value for name, value in row.items()})

    def _posted_row(self, index: int) -> dict[str, str]:
        names = [name + end for name in (*self.form.base_fields, "id", "DELETE") for end in ("", SEEN)]
        keys = {name: f"{self.add_prefix(index)}-{name}" for name in names}
        return {name: self.data[key] for name, key in keys.items() if key in self.data}

    def _is_edited(self, row: dict[str, str]) -> bool:
        fields = [(name, field) for name, field in self.form.base_fields.items() if name != self.fk.name]
        return "DELETE" not in row and any(
            texts_of(field, row.get(name)) != seen_in(row, name) for name, field in fields
        )

    def _as_new(self, row: dict[str, str]) -> dict[str, str]:
        return {name: value for name, value in row.items() if name in self.form.base_fields}

    def clean(self) -> None:
        """Django would overlook the errors of a row that is ticked for deletion."""
        super().clean()
        for index in self._offered:
            self.forms[index].add_error(None, _("This was deleted meanwhile. Save again to add it back, or empty it."))
        if self._offered or any(isinstance(form, EditForm) and form.is_stale for form in self.forms):
            raise ValidationError(stale_notice())
