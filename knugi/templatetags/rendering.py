"""What rendering showed, for templates."""

from base64 import b64encode
from typing import Any

from django import template
from django.db.models import Q

from knugi.audit.codes.rendering import FAILURES, PARTS, request_words
from knugi.models import Finding, Page, PageRendering, Product, Screenshot

register = template.Library()


@register.inclusion_tag("knugi/rendering/sent_and_rendered.html")
def sent_and_rendered(page: Page) -> dict[str, Any]:
    rendering = PageRendering.objects.filter(page=page).first()
    if not rendering or page.product.render == Product.Render.OFF:
        return {}
    return {
        "rendering": rendering,
        "failure": FAILURES.get(rendering.failure),
        "rows": [
            (words, *rendering.sides[name], name in rendering.differences)
            for name, words in PARTS.items()
            if any(rendering.sides.get(name, ()))
        ],
        "failed_requests": [(url, request_words(why)) for url, why in rendering.failed_requests],
    }


@register.inclusion_tag("knugi/rendering/screenshots.html")
def screenshots(example: Finding) -> dict[str, Any]:
    """A page that has this finding's cause, and one of its group from before that."""
    cause = Finding.objects.lasting().filter(product=example.product_id, code=example.code, key=example.key)
    shots = Screenshot.objects.select_related("page").order_by("page", "taken_at")
    after = shots.filter(is_sound=False, taken_at__gte=example.opened_at, page__in=cause.values("page")).first()
    if not (after and example.last_good_at):
        return {}
    alike = Q(page__group=after.page.group_id) if after.page.group_id else Q(page=after.page)
    sound = shots.filter(alike, is_sound=True, taken_at__lt=after.taken_at).order_by("taken_at")
    before = sound.filter(with_images=after.with_images).last() or sound.last()
    return {"before": before, "after": after}


@register.filter
def data_url(screenshot: Screenshot) -> str:
    return "data:image/jpeg;base64," + b64encode(screenshot.image).decode()
