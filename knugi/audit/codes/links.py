"""Links and assets."""

from knugi.audit.codes.code import ERROR, WARNING, About, Code, Confirmed, Harm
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
    # A stylesheet or script fails.
    "asset_broken": Code(
        About.ASSET, ERROR, Message("A stylesheet or script fails (%(key)s)"), _FAILS, _RESTORE, harm=Harm.PAGE
    ),
    # It is answered with a page.
    "asset_is_page": Code(
        About.ASSET, ERROR, Message("A stylesheet or script is answered with a page"), _USED, _NO_FILE, harm=Harm.PAGE
    ),
    # robots.txt bars Googlebot from it.
    "asset_blocked": Code(
        About.ASSET,
        ERROR,
        Message("robots.txt bars Googlebot from a stylesheet or script"),
        _USED,
        Message("Allow it in robots.txt. Without it, Google cannot draw the pages as visitors see them."),
        confirmed=Confirmed.NEVER,
    ),
    # It is at localhost, or at a private address outside `KNUGI_ALLOW_NETWORKS`.
    "asset_local": Code(
        About.ASSET,
        ERROR,
        Message("A stylesheet or script is at localhost or a private address"),
        _USED,
        Message("Visitors cannot reach it. Correct the address that the site was built with."),
        harm=Harm.PAGE,
        confirmed=Confirmed.NEVER,
    ),
    # A link's target fails.
    "link_broken": Code(About.TARGET, WARNING, Message("A link is broken (%(key)s)"), _FAILS, _RELINK, spreads=True),
    # A target of any kind fails on a host that is not the product's.
    "outside_link_broken": Code(
        About.TARGET, WARNING, Message("A link to another site is broken (%(key)s)"), _FAILS, _RELINK
    ),
    # An image fails, or is at localhost or a private address.
    "image_broken": Code(
        About.TARGET, WARNING, Message("An image is broken (%(key)s)"), _FAILS, _RESTORE, spreads=True, about_file=True
    ),
    # An image is answered with a page.
    "image_is_page": Code(
        About.TARGET,
        WARNING,
        Message("An image is answered with a page"),
        _USED,
        _NO_FILE,
        spreads=True,
        about_file=True,
    ),
    # A canonical's target fails, unless the page has an open finding that its canonical has moved.
    "canonical_broken": Code(
        About.TARGET, WARNING, Message("A canonical’s target is broken (%(key)s)"), _FAILS, _NAME_THE_PAGE, spreads=True
    ),
    # An hreflang link's target fails.
    "hreflang_broken": Code(
        About.TARGET,
        WARNING,
        Message("An hreflang link’s target is broken (%(key)s)"),
        _FAILS,
        _NAME_THE_PAGE,
        spreads=True,
    ),
    # A canonical names another address, which redirects.
    "canonical_to_redirect": Code(
        About.TARGET, WARNING, Message("A canonical leads to a redirect"), _USED, _NAME_THE_PAGE
    ),
    # It names another page, which is noindex.
    "canonical_to_noindex": Code(
        About.TARGET, WARNING, Message("A canonical leads to a noindex page"), _USED, _NAME_THE_PAGE
    ),
    # An hreflang link names an address that redirects.
    "hreflang_to_redirect": Code(
        About.TARGET, WARNING, Message("An hreflang link leads to a redirect"), _USED, _NAME_THE_PAGE
    ),
    # It names a noindex page.
    "hreflang_to_noindex": Code(
        About.TARGET, WARNING, Message("An hreflang link leads to a noindex page"), _USED, _NAME_THE_PAGE
    ),
    # An https page has an http stylesheet, script or image.
    "mixed_content": Code(
        About.TARGET,
        WARNING,
        Message("An https page loads a file over http"),
        _USED,
        Message("Load it over https. Browsers refuse such stylesheets and scripts, and may refuse such images."),
        about_file=True,
    ),
    # A page's hreflang link names a page of the product that does not name it back.
    "hreflang_unreturned": Code(
        About.LINKED_PAGE,
        WARNING,
        Message("An hreflang link has no link back"),
        Message("%(url)s has no hreflang link back to this page."),
        Message("Google ignores the link unless both pages name each other."),
    ),
    # The product's sitemap lists a redirect.
    "sitemap_to_redirect": Code(
        About.LINKED_PAGE,
        WARNING,
        Message("The sitemap lists a redirect"),
        Message("The sitemap lists this address, which redirects."),
        _NAME_THE_PAGE,
    ),
    # It lists a noindex page.
    "sitemap_to_noindex": Code(
        About.LINKED_PAGE,
        WARNING,
        Message("The sitemap lists a noindex page"),
        Message("The sitemap lists this page, which says noindex."),
        Message("Take the page out of the sitemap, or remove its noindex."),
    ),
    # No other page links to an indexable page, once all that could have been read. An error when many have lost their
    # links.
    "page_unlinked": Code(
        About.LINKED_PAGE,
        WARNING,
        Message("Nothing links to the page"),
        Message("No other page of the product links to it."),
        Message("Link to it, so that visitors and search engines find it. If an unlisted page does, add that page."),
        spreads=True,
    ),
}
