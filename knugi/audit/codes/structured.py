"""Structured data."""

from knugi.audit.codes.code import ERROR, NOTICE, WARNING, About, Code
from knugi.audit.codes.words import RESTORE_IN_TEMPLATE
from knugi.messages import Message

STRUCTURED = {
    # A JSON-LD block is not JSON. Line and column count from the start of the block. An empty block is no fault.
    "jsonld_invalid": Code(
        About.CONTENT,
        ERROR,
        Message("JSON-LD is not valid JSON"),
        Message("JSON-LD block %(block)s is not JSON at line %(line)s, column %(column)s: “%(excerpt)s”"),
        Message(
            "Write the block with a JSON encoder. Look for a trailing comma, a comment, or a raw quote or line break "
            "in a text."
        ),
    ),
    # schema.org has no such type.
    "type_unknown": Code(
        About.ITEM,
        ERROR,
        Message("schema.org has no type %(key)s"),
        Message("An item has the type “%(key)s”, which schema.org does not have."),
        Message("Check the spelling and the letter case against schema.org."),
    ),
    # A required property is missing or empty, or is a thing with nothing but a type.
    "property_missing": Code(
        About.ITEM,
        ERROR,
        Message("%(key)s is missing"),
        Message("%(key)s is required for the rich result, and is missing or empty."),
        Message("Add the property. Without it, Google shows no rich result for the item."),
        hides=("merchant_listing_lost",),
        bars_rich_result=True,
        lost_title=Message("%(key)s has gone missing"),
        headline=Message("%(pages)s now lack %(key)s"),
    ),
    # A required price, rating, count, date, currency, author or dataset description has the wrong form.
    "property_malformed": Code(
        About.ITEM,
        ERROR,
        Message("%(key)s is malformed"),
        Message("%(key)s is “%(value)s”. %(form)s"),
        Message(
            "Write the value for machines, not as it is displayed. In Microdata and RDFa, use the content attribute."
        ),
        hides=("merchant_listing_lost",),
        bars_rich_result=True,
    ),
    # The page had a rich-result type and has it no more.
    "rich_result_lost": Code(
        About.STRUCTURED_DATA,
        ERROR,
        Message("%(key)s structured data is gone"),
        Message("The page had structured data for a %(key)s rich result, and no longer has."),
        Message("Restore the markup."),
        may_be_intended=True,
        headline=Message("%(pages)s lost their %(key)s structured data"),
        client_advice=RESTORE_IN_TEMPLATE,
    ),
    # One JSON object has a key twice. As for Google, the block then gives no items.
    "jsonld_repeated_key": Code(
        About.CONTENT,
        WARNING,
        Message("JSON-LD repeats the key %(key)s"),
        Message("JSON-LD block %(block)s has “%(key)s” twice in one object, so Google ignores the whole block."),
        Message("Write each key once. Put several values in an array."),
    ),
    # A block holds its JSON inside a JSON string.
    "jsonld_encoded_twice": Code(
        About.CONTENT,
        WARNING,
        Message("JSON-LD is encoded twice"),
        Message("JSON-LD block %(block)s holds its JSON inside a quoted text, so Google finds no item in it."),
        Message("Hand the encoder the data itself, and not text that is already JSON."),
    ),
    # An offer's currency is not in ISO 4217, its `availability` is not one of schema.org's, or a rating's count is 0.
    "property_invalid": Code(
        About.ITEM,
        WARNING,
        Message("%(key)s has a value that Google rejects"),
        Message("%(key)s is “%(value)s”. %(form)s"),
        Message("Write the value for machines, not as it is displayed, or leave it out."),
    ),
    # A product with a priced Offer lacks the image or the currency that a merchant listing needs. A variant may inherit
    # its group's image.
    "listing_incomplete": Code(
        About.ITEM,
        WARNING,
        Message("%(key)s is missing for a merchant listing"),
        Message("%(key)s is required for a merchant listing, and is missing or empty."),
        Message("If the product can be bought on this page, add the property. The product snippet does not need it."),
    ),
    # Such a product's price is 0.
    "listing_free": Code(
        About.ITEM,
        WARNING,
        Message("A price of zero gives no merchant listing"),
        Message("An offer’s price is 0, and a merchant listing needs a price above that."),
        Message("Write the price that is charged."),
        may_be_intended=True,
        client_advice=Message("Unless the item really is free, write the price that is charged."),
    ),
    # An item has several reviews and no `aggregateRating`.
    "reviews_unrated": Code(
        About.ITEM,
        WARNING,
        Message("%(key)s has several reviews and no aggregateRating"),
        Message("%(key)s has more than one review, for which Google requires an aggregateRating."),
        Message("Add an aggregateRating with the average and the number of reviews."),
    ),
    # The reviewed or rated item is of a type for which Google shows no stars, such as Service or Article.
    "review_unsupported": Code(
        About.ITEM,
        WARNING,
        Message("Reviews of %(key)s give no stars"),
        Message("An item of the type %(key)s is reviewed or rated, and Google shows no stars for that type."),
        Message("Use a type that can be reviewed, such as Product, Book, Course or Event, or remove the rating."),
    ),
    # A JobPosting's `validThrough` has passed.
    "job_expired": Code(
        About.ITEM,
        WARNING,
        Message("The job posting has expired"),
        Message("validThrough is %(value)s, which has passed."),
        Message("If the job is still open, update the date. Otherwise remove the page or its JobPosting markup."),
    ),
    # A rich-result type has no schema.org context, or a misspelled one.
    "vocabulary_missing": Code(
        About.ITEM,
        WARNING,
        Message("%(key)s is not marked as schema.org’s"),
        Message("An item has the type “%(key)s” outside the schema.org vocabulary, so search engines ignore it."),
        Message("Set @context to https://schema.org, or write the type’s full address in itemtype."),
    ),
    # The item's type has no such property.
    "property_unknown": Code(
        About.ITEM,
        WARNING,
        Message("schema.org has no property %(key)s"),
        Message("%(key)s is not a property of that type, so search engines ignore it."),
        Message("Check the spelling, and which type the property belongs to, against schema.org."),
    ),
    # `priceValidUntil` has passed.
    "price_expired": Code(
        About.ITEM,
        WARNING,
        Message("The price has expired"),
        Message("priceValidUntil is %(value)s, which has passed."),
        Message("Update or remove the date. Google may hide a product whose price has expired."),
    ),
    # A breadcrumb has one step.
    "breadcrumb_short": Code(
        About.ITEM,
        NOTICE,
        Message("The breadcrumb has only one step"),
        Message("BreadcrumbList has one item, and a rich result needs at least two."),
        Message("List the pages above this one too. On a top page, one step does no harm."),
    ),
    # FAQPage, HowTo, ClaimReview, SpecialAnnouncement, estimated salary, course info, learning video, vehicle listing
    # or data-vocabulary.org.
    "rich_result_retired": Code(
        About.ITEM,
        NOTICE,
        Message("%(key)s no longer gives a rich result"),
        Message("Google has stopped showing rich results for %(key)s markup."),
        Message("The markup does no harm. Replace data-vocabulary.org with schema.org; other types may stay."),
    ),
    # The items pass a bound, so they are neither checked nor compared.
    "structured_data_large": Code(
        About.STRUCTURED_DATA,
        NOTICE,
        Message("The structured data is too large to check"),
        Message("The page has more structured data than Knugi keeps, so it was neither checked nor compared."),
        Message("Mark up only what the page is about."),
    ),
}
