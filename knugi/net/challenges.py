"""Telling a firewall's challenge or block page from the site's own answer.

Being served through a firewall is no sign, nor is a script that it adds to every page. Nor is a plain rate limit,
which asks for a pause.
"""

import re
from collections.abc import Iterable

# Their pages are short, and a long one that holds the same markup is a page about them.
MAX_PAGE_BYTES = 32 * 1024

# Headers that a firewall sends only when it answers in the site's place.
_HEADERS = {
    "cf-mitigated": "Cloudflare",
    "x-amzn-waf-action": "AWS WAF",
    "x-vercel-mitigated": "Vercel",
    "x-sucuri-block": "Sucuri",
    "sg-captcha": "SiteGround",
}

# A page must match all of a row's patterns. Each row has markup, which an article that quotes it would escape.
_ANY_STATUS = [
    ("Akamai", [rb'<div id="sec-if-cpt-container"']),
    ("Anubis", [rb'<script id="anubis_challenge"']),
    ("F5 BIG-IP", [rb"<title>Request Rejected</title>", rb"The requested URL was rejected", rb"support ID"]),
    ("Imperva", [rb'<iframe [^<>]*src="/_Incapsula_Resource', rb"Incapsula incident ID"]),
    ("Imperva", [rb'<script src="/_Incapsula_Resource[^<>]*>\s*</script>\s*<body>\s*</body>']),
    ("SiteGround", [rb'<meta http-equiv="refresh" content="0;/\.well-known/(sg)?captcha/']),
    ("Sucuri", [rb"<title>You are being redirected", rb"sucuri_cloudproxy_js"]),
]
_REFUSALS = [
    ("Akamai", [rb"<TITLE>Access Denied</TITLE>", rb"Reference&#32;&#35;18&#46;"]),
    ("AWS WAF", [rb"<TITLE>ERROR: The request could not be satisfied</TITLE>", rb"Request blocked\."]),
    ("Cloudflare", [rb"<title>Attention Required! \| Cloudflare</title>"]),
    ("Cloudflare", [rb"<title>Access denied \| [^<>]* used Cloudflare to restrict access"]),
    ("Cloudflare", [rb"\Aerror code: 10(0[5-9]|10|12|20)\s*\Z"]),
    ("DataDome", [rb'<script [^<>]*src="https://\w+\.captcha-delivery\.com/']),
    ("HUMAN", [rb"""<div id=["']px-captcha["']"""]),
    ("Sucuri", [rb"<title>Sucuri WebSite Firewall - [^<>]*Access Denied"]),
]


def firewall_by_headers(headers: Iterable[tuple[str, str]]) -> str:
    """The name of the firewall that answered in the site's place, or ""."""
    return next((_HEADERS[name.lower()] for name, _ in headers if name.lower() in _HEADERS), "")


def firewall_by_page(status: int, body: bytes) -> str:
    """The same, for those that send no such header."""
    if len(body) > MAX_PAGE_BYTES:
        return ""
    rows = _ANY_STATUS + _REFUSALS if status == 403 else _ANY_STATUS
    return next((name for name, patterns in rows if all(re.search(pattern, body) for pattern in patterns)), "")
