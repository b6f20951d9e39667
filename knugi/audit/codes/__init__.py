"""Every kind of finding, the sets of them, and the words that a stored code, key and values are shown in."""

from collections.abc import Callable
from functools import cache
from typing import Any

from knugi.audit.codes.browser import BROWSER
from knugi.audit.codes.code import About, Code, Confirmed, Explains, Harm
from knugi.audit.codes.fetching import FETCHING, PASSWORD_ADVICE
from knugi.audit.codes.google import GOOGLE
from knugi.audit.codes.indexing import INDEXING
from knugi.audit.codes.links import LINKS
from knugi.audit.codes.parts import PARTS
from knugi.audit.codes.redirects import REDIRECTS
from knugi.audit.codes.regressions import REGRESSIONS
from knugi.audit.codes.rendering import FAILURES, RENDERING, with_diagnosis
from knugi.audit.codes.search_console import SEARCH_CONSOLE
from knugi.audit.codes.sources import SOURCES
from knugi.audit.codes.structured import STRUCTURED
from knugi.audit.codes.tampering import TAMPERING
from knugi.audit.codes.texts import TEXTS
from knugi.audit.codes.words import FORMS, SHORT_CAUSES, cause_words, field_words, verdict_words
from knugi.audit.codes.wrong_page import WRONG_PAGE
from knugi.messages import Message

__all__ = [
    "CODES",
    "About",
    "Code",
    "Confirmed",
    "Explains",
    "Harm",
    "advice",
    "cause_words",
    "codes_about",
    "codes_where",
    "console_advice",
    "field_words",
    "key_words",
    "sentence",
    "title",
    "verdict_words",
]

CODES: dict[str, Code] = FETCHING | WRONG_PAGE | REGRESSIONS | INDEXING | TEXTS | STRUCTURED | SOURCES
CODES |= RENDERING | REDIRECTS | LINKS | PARTS | BROWSER | TAMPERING | SEARCH_CONSOLE | GOOGLE


def codes_where(test: Callable[[Code], object]) -> frozenset[str]:
    return frozenset(name for name, code in CODES.items() if test(code))


@cache
def codes_about(*subjects: About) -> frozenset[str]:
    return codes_where(lambda code: code.about in subjects)


def key_words(code: str, key: str) -> Message:
    """The key of a target's finding may name why its fetch failed. Any other key is shown as it is."""
    words = SHORT_CAUSES.get(key) if CODES[code].about in (About.ASSET, About.TARGET) else None
    return words or Message("%(key)s", key=key)


def title(code: str, key: str) -> Message:
    """The cause, as a heading for all the pages that share it."""
    return _filled(CODES[code].title, {"key": key_words(code, key).dump()})


def sentence(code: str, key: str, values: dict[str, Any]) -> Message:
    """What is wrong on one page or host."""
    values = values | {"key": key}
    if diagnosis := values.pop("diagnosis", None):
        return with_diagnosis(sentence(code, key, values), *diagnosis)
    if "failure" in values:
        values["failure"] = FAILURES[values["failure"]]
    if "proper" in values:
        return Message(
            "“%(written)s” differs from schema.org’s “%(proper)s” only in letter case, which must match.",
            written=values["written"],
            proper=values["proper"],
        )
    if "written" in values:
        return Message(
            "%(key)s is missing. “%(written)s” differs from it only in letter case.", key=key, written=values["written"]
        )
    if "others" in values:
        return Message("%(key)s is missing, and so is any alternative: %(others)s.", key=key, others=values["others"])
    if "barred_target" in values:
        return Message(
            "The page redirects to %(url)s, from which robots.txt bars Googlebot.", url=values["barred_target"]
        )
    if "paused" in values:
        return Message(
            "%(key)s keeps Knugi waiting with status %(status)s, so its pages are not being crawled.",
            key=key,
            status=values["status"],
        )
    if "form" in values:
        values["form"] = FORMS[values["form"]]
    if "shown" in values and not values["cause"]:
        values["cause"] = Message("It shows “%(status)s: %(shown)s”.", status=values["status"], shown=values["shown"])
    elif "cause" in values and not values["cause"] and "status" in values:
        values["cause"] = Message("It answered with status %(status)s.", status=values["status"])
    elif "cause" in values:
        values["cause"] = cause_words(values["cause"], values.get("detail", ""))
    return _filled(CODES[code].sentence, values)


def advice(code: str, key: str = "") -> Message:
    return PASSWORD_ADVICE if (code, key) == ("http_error", "401") else CODES[code].advice


def console_advice(code: str, key: str) -> Message:
    """For the screens on which a finding can be accepted."""
    if CODES[code].may_be_intended:
        return Message("%(advice)s If this is intended, accept the finding.", advice=advice(code, key))
    return advice(code, key)


def _filled(words: Message, values: dict[str, Any]) -> Message:
    return Message.load([words.template, {name: v for name, v in values.items() if f"%({name})s" in words.template}])
