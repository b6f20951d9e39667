"""The global settings: one row, for superusers."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.shortcuts import redirect
from django.utils.decorators import method_decorator
from django.utils.translation import gettext as _

from knugi.admin.base import StrictAdmin, SuperusersOnly, exclusive_post, render_page
from knugi.admin.schedule_forms import SettingsForm
from knugi.models import AppSettings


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
        form = SettingsForm(request.POST if request.method == "POST" else None, AppSettings.load())
        if form.is_valid():
            form.apply()
            messages.success(request, _("The settings were saved."))
            return redirect(request.path)
        return render_page(request, "knugi/schedule/settings.html", _("Global settings"), form=form)
