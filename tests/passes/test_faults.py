"""A product that raises in one of a pass's steps is told, and costs the others nothing."""

import io
from datetime import datetime, timedelta
from importlib import import_module

import pytest
import time_machine

from knugi import api
from knugi.messages import Message
from knugi.models import Notice, Product, Run, Schedule
from knugi.passes import first_crawls
from knugi.workers.cron_pass import make_pass

NOW = datetime.fromisoformat("2030-03-15T09:00+09:00")


@pytest.mark.parametrize(
    ("function", "crawled"),
    [
        ("passes.planning.due_pages", False),
        ("passes.planning.new_run", False),
        ("passes.missed._review", True),
        ("passes.summary.count_due", True),
        ("spot_checks.starting.choose_sample", True),
        ("spot_checks.starting.new_run", True),
    ],
)
def test_the_next_product_is_served(make_product, sites, monkeypatch, function, crawled):
    with time_machine.travel(NOW - timedelta(days=2)):
        faulty = make_product("faulty", sites(1).fill(2), spot_checks=True)
        make_product("sound", sites(2).fill(4), spot_checks=True)
    api.set_cap(4)
    module, name = f"knugi.{function}".rsplit(".", 1)
    real = getattr(import_module(module), name)

    def failing(subject, *args, **how):
        if (subject if isinstance(subject, Product) else subject.product) == faulty:
            raise ZeroDivisionError
        return real(subject, *args, **how)

    monkeypatch.setattr(f"{module}.{name}", failing)
    with time_machine.travel(NOW):
        make_pass(log := io.StringIO())

    assert f"sound: crawled {2 if crawled else 4} " in log.getvalue()
    assert "sound got no page on its run day 2030-03-14" in log.getvalue()
    assert Run.objects.get(product__name="sound", trigger="spot").state == "succeeded"
    notice = Notice.objects.get(cause__startswith="fault:")
    assert (notice.product, "ZeroDivisionError" in str(Message.load(notice.message))) == (faulty, True)


@pytest.mark.parametrize(("function", "unended"), [("_is_read", ["faulty"]), ("propose_days", [])])
def test_the_next_first_crawl_ends(make_product, monkeypatch, function, unended):
    for name in ("faulty", "sound"):
        make_product(name, [f"https://{name}.example/"]).pages.update(checked_at=NOW)
    Schedule.objects.update(in_first_crawl=True)
    monkeypatch.setattr(first_crawls, function, lambda subject, now: 1 / (str(subject) == "sound"))
    first_crawls.review_first_crawls(NOW)
    assert [str(each) for each in Schedule.objects.filter(in_first_crawl=True)] == unended
    assert [str(each.product) for each in Notice.objects.all()] == (unended or ["None"])
