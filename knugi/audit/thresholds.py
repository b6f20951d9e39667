"""Every number that decides whether something is a break. The comments make the table in the reference.

Text is measured in bytes of UTF-8 without white space, so a Japanese character counts as three letters.
"""

# A piece of text is repeated, and no page's own, when this share of a group's pages has it.
REPEATED_SHARE = 0.3
# Until that has been learnt, a piece is repeated when this many of the latest pages of other groups have it.
LATEST_PAGES = 3
# A new piece is part of every page, and makes up for no text that one has lost, when this share of those has it.
EVERYWHERE_SHARE = 0.75
# A page with less text of its own has too little to lose. If its h1 goes too, the second amount is enough.
LEAST_TEXT = 120
LEAST_TEXT_WITH_H1 = 20
# Its text is lost when no more than this share and this amount are left.
LOST_SHARE = 0.2
LOST_TEXT = 200
# Or when none of it is left, and what is new is no longer than a banner that came with the same deploy.
STRAY_TEXT = 60
# A listing links to this many pages, from its headings or below its own address.
LISTED_PAGES = 5
# A list of links is emptied when no more than this share of its linked text is left.
EMPTIED_SHARE = 0.05
# A page with no h1 is empty when no more text than this amount and this share is left, of at least the last amount.
EMPTY_TEXT = 40
EMPTY_SHARE = 0.25
LEAST_SHOWN = 30
# Scripts change a page's main text when they add, remove or replace this share of it, and `EMPTY_TEXT` at least.
SCRIPTED_SHARE = 0.25
# A notice or another page may have taken a page's place when no more than this share of its text is kept.
DISPLACED_SHARE = 0.5
# A notice's words make up this share of a heading above a short text, and the second share above a long one.
NOTICE_HEADING = 0.4
PLAIN_NOTICE_HEADING = 0.8
# A page whose text and menus are gone is replaced when it is down to this share, or its title is less alike than this.
REPLACED_SHARE = 1 / 3
TITLE_LIKENESS = 0.35
# A text up to this long may be a notice, such as "not found", in the page's place.
NOTICE_TEXT = 600
# A page has another's content when this share of its text is the other's.
COPY_SHARE = 0.8
# The percentage of garbled characters that needs no earlier crawl to compare with.
PLAINLY_GARBLED = 30
# Less counts when it has grown this many times, unless this share of the page's text is intact beside it.
GARBLED_FACTOR = 3
INTACT_SHARE = 0.9

# A price that is multiplied or divided by this much.
PRICE_FACTOR = 10
# An answer is slow when it takes this many times its usual time, and at least this many seconds.
SLOW_FACTOR = 5
SLOW_SECONDS = 2
# So many of a page's head tags that vanish together are one cause.
HEAD_LOSSES = 3

# A regression is widespread on this share of a group, and at least this many pages.
GROUP_SHARE = 0.5
GROUP_PAGES = 3
# Or on this share of the site, and at least this many pages.
SITE_SHARE = 0.25
SITE_PAGES = 5
# What befalls single pages every day, such as selling out, is widespread only on this share of those that it can.
NEARLY_ALL = 0.8
# Before a group has been crawled to its end, its share counts among at least this many pages.
SAMPLE_PAGES = 20
# A spot check that finds a regression looks at this many pages of its group. The share then counts among those.
FOLLOW_UP_PAGES = 8
# Regressions count together when they opened within this many days.
INCIDENT_DAYS = 7
# A link is new on its page for this many days, so that a check on the next monthly run day still knows it as new.
NEW_LINK_DAYS = 35
# A first crawl that finds this share of the site closed to search has found a launch mistake.
LAUNCH_SHARE = 0.9

# A new error is fetched again after this many seconds, until its cause has been confirmed on this many pages.
SECOND_LOOK_SECONDS = 2
SECOND_LOOK_PAGES = 2

# The pages that leave a source at once are many from this number, and from the number it listed to this power.
MANY_PAGES = 3
MANY_PAGES_POWER = 0.5
# A sync fetches this many of them, to see whether they still answer.
MISSING_SAMPLE = 10
# Of the pages that linked to one that is gone, a run reads this many again.
LINKING_PAGES_REREAD = 5
