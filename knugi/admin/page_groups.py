"""A product's page groups, and naming one."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from knugi.admin.base import chosen_product, exclusive_post, parse_id, render_page
from knugi.admin.edit_forms import EditForm
from knugi.admin.screens import screen
from knugi.console_links import admin_url
from knugi.groups.naming import MAX_NAME, name_group, remove_group
from knugi.groups.sizes import group_sizes
from knugi.messages import Refusal
from knugi.models.fields import say


class PageGroupForm(EditForm, forms.Form):
    name = forms.CharField(label=_("Name"), max_length=MAX_NAME)
    pattern = forms.CharField(
        label=_("Pattern"),
        help_text=_("Text that a URL contains, or a path with * for anything, such as /item/*. A final $ ends it."),
    )


@screen("page-groups/", "page_groups", perm="knugi.view_page")
def page_groups(request: Any) -> HttpResponse:
    product = chosen_product(request)
    sizes = group_sizes(product) if product else []
    return render_page(request, "knugi/groups/list.html", _("Page groups"), product=product, sizes=sizes)


@screen("page-groups/name/", "name_group", perm="knugi.change_product")
@exclusive_post
def edit_group(request: Any) -> HttpResponse:
    """Adds a group, unless `group` gives the id of one."""
    if not (product := chosen_product(request)):
        raise Http404
    group_id = parse_id(request.GET["group"]) if "group" in request.GET else None
    group = None if group_id is None else get_object_or_404(product.page_groups.named(), pk=group_id)
    back = redirect(admin_url("page_groups", product_id=product.pk))
    if group and "delete" in request.POST:
        remove_group(product, group.name)
        messages.success(request, _("The group was deleted. Its pages are back in their automatic groups."))
        return back
    initial = {"name": group.name, "pattern": group.pattern} if group else {}
    form = PageGroupForm(request.POST or None, initial=initial)
    if form.is_valid():
        try:
            name_group(product, **form.cleaned_data, group_id=group_id)
        except Refusal as refusal:
            form.add_error(None, say(refusal.message))
        else:
            messages.success(request, _("The group was saved."))
            return back
    title = group.name if group else _("Name a group")
    return render_page(request, "knugi/groups/form.html", title, product=product, group=group, form=form)
