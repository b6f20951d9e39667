"""Indexing."""

from knugi.audit.codes.code import ERROR, NOTICE, WARNING, About, Code, Confirmed, Explains, Harm
from knugi.messages import Message

INDEXING = {
    # A page that was indexable says noindex.
    "became_noindex": Code(
        About.INDEXING,
        ERROR,
        Message("The page has become noindex"),
        Message("The page was indexable, and now says noindex."),
        Message(
            "Remove noindex from the robots meta tag or the X-Robots-Tag header. It often comes from a staging site’s"
            " settings. If another page has taken its place, redirect it there."
        ),
        harm=Harm.PAGE,
        hides=("became_nofollow", "became_nosnippet"),
        headline=Message("%(pages)s are noindex"),
        fields=("robots",),
        explains=Explains.UNFIT_TARGET,
    ),
    # robots.txt bars Googlebot from a page that was indexable.
    "became_blocked": Code(
        About.ROBOTS_TXT,
        ERROR,
        Message("robots.txt now blocks Googlebot"),
        Message("The page was indexable, and robots.txt now bars Googlebot from it."),
        Message(
            "Remove the Disallow rule that matches this page. It often comes from a staging site’s robots.txt."
            " If another page has taken its place, redirect it there."
        ),
        harm=Harm.PAGE,
        confirmed=Confirmed.NEVER,
        headline=Message("%(pages)s are now blocked by robots.txt"),
        fields=("robots_txt",),
    ),
    # Noindex, on a page never seen indexable.
    "noindex": Code(
        About.INDEXING,
        NOTICE,
        Message("The page is noindex"),
        Message("The page says noindex, and Knugi has never seen it indexable."),
        Message(
            "If the page should be found in search, remove noindex from the robots meta tag or the X-Robots-Tag header."
        ),
        harm=Harm.PAGE,
        closes_to_search=True,
        reads="noindex",
        explains=Explains.UNFIT_TARGET,
    ),
    # robots.txt bars Googlebot from a page never seen indexable.
    "blocked": Code(
        About.ROBOTS_TXT,
        NOTICE,
        Message("robots.txt blocks Googlebot"),
        Message("robots.txt bars Googlebot from the page, and Knugi has never seen it indexable."),
        Message("If the page should be found in search, remove the Disallow rule that matches it."),
        harm=Harm.PAGE,
        closes_to_search=True,
    ),
    # The date of an `unavailable_after` rule is more than a day past.
    "page_expired": Code(
        About.INDEXING,
        WARNING,
        Message("The page has expired from search"),
        Message("unavailable_after is %(value)s, which has passed."),
        Message(
            "Google treats the page as noindex. If it should still be found, update or remove the date."
            " If another page has taken its place, redirect it there."
        ),
        harm=Harm.PAGE,
        reads="robots",
        fields=("robots",),
    ),
    # A page that was indexable names another as its canonical.
    "canonical_moved": Code(
        About.INDEXING,
        WARNING,
        Message("The canonical now points elsewhere"),
        Message("The page was indexable, and now names %(url)s as its canonical."),
        Message(
            "Unless the page has become a copy of that one, make the canonical its own address."
            " If that page has taken its place, redirect it there."
        ),
        accepted_as=("url",),
        harm=Harm.PAGE,
        spreads=True,
        hides=("canonical_foreign", "canonical_lost"),
        headline=Message("%(pages)s now have a canonical that points elsewhere"),
        fields=("canonical", "host"),
        explains=Explains.ITS_CANONICAL,
    ),
    # A page never seen indexable names another as its canonical.
    "canonical_elsewhere": Code(
        About.INDEXING,
        NOTICE,
        Message("The canonical points elsewhere"),
        Message("The page names %(url)s as its canonical."),
        Message("Search engines will show that address instead. Consider listing it in the product."),
        accepted_as=("url",),
        closes_to_search=True,
        reads="canonical",
        fields=("canonical",),
    ),
    # Two canonicals disagree.
    "canonical_conflict": Code(
        About.CONTENT,
        WARNING,
        Message("The canonicals conflict"),
        Message("The page names both %(first)s and %(second)s as its canonical."),
        Message("Keep one canonical, in the head or in the Link header. Google may ignore all that conflict."),
        accepted_as=("first", "second"),
        spreads=True,
        fields=("canonical",),
    ),
    # A canonical is in the body.
    "canonical_misplaced": Code(
        About.CONTENT,
        WARNING,
        Message("A canonical is outside the head"),
        Message("The canonical link to %(url)s is in the body, where Google ignores it."),
        Message("Move it into the head. An element such as <div> or <img> in the head ends the head early."),
        accepted_as=("url",),
        spreads=True,
        hides=("canonical_lost", "hreflang_misplaced", "hreflang_lost"),
        fields=("canonical",),
    ),
    # A canonical is no http or https address.
    "canonical_invalid": Code(
        About.CONTENT,
        WARNING,
        Message("The canonical is not a web address"),
        Message("The canonical “%(url)s” is not an http or https address."),
        Message("Write the page’s full address in the canonical link."),
        accepted_as=("url",),
        spreads=True,
        hides=("canonical_lost",),
        fields=("canonical",),
    ),
    # A refresh leads to another page within 30 s.
    "meta_refresh": Code(
        About.INDEXING,
        WARNING,
        Message("The page redirects by a refresh"),
        Message("A refresh sends visitors on to %(url)s."),
        Message("Remove the refresh, or use an HTTP redirect if the page has moved."),
        accepted_as=("url",),
        harm=Harm.PAGE,
        spreads=True,
        spreads_by="url",
        reads="refresh",
        fields=("refresh",),
    ),
    # An hreflang link is in the body, where it does not count.
    "hreflang_misplaced": Code(
        About.CONTENT,
        WARNING,
        Message("An hreflang link is outside the head"),
        Message("The hreflang link to %(url)s is in the body, where Google ignores it."),
        Message("Move it into the head. An element such as <div> or <img> in the head ends the head early."),
        spreads=True,
        hides=("hreflang_lost",),
        fields=("hreflang",),
        explains=Explains.NO_LINK_BACK,
    ),
    # The HTML is over 2 MB uncompressed. Googlebot reads no further, so only watched fields are read past that.
    "html_too_long": Code(
        About.CONTENT,
        WARNING,
        Message("Google reads only part of the page"),
        Message("The HTML is larger than 2 MB. Googlebot reads no further than that, and neither does Knugi."),
        Message("Move inline scripts, styles and images into files of their own, or split the page."),
    ),
    # Neither `x-default` nor an ISO 639-1 language with an optional script and ISO 3166-1 region.
    "hreflang_invalid": Code(
        About.CONTENT,
        WARNING,
        Message("hreflang “%(key)s” is not valid"),
        Message("The link to %(url)s has hreflang “%(key)s”, which Google cannot read."),
        Message(
            "Use an ISO 639-1 language, with an ISO 3166-1 region if needed: ja, not jp; en-GB, not en-UK or en_GB."
        ),
        fields=("hreflang",),
    ),
}
