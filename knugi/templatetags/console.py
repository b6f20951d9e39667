"""The console's components, for templates."""

from typing import Any

from django import template

from knugi.admin import cells
from knugi.admin.history import logged_values
from knugi.admin.progress import may
from knugi.models import Product, Task
from knugi.models.fields import say

register = template.Library()

for _name in ("answer", "badge", "lately", "page_link", "run_days", "url_link", "url_text", "verdict", "when"):
    register.filter(getattr(cells, _name))
register.filter(say)
register.filter(logged_values)
register.simple_tag(cells.admin_url)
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


@register.inclusion_tag("knugi/parts/switcher.html", takes_context=True)
def product_switcher(context: Any, product: Product | None, with_all: bool = False) -> dict[str, Any]:
    products = Product.objects.visible_to(context["request"].user).order_by("name").only("name")
    return {"products": products, "product": product, "with_all": with_all, "request": context["request"]}


@register.inclusion_tag("knugi/parts/task_progress.html", takes_context=True)
def task_progress(context: Any, task: Task, reload: bool = False) -> dict[str, Any]:
    request = context["request"]
    return {
        "task": task,
        "reload": reload,
        "polls": task.is_live and may(request.user, "view", task),
        "cancellable": task.is_live and task.kind != Task.Kind.PURGE and may(request.user, "change", task),
        "request": request,
    }


@register.filter
def chosen(choices: list[dict[str, Any]]) -> str:
    """The label of a list filter's choice, unless that is its first, "All"."""
    return next((choice["display"] for choice in choices[1:] if choice["selected"]), "")
