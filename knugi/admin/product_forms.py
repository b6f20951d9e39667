"""The forms that add and edit a product."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from knugi.admin.edit_forms import EditForm
from knugi.admin.edit_formsets import EditFormSet
from knugi.admin.fields import Switch, TickedRows, WebAddress
from knugi.admin.schedule_forms import SPOT_CHECKS_HELP, days_field
from knugi.admin.secret_form import SecretForm
from knugi.models import WatchedField
from knugi.models.fields import as_validation_error, say
from knugi.net.urls import normalise, origin_of
from knugi.rendering.installation import what_to_install


class AddProductForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100)
    address = forms.CharField(
        label=_("Site address"),
        required=False,
        widget=forms.TextInput(attrs={"placeholder": "https://www.example.com/", "inputmode": "url"}),
        help_text=_(
            "The site, or one of its sitemaps. Knugi finds its URLs and starts a first crawl. Leave this empty to add "
            "the URLs yourself."
        ),
    )
    days = days_field()
    spot_checks = forms.BooleanField(
        label=_("Spot checks"), required=False, initial=True, widget=Switch, help_text=SPOT_CHECKS_HELP
    )

    def __init__(self, data: Any, *, with_days: bool) -> None:
        super().__init__(data)
        if not with_days:
            del self.fields["days"], self.fields["spot_checks"]


class ProductForm(SecretForm):
    class Meta:
        field_classes = {"members": TickedRows, "address": WebAddress}
        widgets = SecretForm.Meta.widgets | {"members": forms.CheckboxSelectMultiple}
        help_texts = SecretForm.Meta.help_texts | {
            "members": _("Members see this product, and their groups say what they may do. Superusers see all."),
            "render": _("Runs the pages’ scripts in a browser, as Google does. That is far slower than reading them."),
            "device": _("Google indexes the version that a smartphone gets."),
            "user_agent": _("Leave this empty for Knugi’s own."),
            "ignore_robots": _("For a staging site that blocks everyone. What robots.txt blocks is still reported."),
            "secret_kind": _("For a staging site or a firewall. It is sent to the site address and nowhere else."),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["render"].required = self.fields["device"].required = False
        if advice := what_to_install():
            self.fields["render"].help_text = say(advice)

    # Set on saving, when the source has followed a new site address.
    changes_source = False

    @property
    def changes_access(self) -> bool:
        return bool({"ignore_robots", "secret_kind", "secret_name", "secret_value"} & set(self.changed_data))

    def clean_render(self) -> str:
        return self.cleaned_data["render"] or self.instance.render

    def clean_device(self) -> str:
        return self.cleaned_data["device"] or self.instance.device

    def clean_address(self) -> str:
        with as_validation_error():
            return self.cleaned_data["address"] and normalise(self.cleaned_data["address"])

    def why_secret_is_needed_again(self) -> Any:
        address = self.cleaned_data.get("address")
        has_moved = address and origin_of(address) != origin_of(self.instance.address)
        return _("The address is now another site’s. Enter the secret again.") if has_moved else None


class WatchedFieldForm(EditForm, forms.ModelForm):
    pass


class WatchedFieldSet(EditFormSet):
    def clean(self) -> None:
        """Django compares the posted rows with each other only. They are saved in turn, among the stored ones."""
        super().clean()
        holders = dict(self.get_queryset().values_list("name", "pk"))
        for form in self.forms:
            holders = {name: pk for name, pk in holders.items() if pk != form.instance.pk}
            if form.cleaned_data.get("name") in holders and not form.cleaned_data.get("DELETE"):
                form.add_error("name", form.instance.unique_error_message(WatchedField, ["name"]))
