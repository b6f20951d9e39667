"""What a spot check can find beside the pages."""

from knugi.audit.codes.code import ERROR, Code
from knugi.messages import Message

SITE_FILES = {
    "sitemap_broken": Code(
        ERROR,
        Message("The sitemap can no longer be read"),
        Message("%(reason)s"),
        Message(
            "Mend the sitemap. If it has moved, give its new address in robots.txt and under Settings › URL source."
        ),
    ),
    "site_redirect_lost": Code(
        ERROR,
        Message("Another address of the site no longer redirects as it did"),
        Message("%(url)s used to redirect to %(before)s. %(reason)s"),
        Message("Restore the redirect. Links and bookmarks still use that address."),
    ),
}
