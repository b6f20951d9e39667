"""Listing, adding, editing and deleting products."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.humanize.templatetags.humanize import intcomma
from django.core.exceptions import PermissionDenied, ValidationError
from django.shortcuts import redirect
from django.utils.decorators import method_decorator
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters

from knugi.admin import cells
from knugi.admin.base import ClientFilter, ListAdmin, render_page
from knugi.admin.handover import to_handover
from knugi.admin.jobs import name_followers
from knugi.admin.product_forms import AddProductForm, ProductForm, WatchedFieldForm, WatchedFieldSet
from knugi.console_links import admin_url
from knugi.models import Finding, Page, Product, WatchedField
from knugi.models.fields import say
from knugi.models.jobs import Job
from knugi.products import change_product, changing_watched_fields, delete_product
from knugi.rendering.installation import what_to_install
from knugi.site_access import try_again


class WatchedFields(admin.TabularInline):
    model = WatchedField
    form = WatchedFieldForm
    formset = WatchedFieldSet
    template = "knugi/products/watched_fields.html"
    extra = 1

    def get_formset(self, request: Any, obj: Any = None, **kwargs: Any) -> Any:
        return super().get_formset(request, obj, can_delete_extra=False, **kwargs)


@admin.register(Product)
class ProductAdmin(ListAdmin):
    form = ProductForm
    inlines = [WatchedFields]
    list_display = ["id", "named", "client", "site", "page_count", "open_errors", "run_days", "last_run"]
    list_display_links = None
    list_select_related = ["schedule"]
    list_filter = [ClientFilter]
    search_fields = ["name", "address"]
    search_help_text = _("Name or address")
    actions = None

    def get_queryset(self, request: Any) -> Any:
        pages, errors = Page.objects.current(), Finding.objects.open_errors()
        counted: dict[str, Any] = {"pages_n": pages, "unchecked_n": pages.filter(checked_at=None), "errors_n": errors}
        return (
            super().get_queryset(request).annotate(**{name: rows.count_per_product() for name, rows in counted.items()})
        )

    def get_list_display(self, request: Any) -> Any:
        has_clients = Product.objects.visible_to(request.user).exclude(client="").exists()
        return [each for each in super().get_list_display(request) if each != "client" or has_clients]

    @admin.display(description=_("name"), ordering="name")
    def named(self, product: Product) -> str:
        return cells.link(admin_url("product", product.pk), product.name)

    @admin.display(description=_("site address"))
    def site(self, product: Product) -> str:
        return cells.url_link(product.address)

    @admin.display(description=_("pages"), ordering="pages_n")
    def page_count(self, product: Any) -> str:
        return intcomma(product.pages_n)

    @admin.display(description=_("open errors"), ordering="errors_n")
    def open_errors(self, product: Any) -> str:
        checked = product.pages_n - product.unchecked_n
        errors = "0" if checked else cells.NOTHING
        if product.errors_n:
            badge = cells.badge(intcomma(product.errors_n), "bad")
            errors = cells.link(admin_url("inbox", product_id=product.pk), badge)
        if not product.unchecked_n:
            return errors
        counts = {"checked": intcomma(checked), "pages": intcomma(product.pages_n)}
        return cells.captioned(errors, _("%(checked)s of %(pages)s pages checked") % counts)

    @admin.display(description=_("run days of the month"))
    def run_days(self, product: Product) -> str:
        return cells.run_days(product.schedule)

    @admin.display(description=_("last triggered date"))
    def last_run(self, product: Product) -> str:
        return str(product.schedule.last_triggered_date or cells.NOTHING)

    def add_view(self, request: Any, form_url: str = "", extra_context: Any = None) -> Any:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = AddProductForm(request.user, request.POST if request.method == "POST" else None)
        if form.is_valid():
            try:
                product = form.save()
            except ValidationError as error:
                form.add_error(None, error)
            else:
                messages.success(request, _("%(product)s was added.") % {"product": product})
                return redirect("admin:product", product.pk)
        return render_page(request, "knugi/products/add.html", _("Add a product"), form=form)

    def get_fieldsets(self, request: Any, obj: Any = None) -> Any:
        members = ["members"] if request.user.is_superuser else []
        # Django asks again when `obj` holds what was typed.
        is_unconfirmed = obj and Product.objects.unconfirmed().filter(pk=obj.pk).exists()
        confirm = ["confirm_client"] if members and is_unconfirmed else []
        return [
            (None, {"fields": ["name", "address", "client", *confirm, *members]}),
            (_("Requests"), {"fields": ["user_agent", "ignore_robots", "secret_kind", "secret_name", "secret_value"]}),
            (_("How pages are seen"), {"fields": ["render", "device"]}),
        ]

    def get_form(self, request: Any, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change=change, **kwargs)
        form.base_fields["client"].widget.known = Product.objects.visible_to(request.user).clients()
        return form

    def get_readonly_fields(self, request: Any, obj: Any = None) -> list[str]:
        return [] if request.user.is_superuser else ["ignore_robots"]

    @method_decorator(sensitive_post_parameters("secret_value"))
    def change_view(self, request: Any, object_id: str, form_url: str = "", extra_context: Any = None) -> Any:
        if not self.has_change_permission(request):  # Django's read-only form would print the secret
            raise PermissionDenied
        return super().change_view(request, object_id, form_url, {"title": _("Edit the product")})

    def render_change_form(self, request: Any, context: Any, *args: Any, **kwargs: Any) -> Any:
        # The form's own instance holds what was typed, even if that was refused.
        context["product"] = Product.objects.get(pk=context["original"].pk)
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: Any, obj: Product, form: Any, change: bool) -> None:
        confirms = request.user.is_superuser and {"client", "confirm_client"} & set(form.changed_data)
        if note := change_product(obj, **{"client": obj.client} if confirms else {}):
            form.changes_source = True
            messages.info(request, say(note))
        if "client" in form.changed_data and obj.client != obj.confirmed_client:
            messages.info(
                request, _("No client’s alert channel hears of this product until a superuser confirms its client.")
            )
        if obj.render != Product.Render.OFF and (advice := what_to_install()):
            messages.warning(request, say(advice))

    def save_formset(self, request: Any, form: Any, formset: Any, change: bool) -> None:
        with changing_watched_fields(form.instance):
            formset.save()

    def history_view(self, request: Any, object_id: str, extra_context: Any = None) -> Any:
        context = {"title": _("History"), "product": self.get_object(request, object_id)}
        return super().history_view(request, object_id, context)

    def save_related(self, request: Any, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        afresh = form.changes_source or ("ignore_robots" in form.changed_data and form.instance.ignore_robots)
        if (afresh or form.changes_access) and try_again(form.instance, request.user, afresh=afresh):
            messages.info(request, _("Knugi is trying the site again."))

    def response_post_save_change(self, request: Any, obj: Any) -> Any:
        return to_handover(request) or redirect("admin:product", obj.pk)

    def get_deleted_objects(self, objs: Any, request: Any) -> Any:
        """Counts only: Django would load and list every row."""
        product = objs[0]
        rows = (product.pages, product.results, product.findings, product.changes)
        return [], {each.model._meta.verbose_name_plural: each.count() for each in rows}, set(), []

    def render_delete_form(self, request: Any, context: Any) -> Any:
        context["followers"] = name_followers(request.user, Job.objects.following(context["object"]))
        return super().render_delete_form(request, context)

    def delete_model(self, request: Any, obj: Product) -> None:
        delete_product(obj, request.user)
