"""The form for a product's staging hosts and their secret."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from knugi.admin.edit_forms import EditForm
from knugi.admin.secret_form import SecretForm
from knugi.models.comparisons import Staging
from knugi.models.fields import as_validation_error
from knugi.net.patterns import parse_origin_pattern


class StagingForm(EditForm, SecretForm):
    hosts = forms.CharField(
        label=_("Staging hosts"),
        required=False,
        max_length=10_000,
        widget=forms.Textarea(attrs={"rows": 4, "placeholder": "staging.example.com\n*.preview.example.com"}),
        help_text=_(
            "One on each line. The deploy token may have these compared, and no others. "
            "A * stands for one label: use it only in a domain that is yours alone."
        ),
    )

    class Meta:
        model = Staging
        fields = ["hosts", "ignore_robots", "secret_kind", "secret_name", "secret_value"]
        widgets = SecretForm.Meta.widgets
        help_texts = SecretForm.Meta.help_texts | {
            "ignore_robots": _("On these hosts only. A pipeline needs this if staging’s robots.txt bars everyone."),
            "secret_kind": _("It is sent to these hosts and nowhere else. Production’s is never sent to staging."),
        }

    def __init__(self, *args: Any, is_superuser: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["hosts"] = "\n".join(self.instance.hosts)
        self.fields["ignore_robots"].disabled = not is_superuser

    def clean_hosts(self) -> list[str]:
        with as_validation_error():
            hosts = list(map(parse_origin_pattern, self.cleaned_data["hosts"].split()))
        is_bound_to_ignore = self.instance.ignore_robots and self.fields["ignore_robots"].disabled
        if is_bound_to_ignore and set(hosts) - set(self.instance.hosts):
            raise forms.ValidationError(_("Only a superuser may add a host while robots.txt is ignored."))
        return hosts

    def why_secret_is_needed_again(self) -> Any:
        is_wider = set(self.cleaned_data.get("hosts", ())) - set(self.instance.hosts)
        return _("A host was added. Enter the secret again.") if is_wider else None
