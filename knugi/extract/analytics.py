"""The ids in a page's analytics and tag-manager snippets, however the snippet is written."""

import re
from functools import partial

from stringzilla import contains
from turbohtml import Element

from knugi.extract.dom import Dom

MAX_TAGS = 20
_LONG_SCRIPT = 2000

# Google's ids, as a prefix and the rest. One search that stops at each hyphen is quicker than one for each prefix.
_GOOGLE_ID = re.compile(
    rb"-(?<=[GMTAW]-)(?:(?<=(GTM)-)([A-Z0-9]{4,10})\b|(?<=(AW)-)(\d{8,12})\b|(?<=(UA)-)(\d{4,10}-\d{1,4})\b"
    rb"|(?:(?<=[\"'`=](G)-)|(?<=[\"'`=](GT)-))([A-Z0-9]{6,12})(?=[\"'`&\\]))"
)
# These are too short to count in a page that names neither gtag nor the gaId of its components.
_OF_GTAG = ("G-", "GT-")
# For each other service: a word that the scripts must hold, the name to put before an id, and the id's pattern.
# A quote may be escaped, as in the JSON from which a framework builds the page.
_SERVICES = [
    (word, name, re.compile(pattern.replace("'", r"\\*[\"']").encode()))
    for word, name, pattern in (
        ("fbq", "Meta Pixel ", r"fbq\(\s*'init'\s*,\s*(?:')?(\d{6,20})"),
        ("clarity.ms", "Clarity ", r"(?:clarity\.ms/tag/|clarity'\s*,\s*'script'\s*,\s*')(\w{6,20})"),
        ("hjid", "Hotjar ", r"hjid(?:')?\s*:\s*(?:')?(\d{4,12})"),
        ("setSiteId", "Matomo ", r"setSiteId'\s*,\s*(?:')?(\d{1,8})"),
        ("adobedtm", "Adobe Launch ", r"launch-(\w{8,40})[\w-]*(?:\.min)?\.js"),
        ("data-domain", "Plausible ", r"data-domain(?:=|':\s*)'([\w.,-]{3,80})'"),
        ("plausible", "Plausible script ", r"/(pa-[\w-]{6,40})\.js"),
        ("usefathom", "Fathom ", r"data-site='(\w{4,12})'"),
        ("data-website-id", "Umami ", r"data-website-id='([\da-f-]{36})'"),
        ("data-goatcounter", "GoatCounter ", r"data-goatcounter='(?:https?:)?//([\w.-]{3,80})"),
        (
            "data-cf-beacon",
            "Cloudflare ",
            r"data-cf-beacon='\{[^{}]{0,200}?token(?:'|&quot;):\s*(?:'|&quot;)(\w{8,40})",
        ),
        ("simpleanalyticscdn", "Simple Analytics ", r"simpleanalyticscdn\.com/(latest)\."),
    )
]


def analytics_tags(dom: Dom) -> list[str]:
    """Only scripts count. A snippet that is commented out, or its frame in <noscript>, measures next to nothing."""
    scripts = b"\n".join(map(_source, dom.select('script:not([type="application/ld+json" i])')))
    # Scripts are often half of a page, and this looks through them several times quicker than `in` does.
    holds = partial(contains, scripts)
    found = {name + id.decode() for word, name, pattern in _SERVICES if holds(word) for id in pattern.findall(scripts)}
    google = {b"-".join(filter(None, parts)).decode() for parts in _GOOGLE_ID.findall(scripts)}
    found.update(id for id in google if not id.startswith(_OF_GTAG) or holds("gtag") or holds("gaId"))
    return sorted(found)[:MAX_TAGS]


def _source(script: Element) -> bytes:
    """A long script has its ids in its code and not in its attributes, and its code alone is quicker to get."""
    return (code if len(code := script.text) > _LONG_SCRIPT else script.html).encode(errors="replace")
