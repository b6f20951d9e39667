"""What an answer says about the target of a link, an image, a stylesheet or a script."""

import re
from collections.abc import Sequence
from ipaddress import ip_address
from typing import NamedTuple
from zlib import crc32

from knugi.extract.link_list import ASSETS, CANONICAL, FILES, HREFLANG, LINK
from knugi.net.challenges import MAX_PAGE_BYTES
from knugi.net.fetch import PROXY_FAULTS, Fetch
from knugi.net.guard import Network, is_allowed
from knugi.net.urls import host_of

# Faults besides a status, "5xx" and the causes of a `Fetch`.
IS_PAGE, LOCAL = "page", "address_blocked"

# Firewalls turn crawlers away with these, and so do sites that want a password.
_WALLS = (401, 403, 503)
_BEAR_ON_A_FILE = ("content-type", "x-content-type-options", "access-control-allow-origin", "last-modified")
_PRIVATE_DOMAINS = ("local", "localdomain", "internal", "test")
_NO_SUCH_PLACE = ("dns", "refused", "certificate", "redirect_loop", "bad_redirect", LOCAL)
# An old script may begin with a comment, and an SVG image with its own tags.
_PAGE = re.compile(rb"(?:\xef\xbb\xbf)?\s*+<(?:!doctype html|html|head|body|meta|title|br|div|h1|p)\b", re.I)
_COMMENTS = re.compile(rb"\A\s*+(?:<\?xml[^>]*+>|<!--.*?-->|\s++)++", re.S)


class TargetAnswer(NamedTuple):
    fault: str = ""  # empty when it works. Targets with the same fault fail alike
    status: int | None = None
    redirects: bool = False
    leads_to: str = ""
    html: bool = False
    noindex: bool = False
    barred: bool = False  # for Googlebot
    # Since this answer, a page was to be read on its account; and a page has been seen to ask for it.
    followed_up: bool = False
    still_used: bool = False
    digest: int = 0  # of a stylesheet or a script that was sent


def judge_target(kind: str, fetch: Fetch, *, own: bool) -> TargetAnswer | None:
    """None when the answer tells nothing, as a bot wall's does. A host is `own` when it lets Knugi read its pages."""
    if fetch.challenge or fetch.retry_after or (fetch.outcome == "robots_blocked" and not fetch.redirects):
        return None
    if fetch.cause in PROXY_FAULTS:
        return None
    leads_to = fetch.final_url if fetch.final_url != fetch.url else ""
    answer = TargetAnswer(status=fetch.final_status or fetch.status, redirects=bool(leads_to), leads_to=leads_to)
    is_file = kind in FILES
    if fetch.cause:
        return answer._replace(fault=fetch.cause) if own or fetch.cause in _NO_SUCH_PLACE else None
    if fetch.outcome == "robots_blocked":  # it redirects to where Knugi does not follow
        return answer
    if fetch.ok:
        html = fetch.content_type in ("text/html", "application/xhtml+xml")
        is_page = html and is_file and _PAGE.match(_COMMENTS.sub(b"", fetch.body))
        return answer._replace(
            fault=IS_PAGE if is_page else "", html=html, digest=digest_of(fetch) if kind in ASSETS else 0
        )
    status = fetch.final_status or 0
    # Object stores answer 403, in XML, for a file that they do not have.
    is_refused_file = is_file and status in _WALLS and (own or fetch.content_type == "application/xml")
    if is_refused_file or status in (404, 410) or (500 <= status < 600 and status not in _WALLS):
        return answer._replace(fault=fault_of(status))
    return None


def digest_of(file: Fetch) -> int:
    """Only the start of a file is fetched for its check, so its date stands for the rest."""
    headers = sorted((name.lower(), value) for name, value in file.headers if name.lower() in _BEAR_ON_A_FILE)
    return crc32(repr(headers).encode() + file.body[:MAX_PAGE_BYTES])


def target_causes(kind: str, answer: TargetAnswer, *, outside: bool) -> list[tuple[str, str]]:
    """The code and the key of each finding. Another site's faults are never more than warnings."""
    fault = "" if answer.fault == IS_PAGE and (outside or kind not in FILES) else answer.fault
    if fault and outside:
        return [] if fault == LOCAL and kind == LINK else [("outside_link_broken", fault)]
    if fault:
        noun = "asset" if kind in ASSETS else kind
        if fault == IS_PAGE:
            return [(f"{noun}_is_page", "")]
        return [("asset_local", "") if (noun, fault) == ("asset", LOCAL) else (f"{noun}_broken", fault)]
    if kind in ASSETS and answer.barred and not outside:
        return [("asset_blocked", "")]
    if kind in (CANONICAL, HREFLANG) and (answer.redirects or answer.noindex):
        return [(f"{kind}_to_{'redirect' if answer.redirects else 'noindex'}", "")]
    return []


def fault_of(status: int) -> str:
    return "5xx" if status >= 500 else str(status)


def is_local(url: str, allow_networks: Sequence[Network] = ()) -> bool:
    """Whether its host is one that visitors cannot reach, by its spelling alone."""
    host = host_of(url).rstrip(".")
    try:
        return not is_allowed(ip_address(host.strip("[]")), allow_networks)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"


def is_private(url: str, home: str, allow_networks: Sequence[Network] = ()) -> bool:
    """Also by the names that developers give their machines, unless the site at `home` has such a name itself."""
    ending, own_ending = (host_of(each).rpartition(".")[2] for each in (url, home))
    return is_local(url, allow_networks) or (ending in _PRIVATE_DOMAINS and ending != own_ending)
