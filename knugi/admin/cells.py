"""Small pieces of HTML, for list columns and templates alike. Whatever they are given is escaped."""

from datetime import datetime, tzinfo
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html

from knugi.net.urls import readable

NOTHING = "–"

_TONES = {
    "good": ("succeeded", "resolved", "indexable"),
    "bad": ("failed", "error", "timeout", "too_large", "address_blocked", "unreachable", "http_error"),
    "warn": ("warning", "robots_blocked", "blocked", "noindex"),
    "info": ("running", "queued", "notice", "open", "redirect", "canonical_elsewhere"),
}
_TONE_OF = {value: tone for tone, values in _TONES.items() for value in (tone, *values)}


def admin_url(name: str, *args: Any, **query: Any) -> str:
    """Parameters that are None are left out."""
    text = urlencode({key: value for key, value in query.items() if value is not None})
    return reverse(f"admin:{name}", args=args) + (text and f"?{text}")


def link(url: str, text: Any) -> str:
    """To a screen of the console."""
    return format_html('<a href="{}">{}</a>', url, text)


def badge(text: Any, tone: str = "") -> str:
    """`tone` is good, bad, warn or info, or a stored state, severity, outcome or verdict. Others are grey."""
    return format_html('<span class="badge {}">{}</span>', _TONE_OF.get(tone, "plain"), text)


def when(moment: datetime | None, zone: tzinfo | None = None) -> str:
    if not moment:
        return NOTHING
    local = timezone.localtime(moment, zone)
    return format_html('<time datetime="{}">{}</time>', local.isoformat("T", "seconds"), f"{local:%Y-%m-%d %H:%M %Z}")


def url_text(url: str) -> str:
    return format_html('<span class="url">{}</span>', readable(url))


def url_link(url: str) -> str:
    """A link out to a crawled address. What is not http(s) stays text."""
    if not url.startswith(("http://", "https://")):
        return format_html('<span class="url">{}</span>', url or NOTHING)
    return format_html('<a class="url out" href="{}" rel="noreferrer" target="_blank">{}</a>', url, readable(url))
