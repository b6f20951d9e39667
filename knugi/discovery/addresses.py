"""An address's plain form, the pattern that it shares with others, and whether it is a crawler trap."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from knugi.extract.link_list import Link
from knugi.models.discovery import Reason
from knugi.net.url_variants import without_session
from knugi.net.urls import origin_of, target_of


def _any_of(names: str) -> re.Pattern[str]:
    return re.compile("|".join(names.split()), re.IGNORECASE)


# The keys of a query that say who is visiting, or where from.
_VISITOR_KEY = _any_of(r"utm_\w+ \w*clid mc_[ce]id _gl _ga \w*(php|j|asp)sess(ion)?id\w* oscsid zenid cf(id|token)")
# A shop may call a store's number `sid`, and a conference a talk's `session`, so these count only with such a value.
_SESSION = re.compile(
    r"(\w*sess\w*|s?sid)=((?=.*\d)(?=.*[a-z])[a-z\d]{6,}|(?=.*\d)[\w-]{9,})|(s|token)=(?=.*\d)[a-z\d]{16,}",
    re.IGNORECASE,
)

_ACTION_KEY = _any_of(
    r"reply\w* add[_-]?to\w*-?\w* remove\w* oldid diff rev(ision)? redirect\w* return\w* print\w* share \w*nonce feed"
)
_ACTION = re.compile(
    r"(\w*action|act|do|cmd|mode|op|task)="
    r"(edit|history|diff|revisions?|backup|delete|remove|add|log(in|out)|register|raw|info|print|export)(?![a-z])",
    re.IGNORECASE,
)
_SEARCH_KEY = _any_of(r"[qsk] kw query term \w*search\w* (key|free)?_?words?")
_CALENDAR_KEY = _any_of(r"(\w+[_-])?(date|day|week|month|year) ymd? cal\w*")
_FACET_KEY = _any_of(
    r"sort\w* order\w* dir filter.* facet.* colou?r size \w*price\w* limit per_?page disp(lay)? .*%5B.*"
)
# These say which page it is.
_NAMING_KEY = _any_of(
    r"p \w*id \w*no cd \w*code title name slug cat(egory)? tag item article post lang \w*page[ds]? pg"
)
_MOST_KEYS = 3
_MOST_REPEATS = 3

_SEARCH_PATH = re.compile(r"/search/.", re.IGNORECASE)
_CALENDAR_PATH = re.compile(r"/(cal|[\w-]*calendars?|agenda)(/[a-z]+)?[/_-][\d/_-]+(\.\w+)?$", re.IGNORECASE)
# A year and a month, and perhaps a day, with nothing after them but another key or an ending.
_DATE = re.compile(
    r"(?<![\da-z])(19|20)\d\d([/_-](0?[1-9]|1[0-2])([/_-]\d\d?)?|(0[1-9]|1[0-2])([0-3]\d)?)(/?(index)?(\.\w+)?)($|[?&])"
)
# Many pages have one of these beneath them.
_SUBPAGE = _any_of("feed rss atom amp print embed trackback edit history")
_ENDING = re.compile(r"(/|\.[a-z]{2,5})?$", re.IGNORECASE)
_NUMBER = re.compile(r"%[0-9A-F]{2}|(\d+)")
_DATE_WORDS = re.compile(
    r"\b(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|(sep|sept|nov|dec)(t?ember)?|oct(ober)?"
    r"|(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?)\b|\d+(st|nd|rd|th)?|[年月日火水木金土曜週]|[\W_]"
)
_STEP = re.compile(r"(next|prev(ious)?|last|earlier|later|older|newer|today|month|week|day|year|[前次翌先来今のへ])*")


class Kind(NamedTuple):
    """`trap` is the `Reason` for which only a few addresses of the pattern are taken, or ""."""

    pattern: str
    trap: str = ""


def without_visitor(url: str) -> str:
    """Without the session ids and tracking tags that give one page any number of addresses."""
    path, _, query = url.partition("?")
    path = without_session(path)
    pairs = [
        pair
        for pair in query.split("&")
        if pair and not (_VISITOR_KEY.fullmatch(pair.partition("=")[0]) or _SESSION.fullmatch(pair))
    ]
    return f"{path}?{'&'.join(pairs)}" if pairs else path


def kind_of(url: str, is_page: Callable[[str], bool]) -> Kind:
    """`is_page` tells whether an address without a query is watched, which makes an unknown query a filter of it."""
    origin = origin_of(url)
    path, _, query = target_of(url).partition("?")
    ending = match[0] if (match := _ENDING.search(path)) else ""
    *folders, name = path.removesuffix(ending).split("/")
    section = "/".join([origin, *folders[1:2], "*"])
    # A relative link that is on every page goes a folder deeper each time.
    if any(times >= _MOST_REPEATS and not each.isdigit() for each, times in Counter([*folders, name]).items()):
        return Kind(f"{section}/*", Reason.ENDLESS)
    if query:
        keys = sorted({pair.partition("=")[0] if "=" in pair else "" for pair in query.split("&")})
        pattern = f"{origin}{_masked(path)}?{'&'.join(f'{key}=*' if key else '*' for key in keys)}"
        trap = _trap_in(query, keys, is_page(origin + path)) or _trap_at(path)
        return Kind(pattern if trap in ("", Reason.ACTION) else f"{section}?*", trap)
    if (trap := _trap_at(path)) == Reason.SEARCH:
        return Kind(f"{section}/*", trap)
    if trap or is_dated(url):
        return Kind(origin + _masked(path), trap)
    if len(folders) > 1 and _SUBPAGE.fullmatch(name):
        return Kind(f"{origin}/*/{name}{ending}")
    return Kind(f"{origin}{_masked('/'.join(folders))}/*{ending}")


def _trap_in(query: str, keys: list[str], is_of_a_page: bool) -> str:
    if any(map(_ACTION_KEY.fullmatch, keys)) or any(map(_ACTION.match, query.split("&"))):
        return Reason.ACTION
    # Some sites name every page by its path, as in ?q=news/12.
    if any(map(_SEARCH_KEY.fullmatch, keys)):
        return "" if len(keys) == 1 and "/" in query else Reason.SEARCH
    if any(map(_CALENDAR_KEY.fullmatch, keys)):
        return Reason.CALENDAR
    others = [key for key in keys if key and not _NAMING_KEY.fullmatch(key)]
    is_facet = others and (is_of_a_page or len(others) >= _MOST_KEYS or any(map(_FACET_KEY.fullmatch, others)))
    return Reason.FACET if is_facet else ""


def _trap_at(path: str) -> str:
    return Reason.CALENDAR if _CALENDAR_PATH.search(path) else Reason.SEARCH if _SEARCH_PATH.search(path) else ""


def _masked(path: str) -> str:
    return _NUMBER.sub(lambda found: "*" if found[1] else found[0], path)


def is_dated(url: str) -> bool:
    """Whether a month or a day is all that names it. A post at /2026/05/its-title is not dated."""
    return bool(_DATE.search(target_of(url)))


def is_calendar_link(link: Link, *, on_dated_page: bool) -> bool:
    """A day's cell, or a step from one date to another. A link that bears a title is neither."""
    if not is_dated(link.url):
        return False
    is_cell = link.text.isdigit() and len(link.text) <= 2
    return is_cell or (on_dated_page and bool(_STEP.fullmatch(_without_dates(link.text))))


def likeness(url: str, text: str, links: Iterable[Link]) -> int:
    """The same for pages that differ only in numbers and dates, and in their links to more of their own kind."""
    parts = {_without_dates(link.text) + ("" if _is_of_its_kind(link.url, url) else link.url) for link in links}
    return zlib.crc32("\n".join([_without_dates(text), *sorted(parts)]).encode()) >> 1


def _is_of_its_kind(other: str, url: str) -> bool:
    """Whether it is dated, or is the page with other numbers, or is such a page with a query."""
    return is_dated(other) or _masked(url) in (_masked(other), _masked(other.partition("?")[0]))


def _without_dates(text: str) -> str:
    return _DATE_WORDS.sub("", text.lower())
