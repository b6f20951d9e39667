"""Small pieces of HTML, for list columns and templates alike. Whatever they are given is escaped."""

import re
from datetime import datetime, tzinfo
from functools import cache
from typing import Any

from django.core.signals import request_started
from django.dispatch import receiver
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.html import format_html
from django.utils.translation import gettext as _

from knugi.audit.codes import verdict_words
from knugi.audit.spelling import site_of
from knugi.console_links import admin_url
from knugi.iterables import shared_start
from knugi.models import Page, Result, Schedule
from knugi.models.fields import say
from knugi.models.spot_checks import IntruderSign
from knugi.net.urls import defanged, readable
from knugi.timing.days import ALL_DAYS, format_days

NOTHING = "–"
_NO_BADGE = format_html('<span class="nothing">{}</span>', NOTHING)

_READ_AT_A_GLANCE = 30

_TONES = {
    "good": ("succeeded", "resolved", "indexable"),
    "bad": (
        "failed",
        "nothing_crawled",
        "error",
        "timeout",
        "too_large",
        "address_blocked",
        "unreachable",
        "http_error",
        "wrong_page",
    ),
    "warn": ("warning", "partly_crawled", "robots_blocked", "challenged", "blocked", "noindex"),
    "info": ("running", "queued", "notice", "open", "redirect", "canonical_elsewhere"),
}
_TONE_OF = {value: tone for tone, values in _TONES.items() for value in (tone, *values)}


def link(url: str, text: Any) -> str:
    """To a screen of the console."""
    return format_html('<a href="{}">{}</a>', url, text)


def badge(text: Any, tone: str = "") -> str:
    """`tone` is good, bad, warn or info, or a stored state, severity, outcome or verdict. Others are grey."""
    return format_html('<span class="badge {}">{}</span>', _TONE_OF.get(tone, "plain"), text)


def captioned(main: Any, caption: Any) -> str:
    return format_html('{}<div class="help wrap">{}</div>', main, caption)


def when(moment: datetime | None, zone: tzinfo | None = None) -> str:
    if not moment:
        return NOTHING
    local = timezone.localtime(moment, zone)
    return _time(local, f"{local:%Y-%m-%d}")


def lately(moment: datetime) -> str:
    """Like `when`, but a time in the last few days goes by today, yesterday or its weekday."""
    local = timezone.localtime(moment)
    age = (timezone.localdate() - local.date()).days
    if not 0 <= age <= 6:
        return when(moment)
    return _time(local, (_("today"), _("yesterday"))[age] if age < 2 else date_format(local, "l"))


def _time(local: datetime, day: str) -> str:
    return format_html('<time datetime="{}">{} {}</time>', local.isoformat("T", "seconds"), day, f"{local:%H:%M %Z}")


def brief(sentence: str) -> str:
    """With the middle of each long URL left out, so that the words around it stay in sight."""
    return re.sub(r"(https?://\S{45})\S{10,}(\S{20})", r"\1…\2", sentence)


def answer(row: Page | Result) -> str:
    """The first status, or why there was none."""
    if not row.outcome:
        return _NO_BADGE
    if row.status is None:
        return badge(row.get_outcome_display(), row.outcome)
    status = badge(row.status, "good" if row.status < 300 else "info" if row.status < 400 else "bad")
    if row.outcome == "fetched":
        return status
    return format_html("{} {}", status, badge(row.get_outcome_display(), row.outcome))


def verdict(name: str) -> str:
    return badge(say(verdict_words(name)), name) if name else _NO_BADGE


def run_days(schedule: Schedule) -> str:
    if not schedule.enabled:
        return badge(_("Automatic runs are off"))
    if not schedule.days:
        return badge(_("No run days"), "warn")
    return _("Every day") if len(schedule.days) == len(ALL_DAYS) else format_days(schedule.days).replace(",", ", ")


def changed(tag: str, text: str, other: str) -> str:
    """One side of a change, in `del` or `ins`. In a long text, only the stretch that differs is marked."""
    if not text:
        return format_html('<span class="muted">{}</span>', _("(none)"))
    start = end = 0
    if len(text) > _READ_AT_A_GLANCE:
        start = shared_start(text, other)
        end = shared_start(text[start:][::-1], other[start:][::-1])
    stop = len(text) - end
    return format_html(
        '<span class="wrap">{1}<{0}>{2}</{0}>{3}</span>', tag, text[:start], text[start:stop], text[stop:]
    )


def page_link(page: Page) -> str:
    return link(admin_url("knugi_page_change", page.pk), url_text(page.url))


def url_text(url: str) -> str:
    return format_html('<span class="url">{}</span>', readable(url))


@cache
def _intruders_sites() -> frozenset[str]:
    return IntruderSign.objects.sites()


@receiver(request_started)
def _read_once_for_each_screen(**_signal: Any) -> None:
    _intruders_sites.cache_clear()


def url_link(url: str) -> str:
    """A link out to a crawled address. What is not http(s) stays text, and so does an intruder's address."""
    if not url.startswith(("http://", "https://")):
        return format_html('<span class="url">{}</span>', url or NOTHING)
    if site_of(url) in _intruders_sites():
        return url_text(defanged(url))
    return format_html('<a class="url out" href="{}" rel="noreferrer" target="_blank">{}</a>', url, readable(url))
