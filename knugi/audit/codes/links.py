"""What can be wrong with links, and with what they point at."""

from knugi.audit.codes.code import ERROR, WARNING, Code
from knugi.messages import Message

_USED = Message("Pages that point at it: %(count)s, such as %(page)s.")
_FAILS = Message("%(cause)s Pages that point at it: %(count)s, such as %(page)s.")
_RESTORE = Message("Restore the file, or correct its address in the pages.")
_NO_FILE = Message(
    "The file is probably missing, and the server sends a page in its place. Restore it or correct its address."
)
_RELINK = Message("Correct or remove the link, or redirect its address to the right page.")
_NAME_THE_PAGE = Message("Name the address of an indexable page that answers by itself.")

LINKS = {
    "asset_broken": Code(ERROR, Message("A stylesheet or script fails (%(key)s)"), _FAILS, _RESTORE),
    "asset_is_page": Code(ERROR, Message("A stylesheet or script is answered with a page"), _USED, _NO_FILE),
    "asset_blocked": Code(
        ERROR,
        Message("robots.txt bars Googlebot from a stylesheet or script"),
        _USED,
        Message("Allow it in robots.txt. Without it, Google cannot draw the pages as visitors see them."),
    ),
    "asset_local": Code(
        ERROR,
        Message("A stylesheet or script is at localhost or a private address"),
        _USED,
        Message("Visitors cannot reach it. Correct the address that the site was built with."),
    ),
    "link_broken": Code(WARNING, Message("A link is broken (%(key)s)"), _FAILS, _RELINK),
    "outside_link_broken": Code(WARNING, Message("A link to another site is broken (%(key)s)"), _FAILS, _RELINK),
    "image_broken": Code(WARNING, Message("An image is broken (%(key)s)"), _FAILS, _RESTORE),
    "image_is_page": Code(WARNING, Message("An image is answered with a page"), _USED, _NO_FILE),
    "canonical_broken": Code(WARNING, Message("A canonical’s target is broken (%(key)s)"), _FAILS, _NAME_THE_PAGE),
    "hreflang_broken": Code(WARNING, Message("An hreflang link’s target is broken (%(key)s)"), _FAILS, _NAME_THE_PAGE),
    "canonical_to_redirect": Code(WARNING, Message("A canonical leads to a redirect"), _USED, _NAME_THE_PAGE),
    "canonical_to_noindex": Code(WARNING, Message("A canonical leads to a noindex page"), _USED, _NAME_THE_PAGE),
    "hreflang_to_redirect": Code(WARNING, Message("An hreflang link leads to a redirect"), _USED, _NAME_THE_PAGE),
    "hreflang_to_noindex": Code(WARNING, Message("An hreflang link leads to a noindex page"), _USED, _NAME_THE_PAGE),
    "mixed_content": Code(
        WARNING,
        Message("An https page loads a file over http"),
        _USED,
        Message("Load it over https. Browsers refuse such stylesheets and scripts, and may refuse such images."),
    ),
    "hreflang_unreturned": Code(
        WARNING,
        Message("An hreflang link has no link back"),
        Message("%(url)s has no hreflang link back to this page."),
        Message("Google ignores the link unless both pages name each other."),
    ),
    "sitemap_to_redirect": Code(
        WARNING,
        Message("The sitemap lists a redirect"),
        Message("The sitemap lists this address, which redirects."),
        _NAME_THE_PAGE,
    ),
    "sitemap_to_noindex": Code(
        WARNING,
        Message("The sitemap lists a noindex page"),
        Message("The sitemap lists this page, which says noindex."),
        Message("Take the page out of the sitemap, or remove its noindex."),
    ),
    "page_unlinked": Code(
        WARNING,
        Message("Nothing links to the page"),
        Message("No other page of the product links to it."),
        Message("Link to it, so that visitors and search engines find it. If an unlisted page does, add that page."),
    ),
}

ASSET_CODES = ("asset_broken", "asset_is_page", "asset_blocked", "asset_local")
# Errors when they are regressions on much of a group or of the site.
SPREADING_CODES = ("link_broken", "image_broken", "image_is_page", "canonical_broken", "hreflang_broken")
