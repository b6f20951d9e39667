"""The numbers of the browser check. It also goes by those for text in `audit/thresholds.py`."""

# In a browser, a page has lost its styles when no more than this share is left, and no more than this share of those
# is new.
STYLES_LEFT = 0.35
STYLES_NEW = 0.25
# Text is lost in the HTML, which is the crawl's to judge, when this share of what a browser misses has left it.
LOST_IN_HTML = 0.5
# A page whose files have been kept from the browser for so many days is compared with itself without them from then on.
UNSEEN_DAYS = 7

# The browser check's requests to a site in a day: while nothing has plainly changed or broken, and otherwise.
QUIET_DAY_REQUESTS = 300
BUSY_DAY_REQUESTS = 1500
# One browser check begins on no further group after this many seconds, and a comparison opens at most so many groups.
CHECK_SECONDS = 900
COMPARED_GROUPS = 30
