"""The ids in a page's analytics and tag-manager snippets, however the snippet is written."""

import re

from knugi.extract.dom import Dom

MAX_TAGS = 20

# For each service: a word that the scripts must hold, the name to put before an id, and the id's pattern.
_SERVICES = [
    (word, name, re.compile(pattern))
    for word, name, pattern in (
        ("GTM-", "", r"(GTM-[A-Z0-9]{4,10})\b"),
        ("gtag", "G-", r"G-(?<=[\"'`=]G-)([A-Z0-9]{6,12})[\"'`&]"),
        ("gtag", "GT-", r"GT-(?<=[\"'`=]GT-)([A-Z0-9]{6,12})[\"'`&]"),
        ("AW-", "", r"(AW-\d{8,12})\b"),
        ("UA-", "", r"(UA-\d{4,10}-\d{1,4})\b"),
        ("fbq", "Meta Pixel ", r"fbq\(\s*[\"']init[\"']\s*,\s*[\"']?(\d{6,20})"),
        (
            "clarity.ms",
            "Clarity ",
            r"(?:clarity\.ms/tag/|[\"']clarity[\"']\s*,\s*[\"']script[\"']\s*,\s*[\"'])(\w{6,20})",
        ),
        ("hjid", "Hotjar ", r"hjid[\"']?\s*:\s*[\"']?(\d{4,12})"),
        ("setSiteId", "Matomo ", r"setSiteId[\"']\s*,\s*[\"']?(\d{1,8})"),
        ("adobedtm", "Adobe Launch ", r"launch-(\w{8,40})[\w-]*(?:\.min)?\.js"),
        ("plausible", "Plausible ", r"data-domain=\"([\w.,-]{3,80})\""),
    )
]


def analytics_tags(dom: Dom) -> list[str]:
    """Only scripts count. A snippet that is commented out, or its frame in <noscript>, measures next to nothing."""
    scripts = "".join(script.html for script in dom.select('script:not([type="application/ld+json" i])'))
    found = {name + id for word, name, pattern in _SERVICES if word in scripts for id in pattern.findall(scripts)}
    return sorted(found)[:MAX_TAGS]
