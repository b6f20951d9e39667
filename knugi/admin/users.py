"""Users and groups. Whoever may edit them can become a superuser, so only superusers may, whatever is granted."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth import admin as stock
from django.contrib.auth.forms import (
    AdminPasswordChangeForm,
    AdminUserCreationForm,
    ReadOnlyPasswordHashWidget,
    UserChangeForm,
)
from django.contrib.auth.hashers import is_password_usable
from django.contrib.auth.models import Group, User
from django.shortcuts import redirect
from django.utils.html import format_html_join
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from knugi.admin.base import StrictAdmin, SuperusersOnly
from knugi.admin.cells import badge
from knugi.admin.fields import TickedRows
from knugi.admin.filters import yes_or_no
from knugi.admin.handover import to_handover
from knugi.models import Product
from knugi.models.fields import say
from knugi.teams.groups import BUILT_IN, EDITOR, VIEWER, grantable, permission_label
from knugi.teams.handover import leftovers

admin.site.unregister([User, Group])

_PURPOSES = {
    VIEWER: _("Reads and exports."),
    EDITOR: _(
        "Reads, exports and crawls, accepts findings, edits products, and adds or deletes pages, jobs and alerts."
    ),
}
# In place of Django's own words.
_PLAINER: dict[str, tuple[Any, Any]] = {
    "username": (None, _("Letters, digits and @ . + - _ only.")),
    "is_active": (_("Active"), _("Untick this to shut the user out and keep the account.")),
    "is_superuser": (_("Superuser"), _("Sees every product and may do everything.")),
}


class Membership(forms.ModelForm):
    groups = TickedRows(
        Group.objects.order_by("name"),
        label=_("Groups"),
        required=False,
        help_text=_("A Viewer reads and exports. An Editor also crawls, edits, and adds or deletes pages."),
    )
    products = TickedRows(
        Product.objects.kept().order_by("name"),
        label=_("Member of"),
        required=False,
        help_text=_("The user sees only these products. A superuser sees all."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        for name in _PLAINER.keys() & self.fields.keys():
            field, (label, text) = self.fields[name], _PLAINER[name]
            field.label, field.help_text = label or field.label, text
        if self.instance.pk:
            self.initial["products"] = self.instance.products.all()
            # Saving makes a user staff, so one who was shut out that way must stay shut out.
            self.initial["is_active"] = self.instance.is_active and self.instance.is_staff


class AddForm(Membership, AdminUserCreationForm):
    pass


class PasswordButton(ReadOnlyPasswordHashWidget):
    """Django's, without the parts of the hash."""

    def get_context(self, name: str, value: Any, attrs: Any) -> Any:
        context = super().get_context(name, value, attrs)
        return context | {"summary": []} if value and is_password_usable(value) else context


class ChangeForm(Membership, UserChangeForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password"].widget = PasswordButton()


class PasswordForm(AdminPasswordChangeForm):
    # Django builds this text in a way that no translation reaches.
    usable_password_help_text = ""


class PermissionsField(TickedRows):
    def label_from_instance(self, obj: Any) -> str:
        return capfirst(say(permission_label(obj)))


class GroupForm(forms.ModelForm):
    permissions = PermissionsField(grantable().select_related("content_type"), label=_("Permissions"), required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""


@admin.register(User)
class UserAdmin(SuperusersOnly, StrictAdmin, stock.UserAdmin):
    form, add_form = ChangeForm, AddForm
    add_form_template = None
    change_password_form = PasswordForm
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2", "groups", "products"]})]
    fieldsets = [
        (None, {"fields": ["username", "password", "email"]}),
        (_("Access"), {"fields": ["groups", "products", "is_active", "is_superuser"]}),
    ]
    list_display = ["username", "email", "role", "standing"]
    list_filter = ["groups", ("is_active", yes_or_no(_("state"), _("Active"), _("Deactivated")))]
    search_help_text = _("Name or e-mail address")
    filter_horizontal = ()
    show_facets = admin.ShowFacets.NEVER
    actions = None

    def get_queryset(self, request: Any) -> Any:
        return super().get_queryset(request).prefetch_related("groups")

    @admin.display(description=_("Groups"))
    def role(self, user: User) -> Any:
        return _("Superuser") if user.is_superuser else ", ".join(group.name for group in user.groups.all())

    @admin.display(description=_("state"))
    def standing(self, user: User) -> str:
        return badge(_("Active"), "good") if user.is_active and user.is_staff else badge(_("Deactivated"))

    def get_readonly_fields(self, request: Any, obj: Any = None) -> list[str]:
        """Nobody can lock themselves out, so one superuser always remains."""
        return ["is_active", "is_superuser"] if obj == request.user else []

    def has_delete_permission(self, request: Any, obj: Any = None) -> bool:
        return super().has_delete_permission(request, obj) and obj != request.user

    def save_model(self, request: Any, obj: Any, form: Any, change: bool) -> None:
        obj.is_staff = True  # the console is all there is to log in to
        super().save_model(request, obj, form, change)
        obj.products.set(form.cleaned_data["products"])

    def response_post_save_change(self, request: Any, obj: Any) -> Any:
        return to_handover(request) or super().response_post_save_change(request, obj)

    def response_delete(self, request: Any, obj_display: str, obj_id: int) -> Any:
        to_list = super().response_delete(request, obj_display, obj_id)
        return to_handover(request) or to_list

    def user_change_password(self, request: Any, id: str, form_url: str = "") -> Any:
        if request.POST.get("usable_password") == "false" and self.get_object(request, id) == request.user:
            messages.error(request, _("You cannot disable your own password, since you could not log in again."))
            return redirect(request.path)
        return super().user_change_password(request, id, form_url)

    def changelist_view(self, request: Any, extra_context: Any = None) -> Any:
        return super().changelist_view(request, {"title": _("Users"), "leftovers": leftovers})


@admin.register(Group)
class GroupAdmin(SuperusersOnly, StrictAdmin, stock.GroupAdmin):
    """The ready-made groups are read-only, since every migration sets their permissions afresh."""

    form = GroupForm
    filter_horizontal = ()
    list_display = ["name", "purpose"]
    search_fields = ()
    actions = None

    @admin.display(description=_("What it may do"))
    def purpose(self, group: Group) -> Any:
        return _PURPOSES.get(group.name, _("What is ticked on its page."))

    def render_change_form(self, request: Any, context: Any, *args: Any, **kwargs: Any) -> Any:
        if (group := context["original"]) and not self.has_change_permission(request, group):
            context |= {"title": group.name, "subtitle": _("This group is built in. For another mix, add your own.")}
        return super().render_change_form(request, context, *args, **kwargs)

    def get_fields(self, request: Any, obj: Any = None) -> Any:
        return ["name", "permissions" if self.has_change_permission(request, obj) else "granted"]

    @admin.display(description=_("Permissions"))
    def granted(self, group: Group) -> str:
        labels = map(permission_label, group.permissions.select_related("content_type"))
        return format_html_join("", "<div>{}</div>", ((capfirst(say(label)),) for label in labels))

    def has_change_permission(self, request: Any, obj: Any = None) -> bool:
        return super().has_change_permission(request, obj) and not (obj and obj.name in BUILT_IN)

    def has_delete_permission(self, request: Any, obj: Any = None) -> bool:
        return self.has_change_permission(request, obj)

    def changelist_view(self, request: Any, extra_context: Any = None) -> Any:
        return super().changelist_view(request, {"title": _("Groups")})
