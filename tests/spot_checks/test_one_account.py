"""With spot checks on and a small cap, the forecast, the log, the dashboard and the missed-day notice agree."""

import io
import random
import re
from datetime import datetime, timedelta

import pytest
from django.db.models import Min
from django.utils import timezone

from knugi import api
from knugi.dashboard.standings import standings
from knugi.forecast.forecasting import make_forecast
from knugi.messages import Message
from knugi.models import Notice, Product
from knugi.products import change_settings
from knugi.workers.cron_pass import make_pass
from tests.support.sites import html

RUN_DAY = datetime.fromisoformat("2030-06-03T00:00+09:00")
NAMES = [first + second for first in "abcdef" for second in "uvwxyz"]
NOINDEX = '<meta name="robots" content="noindex">'


def make_site(site, pick, sections, most):
    """Sections, and perhaps a front page and pages that are noindex. Returns the URLs, perhaps shuffled."""
    paths = ["/"] * pick.randint(0, 1)
    paths += [f"/{name}/{n}" for name in NAMES[: pick.choice(sections)] for n in range(pick.randint(3, most))]
    site.routes |= {path: html(path) for path in paths}
    hidden = [f"/{NAMES[0]}/hidden-{n}" for n in range(pick.choice([0, 0, 2]))]
    site.routes |= {path: html(path, NOINDEX) for path in hidden}
    urls = [site.url(path) for path in (*paths, *hidden)]
    return pick.choice([urls, pick.sample(urls, len(urls))])


@pytest.mark.parametrize(
    ("seed", "hours", "sections"),
    # In the last, there are more groups than a check has room for.
    [*((seed, 6, [1, 2, 3]) for seed in range(1, 6)), (0, 24, [1, 2]), (7, 2, [30])],
)
def test_a_day_of_real_passes_is_as_forecast(sites, make_product, clock, one_worker, seed, hours, sections):
    pick = random.Random(seed)
    clock.move_to(RUN_DAY - timedelta(days=2))
    window = {"hours_from": 0, "hours_until": hours} if hours < 24 else {}
    for number in (1, 2, 3):
        urls = make_site(sites(number), pick, sections, most=hours * 3 // 2)
        values = {"spot_checks": number > 1 or pick.random() < 0.5, "priority": pick.choice([0, 0, 1])}
        product = make_product(f"site{number}", urls, days="3", check_links="none", **values, **window)
        api.crawl(product)
        api.mark_key_pages(product, urls[-1:] * pick.randint(0, 1))
    change_settings(cron_max_urls_per_run=pick.randint(1, 2), share_order=pick.choice(["id", "id", "fair"]))
    for hour in range(seed % 3):  # the checks of the day before change the order of the pages
        clock.move_to(RUN_DAY + timedelta(hours=hour - 24))
        make_pass(io.StringIO())
    forecast = make_forecast(RUN_DAY - timedelta(minutes=1))
    outlooks = {outlook.product.name: outlook for outlook in forecast.outlooks}
    (day,) = [day for day in forecast.calendar if day.date == RUN_DAY.date()]

    crawled = 0
    for hour in range(hours):
        clock.move_to(RUN_DAY + timedelta(hours=hour))
        make_pass(log := io.StringIO())
        total, left = map(int, re.search(r"Total: crawled (\d+), (\d+) left", log.getvalue()).groups())
        crawled += total
    assert (crawled, left) == (day.pages, day.left)
    for row in standings(Product.objects.all(), timezone.now()):
        outlook = outlooks[row.product.name]
        assert row.pages - row.today == outlook.left, row.product.name
        if outlook.state == "finishes":
            today = row.product.results.filter(checked_at__gte=RUN_DAY)
            finished = max(at for _, at in today.values_list("page").annotate(Min("checked_at")))
            assert abs(finished - outlook.finishes_at) < timedelta(minutes=10)

    clock.move_to(RUN_DAY + timedelta(days=1, hours=12))
    missed = {name: outlook.left for name, outlook in outlooks.items() if outlook.empty_days}
    assert {row.product.name for row in standings(Product.objects.all(), timezone.now()) if row.missed_day} == {*missed}
    make_pass(io.StringIO())
    notices = Notice.objects.filter(cause__startswith="missed:")
    assert {notice.product.name: Message.load(notice.message).values["pages"] for notice in notices} == missed
