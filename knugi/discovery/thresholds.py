"""The numbers that decide which linked pages are watched."""

# Of each calendar, and of each section's filters and searches, this many addresses are taken.
FEW = 5
# This many addresses of a new pattern are read first. If none is a page to watch or leads to one, the rest are not.
PROBES = 8
# Pages that differ only in numbers lead no further once there are this many, or the second number if they are dated.
ALIKE_PAGES = 20
ALIKE_DATES = 5
# Discovered pages are at most this many times the listed ones, though the second number is always allowed.
TIMES_LISTED = 3
LEAST_BOUND = 200
# A site without a list of its pages may have this many.
BOUND_WITHOUT_LIST = 10_000
# One run follows links at most this many steps further. The next run goes on from there.
MOST_STEPS = 100
# An address that was left out is read again after this many days, or after the second number if noindex or missing.
LEFT_OUT_DAYS = 30
LEFT_OUT_BRIEFLY_DAYS = 7
# It is read again after this many hours if its server failed, or if a site without a list is reached through it.
LEFT_OUT_HOURS = 20
# If links changed this many minutes after other pages were read, a page leaves only when it is found unlinked twice.
TOGETHER_MINUTES = 30
# A spot check reads at most this many new pages.
NEW_PAGES = 40
# It fetches this many further sitemaps, or the second number when the front page has just gained a link.
SITEMAPS_IN_TURN = 2
SITEMAPS_AFTER_NEWS = 6
