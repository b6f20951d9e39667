from datetime import timedelta

import pytest
from django.utils import timezone

from knugi import api
from knugi.models import Page, PageGroup, QueuedPage, Run
from knugi.spot_checks.starting import start_spot_checks
from knugi.tasks.ending import cancel
from knugi.tasks.heartbeat import Heartbeat


@pytest.fixture
def sample(clock):
    """The paths that the next hour's check queues. They then count as checked."""

    def take():
        clock.shift(timedelta(hours=1))
        (run,) = start_spot_checks(timezone.now(), Heartbeat())
        pages = Page.objects.filter(queued__run=run)
        paths = {url.split("/", 3)[3] for url in pages.values_list("url", flat=True)}
        pages.update(checked_at=timezone.now())
        cancel(run)
        return paths

    return take


@pytest.fixture
def grouped(make_product, site, clock):
    def make(groups, **values):
        urls = [site.url(f"/{group}/{number}") for group in range(groups) for number in range(3)]
        product = make_product("shop", [site.url("/"), *urls], **{"days": "15", "spot_checks": True} | values)
        product.pages.update(checked_at=timezone.now(), verdict="indexable", group=None)
        for group in range(groups):
            row = PageGroup.objects.create(product=product, pattern=f"/{group}/*", name=str(group))
            product.pages.filter(url__startswith=site.url(f"/{group}/")).update(group=row)
        return product

    return make


def test_the_front_page_key_pages_and_another_page_of_each_group(grouped, sample):
    grouped(2).pages.filter(url__endswith="/1/2").update(marked_as_key=True)
    assert [sample(), sample()] == [{"", "1/2", "0/0", "1/0"}, {"", "1/2", "0/1", "1/1"}]


def test_more_groups_and_key_pages_than_fit_take_turns(grouped, sample):
    grouped(40).pages.filter(url__endswith="/2").update(marked_as_key=True)
    hours = [sample() for _ in range(4)]
    assert all("" in paths and len(paths) == 27 for paths in hours)
    seen = set().union(*hours)
    assert seen >= {f"{group}/{number}" for group in range(40) for number in (0, 2)}


@pytest.mark.parametrize(("interval", "pages"), [(30, 27), (120, 10), (600, 2), (3600, 1)])
def test_a_long_interval_gets_a_sample_that_fits_in_the_hour(grouped, sample, interval, pages):
    grouped(30, interval_seconds=interval)
    first, second = sample(), sample()
    assert (len(first), len(second)) == (pages, pages)
    assert first != second


def test_each_host_costs_its_robots_txt(make_product, sample):
    product = make_product("shop", [f"http://127.0.0.{number}/" for number in range(1, 41)], spot_checks=True)
    product.pages.update(marked_as_key=True)
    start_spot_checks(timezone.now(), Heartbeat())
    assert QueuedPage.objects.count() == 14


@pytest.mark.parametrize(
    "values",
    [
        {"spot_checks": False},
        {"enabled": False},
        {"hours_from": 22, "hours_until": 6},
        {"days": "all", "interval_seconds": 3600},
    ],
)
def test_who_gets_none(grouped, values):
    grouped(1, **values)
    assert start_spot_checks(timezone.now(), Heartbeat()) == []


def test_they_start_off_and_need_pages(transactional_db):
    assert not api.add_product("old").schedule.spot_checks
    api.add_product("empty", spot_checks=True)
    start_spot_checks(timezone.now(), Heartbeat())
    assert not Run.objects.exists()
