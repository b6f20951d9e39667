"""What rendering may cost. docs/reference/rendering.md lists these."""

TABS = 2  # pages that one process renders at once, in its one browser
IDLE_SECONDS = 60  # after which an unused browser is closed

PAGE_SECONDS = 30
# A page's timers are run for this long, on a clock that skips their waits.
TIMER_SECONDS = 4
# The window is then made this tall, and the timers get up to so many more seconds while the page keeps growing.
TALL_PIXELS = 12_000
GROWING_SECONDS = 4
# A visitor stays longer, so that loading screens end and redirects that wait are seen.
VISIT_SECONDS = 12
SCRIPT_MEGABYTES = 512
PROCESS_MEGABYTES = 1024  # resident, for each of the browser's processes
REQUESTS = 500
BYTES = 50 * 2**20
REQUEST_SECONDS = 10
PARALLEL_REQUESTS = 6

CACHE_BYTES = 64 * 2**20
CACHE_SECONDS = 3600

SAMPLES = 3  # of each group, in each run
# A group is rendered for this long after scripts last changed one of its pages.
SCRIPTED_DAYS = 30
