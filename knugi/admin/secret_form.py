"""What the forms with an access secret share."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from knugi.admin.fields import KeptPassword


class SecretForm(forms.ModelForm):
    """The stored secret is never sent to the browser."""

    class Meta:
        widgets: dict[str, Any] = {"secret_value": KeptPassword(attrs={"autocomplete": "new-password"})}
        help_texts = {"secret_value": _("It is never shown. Leave this empty to keep the one that is stored.")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        self.initial["secret_value"] = ""
        self.fields["secret_value"].strip = False  # type: ignore[attr-defined]

    def clean(self) -> None:
        super().clean()
        typed, stored = self.cleaned_data, self.instance
        if not typed.get("secret_kind"):
            if typed.get("secret_value") or typed.get("secret_name") not in (None, "", stored.secret_name):
                self.add_error("secret_kind", _("Choose how the secret is sent, or empty the two fields below."))
            typed["secret_name"] = typed["secret_value"] = ""
        elif typed.get("secret_value") == "" and stored.secret_value:
            typed["secret_value"] = stored.secret_value
            if reason := self.why_secret_is_needed_again():
                self.add_error("secret_value", reason)

    def why_secret_is_needed_again(self) -> Any:
        """Whoever may edit the form must not be able to have the stored secret sent to a server of their own."""
        raise NotImplementedError
