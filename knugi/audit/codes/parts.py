"""The parts of a page."""

from knugi.audit.codes.code import NOTICE, WARNING, About, Code, Confirmed
from knugi.audit.codes.words import FIELDS, RESTORE_IN_TEMPLATE
from knugi.messages import Message

PARTS = {
    # The viewport tag is gone or empty.
    "viewport_lost": Code(
        About.LOSS,
        WARNING,
        Message("The viewport tag is gone"),
        Message("The page has no viewport tag any more, so phones show it shrunk."),
        Message("Restore the viewport meta tag in the head."),
        spreads=True,
        head_tag="viewport",
        headline=Message("%(pages)s lost their viewport tag"),
        fields=("meta:viewport",),
    ),
    # Its share image is gone, or all of Open Graph. A tag that gives way to its twin at X, or the other way, is not.
    "share_tags_lost": Code(
        About.LOSS,
        WARNING,
        Message("Share tags are gone"),
        Message("The page no longer has %(tags)s."),
        Message("Restore the Open Graph tags, or shared links will show without their picture and words."),
        may_be_intended=True,
        accepted_aspect="share_tags",
        spreads=True,
        head_tag="Open Graph",
        headline=Message("%(pages)s lost share tags"),
        compares=Message("Share tags"),
    ),
    # The front page has lost `google-site-verification`.
    "ownership_lost": Code(
        About.LOSS,
        WARNING,
        Message("Search Console’s ownership tag is gone"),
        Message("The page no longer has its google-site-verification tag."),
        Message("Restore the tag. Unless the site is verified in another way, its owners lose Search Console."),
        may_be_intended=True,
        head_tag="google-site-verification",
        fields=("meta:google-site-verification",),
    ),
    # A form is gone, and no other form, frame, or form service's script or link has come. An error where it was the
    # only form of its own on a page that is alone of its kind: in no group, at the top of the site, or a contact page.
    "form_lost": Code(
        About.LOSS,
        WARNING,
        Message("A form is gone"),
        Message("The page has lost a form (%(lost)s), and nothing has taken its place."),
        Message("Check the template, and the plug-in or app that draws the form."),
        confirmed=Confirmed.ALWAYS,
        may_be_intended=True,
        accepted_aspect="forms",
        spreads=True,
        is_grave=lambda values: bool(values.get("only")),
        hides=("shortcode_shown",),
        headline=Message("%(pages)s lost a form"),
        compares=FIELDS["form"],
        client_advice=RESTORE_IN_TEMPLATE,
    ),
    # A product was in stock and is not, by its structured data, or else its tags, button and labels. It stands in for a
    # lost form, and is an error only when nearly all products go together.
    "sold_out": Code(
        About.LOSS,
        NOTICE,
        Message("Products have gone out of stock"),
        Message("The product was in stock, and no longer is."),
        Message("If nearly all products went together, check the stock feed and the shop’s settings."),
        may_be_intended=True,
        spreads=True,
        spreads_among="in_stock",
        hides=("form_lost",),
        headline=Message("%(pages)s went out of stock"),
    ),
    # A new link, form or share image leads to localhost, a private address, a name such as `.local`, or one of the
    # product's staging hosts. A link that spells out its host, as in a manual, does not count.
    "private_address": Code(
        About.LOSS,
        WARNING,
        Message("A link, form or share image leads to %(key)s"),
        Message("The page now leads to %(url)s, which is a private or staging address."),
        Message(
            "Correct the site’s base address. It often comes from the settings of a staging site or a "
            "developer’s machine."
        ),
        spreads=True,
        reads="links",
    ),
    # Its text has gained a warning of PHP, Liquid or the like.
    "server_warning": Code(
        About.LOSS,
        WARNING,
        Message("A server’s warning shows in the text"),
        Message("The page now shows “%(sample)s”."),
        Message("Fix what the warning names, and have the server log its warnings instead of showing them."),
        spreads=True,
        is_doubtful=lambda values: bool(values.get("in_prose")),
        # Printed before the doctype, it ends the head.
        hides=("canonical_misplaced", "hreflang_misplaced"),
        headline=Message("%(pages)s now show a server’s warning"),
    ),
    # It has gained `{{ price }}`, `<%= name %>`, `[object Object]` or the like. Double braces do not count on a page
    # that uses Vue or Angular.
    "template_shown": Code(
        About.LOSS,
        WARNING,
        Message("A template’s code shows in the text"),
        Message("The page now shows “%(sample)s”."),
        Message("The template did not get its value. Check the variable’s name and the data behind it."),
        spreads=True,
        is_doubtful=lambda values: bool(values.get("in_prose")),
        headline=Message("%(pages)s now show a template’s code"),
    ),
    # The text has gained `[contact-form-7 id="1"]` or the like.
    "shortcode_shown": Code(
        About.LOSS,
        WARNING,
        Message("A shortcode shows in the text"),
        Message("The page now shows “%(sample)s”."),
        Message("Switch the plug-in that expands the shortcode back on, or remove the shortcode."),
        spreads=True,
        is_doubtful=lambda values: bool(values.get("in_prose")),
        headline=Message("%(pages)s now show a shortcode"),
    ),
}
