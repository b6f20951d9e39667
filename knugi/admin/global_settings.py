"""The global settings: one row, and the agency of the reports, for superusers."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.shortcuts import redirect
from django.utils.decorators import method_decorator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from knugi.admin.base import StrictAdmin, SuperusersOnly, exclusive_post, render_page
from knugi.admin.edit_forms import EditForm
from knugi.admin.schedule_forms import SettingsForm
from knugi.models import AppSettings
from knugi.models.fields import as_validation_error
from knugi.models.reports import Agency
from knugi.monthly_report.agency import LARGEST_LOGO, LONGEST_NAME, image_type, set_agency


class AgencyForm(EditForm, forms.Form):
    agency_name = forms.CharField(label=gettext_lazy("Agency’s name"), required=False, max_length=LONGEST_NAME)
    logo = forms.FileField(
        label=gettext_lazy("Logo"),
        help_text=gettext_lazy("A PNG, JPEG, GIF or WebP image of up to 500 kB."),
        required=False,
        widget=forms.FileInput(attrs={"accept": "image/png,image/jpeg,image/gif,image/webp"}),
    )

    def clean_logo(self) -> bytes | None:
        if not (upload := self.cleaned_data["logo"]):
            return b"" if "remove_logo" in self.data else None
        with as_validation_error():
            image_type(data := upload.read(LARGEST_LOGO + 1))
        return data

    def apply(self) -> None:
        set_agency(name=self.cleaned_data["agency_name"], logo=self.cleaned_data["logo"])


@admin.register(AppSettings)
class SettingsAdmin(SuperusersOnly, StrictAdmin):
    def has_add_permission(self, request: Any) -> bool:
        return False

    def has_delete_permission(self, request: Any, obj: Any = None) -> bool:
        return False

    def get_object(self, request: Any, object_id: str, from_field: Any = None) -> AppSettings | None:
        return AppSettings.load() if object_id == "1" else None

    def changelist_view(self, request: Any, extra_context: Any = None) -> Any:
        return self.change_view(request, "1")

    @method_decorator(exclusive_post)
    def change_view(self, request: Any, object_id: str, form_url: str = "", extra_context: Any = None) -> Any:
        if not self.has_change_permission(request):
            raise PermissionDenied
        agency, is_agency = Agency.load(), "agency_name" in request.POST
        posted = request.POST if request.method == "POST" and not is_agency else None
        form = SettingsForm(posted, instance=AppSettings.load())
        data, files = (request.POST, request.FILES) if is_agency else (None, None)
        agency_form = AgencyForm(data, files, initial={"agency_name": agency.name})
        sent: SettingsForm | AgencyForm = agency_form if is_agency else form
        if sent.is_valid():
            sent.apply()
            messages.success(request, _("The settings were saved."))
            return redirect(request.path)
        context = {"form": form, "agency_form": agency_form, "agency": agency}
        return render_page(request, "knugi/schedule/settings.html", _("Global settings"), **context)
