"""The numbers that decide what clicks make of a page, and when they have fallen."""

# A page brings a real share of visitors with this share of the site's clicks, and this many in `CLICK_DAYS` days.
VISITED_SHARE = 0.01
VISITED_CLICKS = 10
CLICK_DAYS = 28
# At most this many pages are key pages by their clicks, and each has this many in `CLICK_DAYS` days.
KEY_PAGES = 10
KEY_CLICKS = 30
# Each of them has this share of the site's clicks, or is among the pages that together bring the second share.
KEY_SHARE = 0.02
LEADING_SHARE = 0.5
# Clicks have fallen when each of this many final days in a row has no more than this share of what is usual.
FALL_DAYS = 3
FALL_SHARE = 0.5
# What is usual for a day is the median of its weekday in this many weeks before. The second number will do.
USUAL_WEEKS = 4
LEAST_WEEKS = 3
# A fall counts only where those days usually have this many clicks together.
FALL_CLICKS = 60
# It is over when they are back to this share of what was usual before it.
RECOVERED_SHARE = 0.75
