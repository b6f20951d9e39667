"""Findings about titles, descriptions and headings."""

from knugi.audit.codes.code import NOTICE, WARNING, Code
from knugi.messages import Message

TEXTS = {
    "title_missing": Code(
        WARNING,
        Message("The title is missing"),
        Message("The page has no title, or an empty one."),
        Message("Give the page a <title> that says what it is about."),
    ),
    "title_repeated": Code(
        WARNING,
        Message("There is more than one title"),
        Message("The page has the title “%(first)s” and also “%(second)s”."),
        Message("Keep one <title>. A theme and a plug-in may each be writing one."),
    ),
    "title_shared": Code(
        WARNING,
        Message("Pages share a title"),
        Message("Another page also has the title “%(title)s”."),
        Message("Give each page its own title, or name one of the pages as the canonical of the others."),
        accepted_as=("title",),
    ),
    "title_long": Code(
        NOTICE,
        Message("The title is long"),
        Message("The title “%(text)s” is %(width)s columns wide. Search results show about %(limit)s."),
        Message("Put the important words first, or shorten it. A Japanese character takes two columns."),
    ),
    "description_missing": Code(
        WARNING,
        Message("The description is missing"),
        Message("The page has no meta description, or an empty one."),
        Message("Add a meta description that sums up the page."),
    ),
    "description_repeated": Code(
        WARNING,
        Message("There is more than one description"),
        Message("The page has the description “%(first)s” and also “%(second)s”."),
        Message("Keep one meta description. A theme and a plug-in may each be writing one."),
    ),
    "description_long": Code(
        NOTICE,
        Message("The description is long"),
        Message("The description “%(text)s” is %(width)s columns wide. Search results show at most about %(limit)s."),
        Message("Put the important words first, or shorten it. A Japanese character takes two columns."),
    ),
    "h1_missing": Code(
        WARNING,
        Message("The h1 is missing"),
        Message("The page has no h1, or an empty one."),
        Message("Mark the page’s main heading as <h1>."),
    ),
    "h1_repeated": Code(
        NOTICE,
        Message("There is more than one h1"),
        Message("The page has the h1 “%(first)s” and also “%(second)s”."),
        Message("Keep <h1> for the main heading, and use <h2> for the others."),
    ),
    "watch_unmatched": Code(
        WARNING,
        Message("The watched field “%(key)s” matches nothing"),
        Message("The selector %(selector)s has matched on none of the pages that were read with it."),
        Message("Correct the selector under the product’s Settings. It must match the HTML as the server sends it."),
    ),
    "watch_unread": Code(
        WARNING,
        Message("A watched field could not be read"),
        Message("The page, or what a selector matches in it, is too large, so a watched field was not compared."),
        Message("Make the selector match only the value, or make the page smaller."),
    ),
}
