"""What rendering showed, for templates."""

from base64 import b64encode
from datetime import datetime
from typing import Any

from django import template
from django.db.models import Q

from knugi.audit.codes import About, codes_about
from knugi.audit.codes.rendering import FAILURES, PARTS, request_words
from knugi.messages import Message
from knugi.models import BrowserCheck, Finding, Page, PageRendering, Product, Screenshot, Task
from knugi.rendering.installation import WITH_BROWSER_CHECK, what_to_install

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
    if example.code in codes_about(About.VISIT):
        return _of_browser_check(example)
    cause = Finding.objects.lasting().filter(product=example.product_id, code=example.code, key=example.key)
    shots = Screenshot.objects.select_related("page").order_by("page", "taken_at")
    after = shots.filter(is_sound=False, taken_at__gte=example.opened_at, page__in=cause.values("page")).first()
    if not (after and example.last_good_at):
        return {}
    alike = Q(page__group=after.page.group_id) if after.page.group_id else Q(page=after.page)
    sound = shots.filter(alike, is_sound=True, taken_at__lt=after.taken_at).order_by("taken_at")
    before = sound.filter(with_images=after.with_images).last() or sound.last()
    return {"before": before, "after": after}


def _of_browser_check(example: Finding) -> dict[str, Any]:
    if not (check := BrowserCheck.objects.filter(page=example.page_id).exclude(broken_at=None).first()):
        return {}

    def shot(at: datetime | None, image: bytes | memoryview, url: str) -> Screenshot | None:
        return Screenshot(page=Page(url=url), taken_at=at, image=image, with_images=False) if at and image else None

    return {
        "before": shot(check.sound_at, check.sound_screenshot, (check.sound or {})["url"]),
        "after": shot(check.broken_at, check.broken_screenshot, example.url),
    }


@register.inclusion_tag("knugi/rendering/no_browser.html")
def no_browser(user: Any, product: Product | None = None) -> dict[str, Any]:
    """The last check knows best, since the machine that makes it need not be the one that serves the console."""
    products = Product.objects.visible_to(user).filter(WITH_BROWSER_CHECK)
    checks = Task.objects.filter(kind=Task.Kind.BROWSER, state=Task.State.SUCCEEDED)
    if not (products.filter(pk=product.pk) if product else products).exists():
        return {}
    if last := checks.order_by("pk").last():
        return {"advice": "advice" in last.output and Message.load(last.output["advice"])}
    return {"advice": what_to_install()}


@register.filter
def data_url(screenshot: Screenshot) -> str:
    return "data:image/jpeg;base64," + b64encode(screenshot.image).decode()
