"""The console's components, for templates."""

from typing import Any

from django import template
from django.utils import timezone

from knugi.admin import cells, progress
from knugi.admin.base import is_filtered, of_named_client
from knugi.admin.navigation import product_choices, product_tabs, second_level
from knugi.console_links import admin_url
from knugi.dashboard.coverage import coverage_of
from knugi.history.values import differences_in
from knugi.models import Page, Product, Run, Task
from knugi.models.fields import say
from knugi.site_access import asks_for_password, failed_for_password
from knugi.tasks.waiting import why_waiting

register = template.Library()

_ABOUT_ERRORS = ("index", "inbox", "knugi_finding_changelist", "product", "page_groups", "links", "coverage")

for _name in ("answer", "badge", "brief", "lately", "run_days", "url_link", "url_text", "verdict", "when"):
    register.filter(getattr(cells, _name))
register.filter(say)
register.filter(differences_in)
register.filter(asks_for_password)
register.filter(failed_for_password)
register.simple_tag(admin_url)
register.simple_tag(cells.changed)


@register.inclusion_tag("knugi/parts/field.html")
def field(bound_field: Any) -> dict[str, Any]:
    return {"field": bound_field}


@register.inclusion_tag("knugi/parts/fields.html")
def fields(form: Any) -> dict[str, Any]:
    return {"form": form}


@register.inclusion_tag("knugi/parts/copy.html")
def copyable(text: str) -> dict[str, Any]:
    return {"text": text}


@register.inclusion_tag("knugi/schedule/run_dates.html")
def run_dates(product: Product, count: int) -> dict[str, Any]:
    schedule, now = product.schedule, timezone.now()
    return {"product": product, "next_days": schedule.next_run_days(now, count), "today": schedule.today(now)}


@register.inclusion_tag("knugi/parts/switcher.html", takes_context=True)
def product_switcher(context: Any, product: Product | None) -> dict[str, Any]:
    return {"product": product, "choices": product_choices(context["request"], product)}


@register.inclusion_tag("knugi/parts/client_switcher.html", takes_context=True)
def client_switcher(context: Any) -> dict[str, Any]:
    request = context["request"]
    clients = Product.objects.visible_to(request.user).clients()
    return {"clients": clients, "chosen": request.GET.get("client")}


@register.inclusion_tag("knugi/parts/checked_so_far.html", takes_context=True)
def checked_so_far(context: Any) -> dict[str, Any]:
    """On the screens from which a reader might conclude that a site has no errors."""
    request = context.get("request")
    match = request and request.resolver_match
    if not (match and match.url_name in _ABOUT_ERRORS and request.user.has_perm("knugi.view_product")):
        return {}
    products = Product.objects.visible_to(request.user)
    if product := context.get("product"):
        return {"product": product, "coverage": coverage_of(products.filter(pk=product.pk))}
    return {"coverage": coverage_of(of_named_client(request, products))}


@register.inclusion_tag("knugi/parts/product_bar.html", takes_context=True)
def product_bar(context: Any, product: Product) -> dict[str, Any]:
    return {"product": product, "tabs": product_tabs(context["request"], product), "request": context["request"]}


@register.inclusion_tag("knugi/parts/second_level.html", takes_context=True)
def section_screens(context: Any) -> dict[str, Any]:
    return {"links": second_level(context["request"], context.get("product"))}


@register.simple_tag(takes_context=True)
def what_is_lacking(context: Any) -> str:
    """Why a screen may be empty: there is no "product" yet, no "pages" or no "crawl". Otherwise ""."""
    products = Product.objects.visible_to(context["request"].user)
    if product := context.get("product"):
        products = products.filter(pk=product.pk)
    tables = {"product": products} | {
        name: model.objects.filter(product__in=products) for name, model in (("pages", Page), ("crawl", Run))
    }
    return next((name for name, rows in tables.items() if not rows.exists()), "")


@register.simple_tag(takes_context=True)
def task_link(context: Any, task: Task) -> str:
    return progress.task_link(context["request"].user, task)


@register.inclusion_tag("knugi/parts/task_progress.html", takes_context=True)
def task_progress(context: Any, task: Task, reload: bool = False) -> dict[str, Any]:
    request = context["request"]
    return {
        "task": task,
        "waiting": why_waiting(task) if reload else None,  # a list of tasks gets it with the first poll
        "reload": reload,
        "polls": task.is_live and progress.may_view(request.user, task),
        "cancellable": task.is_live and progress.may_cancel(request.user, task),
        "request": request,
        "perms": context["perms"],
    }


@register.filter
def chosen(choices: list[dict[str, Any]]) -> str:
    """The label of a list filter's choice, unless that is its first, "All"."""
    return next((choice["display"] for choice in choices[1:] if choice["selected"]), "")


@register.filter
def is_narrowed(changelist: Any) -> bool:
    """By a search or a filter."""
    return bool(changelist.query) or is_filtered(changelist)
