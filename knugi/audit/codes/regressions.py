"""Findings that only a page's own past can show."""

from knugi.audit.codes.code import ERROR, WARNING, Code
from knugi.messages import Message

REGRESSIONS = {
    "canonical_foreign": Code(
        ERROR,
        Message("The canonical now points at another host"),
        Message("The page now names %(url)s as its canonical."),
        Message(
            "Correct the site’s base address. It often comes from the settings of a staging site or a "
            "developer’s machine."
        ),
        accepted_as=("url",),
    ),
    "canonical_lost": Code(
        WARNING,
        Message("The canonical is gone"),
        Message("The page named %(before)s as its canonical, and now names none."),
        Message("Restore the canonical link in the head."),
    ),
    "hreflang_lost": Code(
        WARNING,
        Message("hreflang links are gone"),
        Message("The page no longer links to its versions for: %(languages)s."),
        Message("Restore the links, or searchers will be shown the wrong language."),
        may_be_intended=True,
        accepted_as=("languages",),
    ),
    "became_nofollow": Code(
        WARNING,
        Message("The page has become nofollow"),
        Message("The page now tells search engines not to follow its links."),
        Message("Remove nofollow from the robots meta tag or the X-Robots-Tag header."),
    ),
    "became_nosnippet": Code(
        WARNING,
        Message("The page has become nosnippet"),
        Message("The page now tells search engines to show no text from it."),
        Message("Remove nosnippet or max-snippet:0 from the robots meta tag or the X-Robots-Tag header."),
    ),
    "tag_lost": Code(
        WARNING,
        Message("An analytics tag is gone"),
        Message("The page no longer has %(tags)s."),
        Message("Restore the snippet: visits are not being counted, and cannot be counted later."),
        may_be_intended=True,
        accepted_as=("tags",),
    ),
    "head_lost": Code(
        WARNING,
        Message("Several tags of the head are gone"),
        Message("The page has lost these together: %(tags)s."),
        Message("Check the part of the template, or the SEO plug-in, that writes the head."),
        accepted_as=("tags",),
    ),
    "watch_lost": Code(
        WARNING,
        Message("The watched field “%(key)s” is gone"),
        Message("The field was “%(before)s”, and its selector now matches nothing."),
        Message("Restore that part of the page. If its markup was changed, correct the selector under Settings."),
    ),
    "placeholder": Code(
        ERROR,
        Message("A title, description or h1 shows a placeholder"),
        Message("“%(placeholder)s” stands where a value should: “%(after)s”"),
        Message("The template did not get its value. Check the variable’s name and the data behind it."),
        accepted_as=("placeholder",),
    ),
    "script_changed": Code(
        WARNING,
        Message("The page has changed between Japanese and another language"),
        Message("The page’s text is now in another script than before."),
        Message("Check the translations, and how the site chooses a language."),
        may_be_intended=True,
    ),
    "price_zero": Code(
        ERROR,
        Message("The price has become zero"),
        Message("The price in the structured data was %(before)s, and is now 0."),
        Message("Check the price’s source. For what is sold out, keep the price and set availability."),
    ),
    "price_jump": Code(
        ERROR,
        Message("The price has changed tenfold or more"),
        Message("The price in the structured data was %(before)s, and is now %(after)s."),
        Message("Look for a mistake in the unit, the decimal point or the currency."),
        may_be_intended=True,
    ),
    "merchant_listing_lost": Code(
        WARNING,
        Message("The merchant listing is lost"),
        Message("The product met Google’s rules for a merchant listing, and no longer does."),
        Message("Give the product an image, and an Offer with a price and a currency."),
    ),
    "redirect_stopped": Code(
        WARNING,
        Message("The page has stopped redirecting"),
        Message("The address redirected to %(before)s, and now answers itself."),
        Message("Restore the redirect. Rules for redirects are often lost when a server is moved."),
        may_be_intended=True,
    ),
    "became_slow": Code(
        WARNING,
        Message("The page has become slow"),
        Message("The answer took %(after)s, where it used to take %(before)s."),
        Message("Check the cache, the database and the server’s load. Googlebot crawls a slow site less."),
    ),
}
