"""Findings in words for a reader who has no console. Most keep the console's own."""

from knugi.audit import codes
from knugi.findings.wording import headlines
from knugi.messages import Message
from knugi.models import Finding

_TITLES = {
    "host_challenged": Message("A firewall blocks the checks of %(key)s"),
    "removed_failing": Message("The page left the sitemap or list of pages, and fails"),
    "source_other_host": Message("The sitemap or list of pages names another host"),
    "source_lost_pages": Message("The sitemap or list of pages has lost pages that still exist"),
    "source_unreadable": Message("The sitemap or list of pages cannot be read in full"),
}

_SITEMAP = Message("Correct the sitemap or list, so that it can be read and names every page at its public address.")
_REDIRECT = Message("Restore the page. If it is meant to be gone, redirect it to its successor and update its links.")
_RESTORE = Message("Unless it was removed on purpose, restore it in the page’s template.")
_ADVICE = {
    **dict.fromkeys(("source_other_host", "source_lost_pages", "source_unreadable", "sitemap_broken"), _SITEMAP),
    **dict.fromkeys(("http_error", "removed_failing"), _REDIRECT),
    **dict.fromkeys(("hreflang_lost", "watch_lost", "rich_result_lost"), _RESTORE),
    "host_down": Message("Check that the site is up, and that no firewall turns crawlers away."),
    "host_challenged": Message("Let the checks through the firewall, and make sure that Googlebot is let in too."),
    "address_blocked": Message("Correct the redirect or the DNS record, so that it leads to a public address."),
    "too_large": Message("Make the page smaller."),
    "drawn_by_script": Message("Search engines read such pages later and less surely. Draw them on the server."),
    "listing_free": Message("Unless the item really is free, write the price that is charged."),
}
_PASSWORD = Message("The page asks for a password. If search engines should find it, make it public.")


def title(finding: Finding) -> Message:
    if words := _TITLES.get(finding.code):
        return words.filled(key=finding.key)
    return headlines.title(finding.code, finding.key, regression=bool(finding.last_good_at))


def advice(code: str, key: str) -> Message:
    return _PASSWORD if (code, key) == ("http_error", "401") else _ADVICE.get(code) or codes.advice(code, key)
