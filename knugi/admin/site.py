"""The admin site: it finds the screens in this package."""

import pkgutil
from functools import wraps
from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.http import HttpRequest
from django.shortcuts import redirect
from django.urls import path
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop
from django.views.i18n import set_language

from knugi.admin.dashboard import dashboard
from knugi.admin.navigation import screen_behind, screen_of, sidebar
from knugi.admin.screens import SCREENS
from knugi.admin.searching import check_address
from knugi.admin.submissions import act_once
from knugi.console_links import admin_url
from knugi.history import acting_as
from knugi.models import SystemStatus
from knugi.models.fields import say

# Django's own words, listed so that our catalogue, which comes first, can word their Japanese like the rest.
REWORDED = (
    gettext_noop("Add %s"),
    gettext_noop("Change %s"),
    gettext_noop("Change history: %s"),
    gettext_noop("All"),
    gettext_noop("No password set."),
    gettext_noop("This field is required."),
)


class ConsoleSite(admin.AdminSite):
    site_title = site_header = "Knugi"
    index_title = _("Dashboard")
    empty_value_display = "–"

    def get_urls(self) -> list[Any]:
        for module in pkgutil.iter_modules(import_module(__package__).__path__):
            import_module(f"{__package__}.{module.name}")
        screens = [path(route, self.admin_view(view), name=name) for route, name, view in SCREENS]
        # "View on site" would look up any row of any table, for any staff user.
        stock = [each for each in super().get_urls() if getattr(each, "name", "") != "view_on_site"]
        return [path("language/", set_language, name="language"), *screens, *stock]

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        @wraps(view)
        def checked(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            check_address(request)
            with acting_as(request.user):
                response = act_once(request, lambda: view(request, *args, **kwargs))
            # A button's address was opened as a page, as from the browser's history.
            return (
                redirect(screen_behind(request))
                if response.status_code == 405 and request.method == "GET"
                else response
            )

        guarded = super().admin_view(checked, cacheable)

        @wraps(guarded)
        def served(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            if request.method == "POST" and not request.user.is_authenticated and request.path != admin_url("logout"):
                messages.warning(request, _("Your session had ended, so nothing was done. Log in and try again."))
                return redirect(admin_url("login", next=screen_of(request)))
            return guarded(request, *args, **kwargs)

        return served

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        context = super().each_context(request) | {"languages": settings.LANGUAGES, "this_screen": screen_of(request)}
        if context["has_permission"]:
            context["sidebar"] = sidebar(request)
            if settings.KNUGI_BROKER_URL:  # without one, nothing would ever clear an old note
                context["broker_trouble"] = say(SystemStatus.load().broker_trouble)
        return context

    def logout(self, request: HttpRequest, extra_context: Any = None) -> Any:
        """Django takes the page's context while the user is still logged in."""
        return super().logout(request, {"sidebar": None, "broker_trouble": ""})

    def index(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return dashboard(request)

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> Any:
        return redirect("admin:index")
