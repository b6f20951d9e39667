"""What a page had."""

from knugi.audit.codes.code import ERROR, WARNING, About, Code, Confirmed, Explains, Harm
from knugi.audit.codes.words import FIELDS, RESTORE_IN_TEMPLATE
from knugi.messages import Message

REGRESSIONS = {
    # The canonical has moved to another host or port.
    "canonical_foreign": Code(
        About.LOSS,
        ERROR,
        Message("The canonical now points at another host"),
        Message("The page now names %(url)s as its canonical."),
        Message(
            "Correct the site’s base address. It often comes from the settings of a staging site or a "
            "developer’s machine."
        ),
        accepted_as=("url",),
        harm=Harm.PAGE,
        hides=("canonical_moved", "canonical_elsewhere", "canonical_lost", "private_address"),
        headline=Message("%(pages)s now have a canonical on another host"),
        compares=FIELDS["canonical"],
        explains=Explains.ITS_CANONICAL,
    ),
    # The canonical is gone.
    "canonical_lost": Code(
        About.LOSS,
        WARNING,
        Message("The canonical is gone"),
        Message("The page named %(before)s as its canonical, and now names none."),
        Message("Restore the canonical link in the head."),
        spreads=True,
        hides=("canonical_moved", "canonical_foreign"),
        head_tag="canonical",
        headline=Message("%(pages)s lost their canonical"),
        compares=FIELDS["canonical"],
    ),
    # A language's link is gone, and none has taken its place.
    "hreflang_lost": Code(
        About.LOSS,
        WARNING,
        Message("hreflang links are gone"),
        Message("The page no longer links to its versions for: %(languages)s."),
        Message("Restore the links, or searchers will be shown the wrong language."),
        may_be_intended=True,
        accepted_aspect="hreflang",
        spreads=True,
        head_tag="hreflang",
        headline=Message("%(pages)s lost hreflang links"),
        client_advice=RESTORE_IN_TEMPLATE,
        fields=("hreflang",),
        explains=Explains.NO_LINK_BACK,
    ),
    # It has gained `nofollow`.
    "became_nofollow": Code(
        About.LOSS,
        WARNING,
        Message("The page has become nofollow"),
        Message("The page now tells search engines not to follow its links."),
        Message("Remove nofollow from the robots meta tag or the X-Robots-Tag header."),
        spreads=True,
        headline=Message("%(pages)s became nofollow"),
        fields=("robots",),
    ),
    # It has gained `nosnippet` or `max-snippet:0`.
    "became_nosnippet": Code(
        About.LOSS,
        WARNING,
        Message("The page has become nosnippet"),
        Message("The page now tells search engines to show no text from it."),
        Message("Remove nosnippet or max-snippet:0 from the robots meta tag or the X-Robots-Tag header."),
        spreads=True,
        fields=("robots",),
    ),
    # An id is gone from its scripts: Google's tags, Meta Pixel, Clarity, Hotjar, Matomo, Adobe Launch, Plausible,
    # Fathom, Umami, GoatCounter, Cloudflare or Simple Analytics. It is only a change when a first tag manager or
    # another service of the same kind has come in its place, or when the id is of Universal Analytics.
    "tag_lost": Code(
        About.LOSS,
        WARNING,
        Message("An analytics tag is gone"),
        Message("The page no longer has %(tags)s."),
        Message("Restore the snippet: visits are not being counted, and cannot be counted later."),
        may_be_intended=True,
        accepted_aspect="tags",
        spreads=True,
        head_tag="analytics",
        headline=Message("%(pages)s lost an analytics tag"),
        compares=FIELDS["tags"],
    ),
    # Three of title, description, canonical, hreflang, analytics, viewport, share tags and ownership tag are gone
    # together. It stands in for them, and for structured data that went with them, which makes it an error.
    "head_lost": Code(
        About.LOSS,
        WARNING,
        Message("Several tags of the head are gone"),
        Message("The page has lost these together: %(tags)s."),
        Message("Check the part of the template, or the SEO plug-in, that writes the head."),
        accepted_as=("tags",),
        spreads=True,
        is_grave=lambda values: "has_data" in values,
        headline=Message("%(pages)s lost several tags of the head"),
        fields=("title", "description", "canonical", "hreflang"),
        explains=Explains.NO_LINK_BACK,
    ),
    # A listing keeps its links and has lost the text beside them.
    "excerpts_lost": Code(
        About.LOSS,
        WARNING,
        Message("A listing has lost its excerpts"),
        Message("The page still has its links, but the text beside them is gone."),
        Message("Check the listing’s template, and the summaries that fill it."),
        spreads=True,
        may_be_intended=True,
        headline=Message("%(pages)s lost their excerpts"),
        compares=Message("Page text"),
        client_advice=RESTORE_IN_TEMPLATE,
    ),
    # A watched field no longer matches.
    "watch_lost": Code(
        About.LOSS,
        WARNING,
        Message("The watched field “%(key)s” is gone"),
        Message("The field was “%(before)s”, and its selector now matches nothing."),
        Message("Restore that part of the page. If its markup was changed, correct the selector under Settings."),
        spreads=True,
        client_advice=RESTORE_IN_TEMPLATE,
    ),
    # The title, description or h1 has gained `{title}`, `%%title%%` or the like, or `undefined` or `null` in the place
    # of its words. A label that is only added, such as `{NEW}`, is none.
    "placeholder": Code(
        About.LOSS,
        ERROR,
        Message("A title, description or h1 shows a placeholder"),
        Message("“%(placeholder)s” stands where a value should: “%(after)s”"),
        Message("The template did not get its value. Check the variable’s name and the data behind it."),
        accepted_as=("placeholder",),
        hides=("template_shown",),
        headline=Message("%(pages)s now show a placeholder"),
    ),
    # Its text has turned from Japanese to Latin script, or the other way.
    "script_changed": Code(
        About.LOSS,
        WARNING,
        Message("The page has changed between Japanese and another language"),
        Message("The page’s text is now in another script than before."),
        Message("Check the translations, and how the site chooses a language."),
        may_be_intended=True,
        spreads=True,
    ),
    # A product's price has become 0.
    "price_zero": Code(
        About.OFFER,
        ERROR,
        Message("The price has become zero"),
        Message("The price in the structured data was %(before)s, and is now 0."),
        Message("Check the price’s source. For what is sold out, keep the price and set availability."),
        hides=("merchant_listing_lost", "listing_free", "price_jump"),
        headline=Message("%(pages)s now have a price of zero"),
        compares=Message("Price"),
        accepted_aspect="prices",
    ),
    # A product's price has changed tenfold. A price that was absent for a while is compared with its last one.
    "price_jump": Code(
        About.OFFER,
        ERROR,
        Message("The price has changed tenfold or more"),
        Message("The price in the structured data was %(before)s, and is now %(after)s."),
        Message("Look for a mistake in the unit, the decimal point or the currency."),
        may_be_intended=True,
        compares=Message("Price"),
        accepted_aspect="prices",
    ),
    # Its product met the rules for a merchant listing, and no longer does.
    "merchant_listing_lost": Code(
        About.OFFER,
        WARNING,
        Message("The merchant listing is lost"),
        Message("The product met Google’s rules for a merchant listing, and no longer does."),
        Message("Give the product an image, and an Offer with a price and a currency."),
        spreads=True,
    ),
    # An address that always redirected, or whose redirect was accepted, answers itself.
    "redirect_stopped": Code(
        About.REDIRECT,
        WARNING,
        Message("The page has stopped redirecting"),
        Message("The address redirected to %(before)s, and now answers itself."),
        Message("Restore the redirect. Rules for redirects are often lost when a server is moved."),
        may_be_intended=True,
        spreads=True,
        headline=Message("%(pages)s stopped redirecting"),
        compares=FIELDS["redirect"],
    ),
    # It answers many times slower than usual, and takes seconds.
    "became_slow": Code(
        About.SPEED,
        WARNING,
        Message("The page has become slow"),
        Message("The answer took %(after)s, where it used to take %(before)s."),
        Message("Check the cache, the database and the server’s load. Googlebot crawls a slow site less."),
        confirmed=Confirmed.ALWAYS,
        spreads=True,
        headline=Message("%(pages)s became slow"),
        compares=Message("Response time"),
    ),
}
