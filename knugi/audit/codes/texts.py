"""Titles, descriptions and headings."""

from knugi.audit.codes.code import NOTICE, WARNING, About, Code
from knugi.messages import Message

TEXTS = {
    # No title, or an empty one.
    "title_missing": Code(
        About.CONTENT,
        WARNING,
        Message("The title is missing"),
        Message("The page has no title, or an empty one."),
        Message("Give the page a <title> that says what it is about."),
        spreads=True,
        head_tag="title",
        lost_title=Message("The title is gone"),
        headline=Message("%(pages)s lost their title"),
        fields=("title",),
    ),
    # More than one `<title>`.
    "title_repeated": Code(
        About.CONTENT,
        WARNING,
        Message("There is more than one title"),
        Message("The page has the title “%(first)s” and also “%(second)s”."),
        Message("Keep one <title>. A theme and a plug-in may each be writing one."),
        fields=("title",),
    ),
    # Another page of the product has the same title.
    "title_shared": Code(
        About.SITE,
        WARNING,
        Message("Pages share a title"),
        Message("Another page also has the title “%(title)s”."),
        Message("Give each page its own title, or name one of the pages as the canonical of the others."),
        accepted_as=("title",),
        spreads=True,
        spreads_by="title",
        fields=("title",),
    ),
    # The title is over 70 columns, of which a Japanese character takes two.
    "title_long": Code(
        About.CONTENT,
        NOTICE,
        Message("The title is long"),
        Message("The title “%(text)s” is %(width)s columns wide. Search results show about %(limit)s."),
        Message("Put the important words first, or shorten it. A Japanese character takes two columns."),
        fields=("title",),
    ),
    # No meta description, or an empty one.
    "description_missing": Code(
        About.CONTENT,
        WARNING,
        Message("The description is missing"),
        Message("The page has no meta description, or an empty one."),
        Message("Add a meta description that sums up the page."),
        spreads=True,
        head_tag="description",
        lost_title=Message("The description is gone"),
        headline=Message("%(pages)s lost their description"),
        fields=("description",),
    ),
    # More than one meta description.
    "description_repeated": Code(
        About.CONTENT,
        WARNING,
        Message("There is more than one description"),
        Message("The page has the description “%(first)s” and also “%(second)s”."),
        Message("Keep one meta description. A theme and a plug-in may each be writing one."),
        fields=("description",),
    ),
    # The description is over 240 columns.
    "description_long": Code(
        About.CONTENT,
        NOTICE,
        Message("The description is long"),
        Message("The description “%(text)s” is %(width)s columns wide. Search results show at most about %(limit)s."),
        Message("Put the important words first, or shorten it. A Japanese character takes two columns."),
        fields=("description",),
    ),
    # No h1 with text, or with an image that has alt text.
    "h1_missing": Code(
        About.CONTENT,
        WARNING,
        Message("The h1 is missing"),
        Message("The page has no h1, or an empty one."),
        Message("Mark the page’s main heading as <h1>."),
        spreads=True,
        lost_title=Message("The h1 is gone"),
        headline=Message("%(pages)s lost their h1"),
        fields=("h1",),
    ),
    # More than one h1.
    "h1_repeated": Code(
        About.CONTENT,
        NOTICE,
        Message("There is more than one h1"),
        Message("The page has the h1 “%(first)s” and also “%(second)s”."),
        Message("Keep <h1> for the main heading, and use <h2> for the others."),
        fields=("h1",),
    ),
    # The selector has matched on none of the pages that were read with it.
    "watch_unmatched": Code(
        About.SITE,
        WARNING,
        Message("The watched field “%(key)s” matches nothing"),
        Message("The selector %(selector)s has matched on none of the pages that were read with it."),
        Message("Correct the selector under the product’s Settings. It must match the HTML as the server sends it."),
        about_monitoring=True,
    ),
    # The page or the matches are past the bounds below. The rest of the page is checked as usual.
    "watch_unread": Code(
        About.CONTENT,
        WARNING,
        Message("A watched field could not be read"),
        Message("The page, or what a selector matches in it, is too large, so a watched field was not compared."),
        Message("Make the selector match only the value, or make the page smaller."),
        about_monitoring=True,
    ),
}
