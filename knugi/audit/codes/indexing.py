"""Findings about what keeps a page out of the index, or points search engines elsewhere."""

from knugi.audit.codes.code import ERROR, NOTICE, WARNING, Code
from knugi.messages import Message

INDEXING = {
    "became_noindex": Code(
        ERROR,
        Message("The page has become noindex"),
        Message("The page was indexable, and now says noindex."),
        Message(
            "Remove noindex from the robots meta tag or the X-Robots-Tag header. It often comes from a staging site’s"
            " settings."
        ),
    ),
    "became_blocked": Code(
        ERROR,
        Message("robots.txt now blocks Googlebot"),
        Message("The page was indexable, and robots.txt now bars Googlebot from it."),
        Message("Remove the Disallow rule that matches this page. It often comes from a staging site’s robots.txt."),
    ),
    "noindex": Code(
        NOTICE,
        Message("The page is noindex"),
        Message("The page says noindex, and Knugi has never seen it indexable."),
        Message(
            "If the page should be found in search, remove noindex from the robots meta tag or the X-Robots-Tag header."
        ),
    ),
    "blocked": Code(
        NOTICE,
        Message("robots.txt blocks Googlebot"),
        Message("robots.txt bars Googlebot from the page, and Knugi has never seen it indexable."),
        Message("If the page should be found in search, remove the Disallow rule that matches it."),
    ),
    "page_expired": Code(
        WARNING,
        Message("The page has expired from search"),
        Message("unavailable_after is %(value)s, which has passed."),
        Message("Google treats the page as noindex. If it should still be found, update or remove the date."),
    ),
    "canonical_moved": Code(
        WARNING,
        Message("The canonical now points elsewhere"),
        Message("The page was indexable, and now names %(url)s as its canonical."),
        Message("Unless the page has become a copy of that one, make the canonical its own address."),
        accepted_as=("url",),
    ),
    "canonical_elsewhere": Code(
        NOTICE,
        Message("The canonical points elsewhere"),
        Message("The page names %(url)s as its canonical."),
        Message("Search engines will show that address instead. Consider listing it in the product."),
        accepted_as=("url",),
    ),
    "canonical_conflict": Code(
        WARNING,
        Message("The canonicals conflict"),
        Message("The page names both %(first)s and %(second)s as its canonical."),
        Message("Keep one canonical, in the head or in the Link header. Google may ignore all that conflict."),
        accepted_as=("first", "second"),
    ),
    "canonical_misplaced": Code(
        WARNING,
        Message("A canonical is outside the head"),
        Message("The canonical link to %(url)s is in the body, where Google ignores it."),
        Message("Move it into the head. An element such as <div> or <img> in the head ends the head early."),
        accepted_as=("url",),
    ),
    "canonical_invalid": Code(
        WARNING,
        Message("The canonical is not a web address"),
        Message("The canonical “%(url)s” is not an http or https address."),
        Message("Write the page’s full address in the canonical link."),
        accepted_as=("url",),
    ),
    "meta_refresh": Code(
        WARNING,
        Message("The page redirects by a refresh"),
        Message("A refresh sends visitors on to %(url)s."),
        Message("Remove the refresh, or use an HTTP redirect if the page has moved."),
        accepted_as=("url",),
    ),
    "hreflang_misplaced": Code(
        WARNING,
        Message("An hreflang link is outside the head"),
        Message("The hreflang link to %(url)s is in the body, where Google ignores it."),
        Message("Move it into the head. An element such as <div> or <img> in the head ends the head early."),
    ),
    "html_too_long": Code(
        WARNING,
        Message("Google reads only part of the page"),
        Message("The HTML is larger than 2 MB. Googlebot reads no further than that, and neither does Knugi."),
        Message("Move inline scripts, styles and images into files of their own, or split the page."),
    ),
    "hreflang_invalid": Code(
        WARNING,
        Message("hreflang “%(key)s” is not valid"),
        Message("The link to %(url)s has hreflang “%(key)s”, which Google cannot read."),
        Message(
            "Use an ISO 639-1 language, with an ISO 3166-1 region if needed: ja, not jp; en-GB, not en-UK or en_GB."
        ),
    ),
}
