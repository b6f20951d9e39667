"""The forms that add and edit a product."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from knugi.admin.edit_forms import EditForm
from knugi.admin.edit_formsets import EditFormSet
from knugi.admin.fields import Switch, TickedRows, WebAddress
from knugi.admin.schedule_forms import BROWSER_CHECK_HELP, GOOGLEBOT_HELP, SPOT_CHECKS_HELP, days_field
from knugi.admin.secret_form import SecretForm
from knugi.forecast.proposing import propose_days
from knugi.models import Product, Schedule, WatchedField
from knugi.models.fields import as_validation_error, say
from knugi.models.products import one_line
from knugi.net.urls import normalise, origin_of
from knugi.onboarding import add_site
from knugi.rendering.installation import what_to_install
from knugi.timing.days import format_days

_CLIENT_HELP = _("Whose site it is. Screens can be narrowed to a client. It gives nobody access.")


class ClientInput(forms.TextInput):
    """Suggests the `known` clients, so that one is not spelled in two ways."""

    known: Sequence[str] = ()

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        box = super().render(name, value, (attrs or {}) | {"list": "clients", "autocomplete": "off"}, renderer)
        options = format_html_join("", '<option value="{}">', ([client] for client in self.known))
        return format_html('{}<datalist id="clients">{}</datalist>', box, options)


class SiteOptionsForm(forms.Form):
    """What is asked of a new site, whether it comes alone or in a list. Schedules are for superusers."""

    client = forms.CharField(
        label=_("Client"),
        max_length=100,
        required=False,
        validators=[one_line],
        widget=ClientInput,
        help_text=_CLIENT_HELP,
    )
    discover = forms.BooleanField(
        label=_("Discover"),
        required=False,
        initial=True,
        widget=Switch,
        help_text=_("Also watch the pages that the site links to and its sitemap leaves out, such as categories."),
    )
    spot_checks = forms.BooleanField(
        label=_("Spot checks"),
        required=False,
        initial=True,
        widget=Switch,
        help_text=format_lazy("{} {}", SPOT_CHECKS_HELP, BROWSER_CHECK_HELP),
    )
    ask_as_googlebot = forms.BooleanField(
        label=_("Ask as Googlebot"), required=False, widget=Switch, help_text=GOOGLEBOT_HELP
    )

    def __init__(self, user: Any, *args: Any) -> None:
        super().__init__(*args)
        self.user = user
        self.fields["client"].widget.known = Product.objects.visible_to(user).clients()
        if not user.is_superuser:
            del self.fields["spot_checks"], self.fields["ask_as_googlebot"]

    def options(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in SiteOptionsForm.declared_fields if name in self.fields}


class AddProductForm(SiteOptionsForm):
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
    # The days that were ticked when the form was opened.
    proposed = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, user: Any, data: Any) -> None:
        super().__init__(user, data)
        if not user.is_superuser:
            del self.fields["days"], self.fields["proposed"]
        elif data is None:
            (days,) = propose_days([Schedule(product=Product())], timezone.now())
            self.initial = {"days": days, "proposed": format_days(days)}

    def save(self) -> Product:
        """Raises ValidationError."""
        typed = self.cleaned_data
        days = typed.get("days", [])
        is_as_proposed = format_days(days) == typed.get("proposed")
        return add_site(
            typed["name"], typed["address"], days, self.user, days_are_proposed=is_as_proposed, **self.options()
        )[0]


class ProductForm(SecretForm):
    kept = ("client",)

    confirm_client = forms.BooleanField(
        label=_("Confirm the client"),
        required=False,
        widget=Switch,
        help_text=_(
            "A member has changed the client. No client’s alert channel hears of this product until you confirm."
        ),
    )

    class Meta:
        field_classes = {"members": TickedRows, "address": WebAddress}
        widgets = SecretForm.Meta.widgets | {"members": forms.CheckboxSelectMultiple, "client": ClientInput}
        help_texts = SecretForm.Meta.help_texts | {
            "client": _CLIENT_HELP,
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
