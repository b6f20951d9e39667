"""Built into every template, Django's own too, so that no form can go without its id."""

import secrets
from typing import Any

from django import template
from django.template.defaulttags import CsrfTokenNode
from django.utils.html import format_html

from knugi.admin.submissions import FORM_ID

register = template.Library()


@register.simple_tag(takes_context=True)
def csrf_token(context: Any) -> str:
    """Django's tag, and the id by which the form acts only once."""
    token = CsrfTokenNode().render(context)
    return format_html('{}<input type="hidden" name="{}" value="{}">', token, FORM_ID, secrets.token_hex(16))
