"""Adding and editing an alert channel."""

from typing import Any

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from knugi.admin.edit_forms import EditForm
from knugi.alerts.channels import add_channel, rename_channel, set_digest
from knugi.models import Product
from knugi.models.alerts import Channel
from knugi.models.fields import as_validation_error


def _name_field() -> forms.Field:
    return forms.CharField(label=_("Name"), help_text=_("Such as “SEO team”. Optional."), max_length=60, required=False)


def _digest_field(*first: tuple[str, Any]) -> forms.Field:
    """Its value is None when nothing is chosen."""
    return forms.TypedChoiceField(
        label=_("Weekly digest"),
        help_text=_("One message on Monday with the week’s changes, if there were any."),
        choices=[*first, ("on", _("On")), ("off", _("Off"))],
        coerce=lambda choice: choice == "on",
        empty_value=None,
        required=False,
    )


class ChannelForm(forms.Form):
    name = _name_field()
    kind = forms.ChoiceField(label=_("Send by"), choices=Channel.Kind.choices)
    target = forms.CharField(
        label=_("Destination"),
        help_text=_(
            "E-mail addresses with commas between them, a Chatwork room’s address, or the webhook’s URL, "
            "which is never shown again."
        ),
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    token = forms.CharField(
        label=_("API token"),
        help_text=_("For Chatwork only. It is never shown again."),
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        required=False,
    )
    language = forms.ChoiceField(label=_("Language"), choices=settings.LANGUAGES, initial=get_language)
    digest = _digest_field(("", _("On, except for a JSON webhook")))
    for_client = forms.BooleanField(
        help_text=_("It also covers products that get this client later, once a superuser has named or confirmed it."),
        required=False,
    )
    everywhere = forms.BooleanField(
        label=_("For all products"),
        help_text=_("It then also hears of failed tasks that belong to no product."),
        required=False,
    )

    def __init__(self, user: Any, product: Product, data: Any = None) -> None:
        super().__init__(data)
        self.product = product
        self.fields["for_client"].label = _("For all products of %(client)s") % {"client": product.client}
        if not (user.is_superuser and product.alerted_client):
            del self.fields["for_client"]
        if not user.is_superuser:
            del self.fields["everywhere"]

    def save(self) -> Channel | None:
        """None when it has errors to show instead."""
        if self.is_valid():
            values = dict(self.cleaned_data)
            product = None if values.pop("everywhere", False) else self.product
            client = self.product.alerted_client if values.pop("for_client", False) and product else ""
            try:
                with as_validation_error("kind"):
                    return add_channel(product, client=client, **values)
            except ValidationError as error:
                self.add_error(None, error)
        return None


class EditChannelForm(EditForm, forms.Form):
    name = _name_field()
    digest = _digest_field()

    def __init__(self, channel: Channel, data: Any = None) -> None:
        stored = {"name": channel.name, "digest": "on" if channel.digest else "off"}
        super().__init__(data, initial=stored, auto_id="edit_%s")
        self.channel = channel

    def save(self) -> None:
        name, digest = self.cleaned_data["name"], self.cleaned_data["digest"]
        if name != self.channel.name:
            rename_channel(self.channel, name)
        if digest not in (None, self.channel.digest):
            set_digest(self.channel, digest)
