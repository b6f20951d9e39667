"""A cause and its reach as one sentence."""

from knugi.audit import codes
from knugi.findings.wording.reach import Reach
from knugi.messages import Message


def title(code: str, key: str, *, regression: bool) -> Message:
    if regression and (words := codes.CODES[code].lost_title):
        return words.filled(key=key)
    return codes.title(code, key)


def headline(code: str, key: str, reach: Reach, *, regression: bool) -> Message:
    pages, size = pages_words(reach), f"{reach.size:,}"
    if regression and reach.hit > 1 and (befell := codes.CODES[code].headline):
        words = befell.filled(key=key, pages=pages)
    elif reach.seen > 1 or reach.others:
        words = with_reach(title(code, key, regression=regression), pages)
    else:
        return title(code, key, regression=regression)
    if reach.seen == reach.size:
        return words
    if len(reach.groups) > 1:
        return Message("%(headline)s; the groups have %(size)s", headline=words, size=size)
    if reach.groups:
        return Message("%(headline)s; the group has %(size)s", headline=words, size=size)
    return Message("%(headline)s; the site has %(size)s", headline=words, size=size)


def with_reach(title: Message, reach: Message) -> Message:
    return Message("%(title)s (%(reach)s)", title=title, reach=reach)


def with_window(headline: Message, window: Message) -> Message:
    return Message("%(headline)s, %(window)s", headline=headline, window=window)


def pages_words(reach: Reach) -> Message:
    counts = {"hit": f"{reach.hit:,}", "seen": f"{reach.seen:,}"}
    if reach.seen == reach.size:
        pages = Message("%(hit)s of %(seen)s pages", **counts)
    elif reach.sampled:
        pages = Message("%(hit)s of %(seen)s sampled pages", **counts)
    else:
        pages = Message("%(hit)s of %(seen)s checked pages", **counts)
    match reach.groups:
        case (group,):
            pages = Message("%(pages)s like %(group)s", pages=pages, group=group)
        case (first, second):
            pages = Message("%(pages)s like %(first)s or %(second)s", pages=pages, first=first, second=second)
    return Message("%(pages)s and %(count)s more", pages=pages, count=f"{reach.others:,}") if reach.others else pages
