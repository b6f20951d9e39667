import io
from contextlib import nullcontext
from datetime import datetime, timedelta

import pytest
import time_machine

from knugi import api
from knugi.alerts.channels import add_channel
from knugi.audit import thresholds
from knugi.workers import cron_pass
from knugi.workers.cron_pass import make_pass
from tests.alerts.conftest import receiver  # noqa: F401
from tests.support.browser import console  # noqa: F401
from tests.support.inn import Inn
from tests.support.sites import Answer


@pytest.fixture(autouse=True)
def no_wait_for_second_looks(monkeypatch):
    monkeypatch.setattr(thresholds, "SECOND_LOOK_SECONDS", 0)


@pytest.fixture
def clock():
    with time_machine.travel(datetime.fromisoformat("2030-06-02T09:00+09:00")) as traveller:
        yield traveller


@pytest.fixture
def next_pass(clock, site):
    """Makes a pass after so many hours, with the site's log emptied. Returns what it wrote to the log."""

    def make(hours=1):
        clock.shift(timedelta(hours=hours))
        site.log.clear()
        make_pass(log := io.StringIO())
        return log.getvalue()

    return make


@pytest.fixture
def watch(make_product, site, clock, receiver):  # noqa: F811
    """A product with spot checks and a webhook, crawled once. Its run day is the 15th."""
    site.routes["/gtag/js?id=G-KUNUGI1234"] = Answer(b"void 0", headers={"Content-Type": "text/javascript"})

    def make(urls, **values):
        product = make_product("inn", urls, **{"days": "15", "spot_checks": True, "retries": 1} | values)
        api.crawl(product)
        add_channel(product, "webhook", receiver.url)
        return product

    return make


@pytest.fixture
def inn(site):
    return Inn(site)


@pytest.fixture
def one_worker(transactional_db, monkeypatch):
    """For all passes, which spares each the start of a parser's process. The test has to send the alerts."""
    with cron_pass.working(adopts=True) as worker:
        monkeypatch.setattr(cron_pass, "working", lambda adopts: nullcontext(worker))
        yield
