"""A cause and its reach as one sentence."""

from knugi.audit import codes
from knugi.findings.wording.reach import Reach
from knugi.messages import Message

# These codes are shared with what was always missing.
_LOSS_TITLES = {
    "title_missing": Message("The title is gone"),
    "description_missing": Message("The description is gone"),
    "h1_missing": Message("The h1 is gone"),
    "property_missing": Message("%(key)s has gone missing"),
}

# What befell several pages. Other codes, and single pages, go by their title.
_REGRESSIONS = {
    "text_lost": Message("%(pages)s lost their text"),
    "page_empty": Message("%(pages)s are now empty"),
    "soft_404": Message("%(pages)s now say “not found”, with status 200"),
    "maintenance_page": Message("%(pages)s now show a maintenance notice"),
    "login_page": Message("%(pages)s now ask for a login"),
    "server_error_page": Message("%(pages)s now show a server’s error"),
    "other_page": Message("%(pages)s now show another page’s content"),
    "text_garbled": Message("%(pages)s are now garbled"),
    "http_error": Message("%(pages)s now answer %(key)s"),
    "unreachable": Message("%(pages)s can no longer be fetched"),
    "became_redirect": Message("%(pages)s now redirect"),
    "redirect_stopped": Message("%(pages)s stopped redirecting"),
    "became_slow": Message("%(pages)s became slow"),
    "became_noindex": Message("%(pages)s are noindex"),
    "became_blocked": Message("%(pages)s are now blocked by robots.txt"),
    "became_nofollow": Message("%(pages)s became nofollow"),
    "canonical_foreign": Message("%(pages)s now have a canonical on another host"),
    "canonical_moved": Message("%(pages)s now have a canonical that points elsewhere"),
    "canonical_lost": Message("%(pages)s lost their canonical"),
    "hreflang_lost": Message("%(pages)s lost hreflang links"),
    "title_missing": Message("%(pages)s lost their title"),
    "description_missing": Message("%(pages)s lost their description"),
    "h1_missing": Message("%(pages)s lost their h1"),
    "head_lost": Message("%(pages)s lost several tags of the head"),
    "tag_lost": Message("%(pages)s lost an analytics tag"),
    "placeholder": Message("%(pages)s now show a placeholder"),
    "price_zero": Message("%(pages)s now have a price of zero"),
    "property_missing": Message("%(pages)s now lack %(key)s"),
    "rich_result_lost": Message("%(pages)s lost their %(key)s structured data"),
}


def title(code: str, key: str, *, regression: bool) -> Message:
    if regression and code in _LOSS_TITLES:
        return _LOSS_TITLES[code].filled(key=key)
    return codes.title(code, key)


def headline(code: str, key: str, reach: Reach, *, regression: bool) -> Message:
    pages, size = _pages(reach), f"{reach.size:,}"
    if regression and code in _REGRESSIONS and reach.hit > 1:
        words = _REGRESSIONS[code].filled(key=key, pages=pages)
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


def _pages(reach: Reach) -> Message:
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
