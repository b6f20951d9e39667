from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.utils import timezone, translation

from knugi import api
from knugi.findings.wording import describe
from knugi.findings.wording.window import window_words
from knugi.models import Finding, Run, Schedule
from knugi.models.fields import say

TEXT, NOINDEX = ("<p>.*</p>", ""), ("</head>", '<meta name="robots" content="noindex"></head>')
TUESDAY = datetime(2030, 6, 4, 5, tzinfo=UTC)


def told(product):
    (incident,) = describe(product.findings.filter(state="open")).values()
    return incident


@pytest.mark.parametrize(
    ("where", "headline"),
    [
        ("/room", "8 of 8 pages like /room/* lost their text"),
        ("/room/[12]", "2 of 8 pages like /room/* lost their text"),
        ("/room/1", "The page has lost its text (1 of 8 pages like /room/*)"),
        ("/room|/news", "14 of 14 pages like /room/* or /news.php?id=* lost their text"),
        ("/room|/access", "8 of 8 pages like /room/* and 1 more lost their text"),
        ("/", "16 of 16 pages lost their text"),
    ],
)
def test_the_reach_names_the_groups_that_hold_it(inn, where, headline):
    inn.edit(where, *TEXT)
    api.crawl(inn.product)
    assert str(told(inn.product).headline) == headline


def test_pages_that_were_not_crawled_again_are_not_counted_as_sound(inn):
    inn.edit("/room", *NOINDEX)
    run = api.crawl(inn.product, [inn.site.url(f"/room/{n}") for n in range(3)])
    assert str(told(inn.product).headline) == "3 of 3 checked pages like /room/* are noindex; the group has 8"
    Run.objects.filter(pk=run.pk).update(trigger="spot")
    incident = told(inn.product)
    assert str(incident.headline) == "3 of 3 sampled pages like /room/* are noindex; the group has 8"
    assert [(str(field), *values) for field, *values in incident.differences] == [("Robots rules", "", "noindex")]


def test_the_window_is_the_narrowest_that_fits_every_page_in_the_products_zone(inn):
    inn.edit("/room/[01]", *TEXT)
    api.crawl(inn.product)
    Schedule.objects.update(timezone="Europe/Paris")

    def window(*hours):
        for finding, (good, bad) in zip(inn.product.findings.all(), hours, strict=True):
            finding.last_good_at, finding.opened_at = TUESDAY + timedelta(hours=good), TUESDAY + timedelta(hours=bad)
            finding.save()
        return str(told(inn.product).window(dated=True))

    assert window((-24, 1), (0, 3)) == "between 2030-06-04 07:00 and 08:00 CEST"
    assert window((0, 1), (2, 3)) == "between 2030-06-04 07:00 and 10:00 CEST"


@pytest.mark.parametrize(
    ("hours", "english", "japanese"),
    [
        (1, "between Tue 14:00 and 15:00 JST", "火曜 14:00 から 15:00 JST の間"),
        (24, "between Mon 15:00 and Tue 15:00 JST", "月曜 15:00 から 火曜 15:00 JST の間"),
        (168, "between 2030-05-28 15:00 and 2030-06-04 15:00 JST", "2030-05-28 15:00 から 2030-06-04 15:00 JST の間"),
        (0, "around Tue 15:00 JST", "火曜 15:00 JST ごろ"),
    ],
)
def test_a_window_in_words(hours, english, japanese):
    end = TUESDAY + timedelta(hours=1)
    with time_machine.travel(end):
        words = window_words(end - timedelta(hours=hours), end, ZoneInfo("Asia/Tokyo"))
    with translation.override("ja"):
        assert (str(words), say(words)) == (english, japanese)


def test_subjects_that_are_no_pages_have_no_share(make_product):
    product = make_product()
    common = {"product": product, "subject_kind": "source", "code": "source_partial", "opened_at": timezone.now()}
    Finding.objects.create(subject="https://a.test/1.xml", **common)
    title = str(told(product).title)
    assert str(told(product).summary).startswith(f"{title}, since ")
    Finding.objects.create(subject="https://a.test/2.xml", **common)
    assert str(told(product).headline) == f"{title} (2 addresses)"
