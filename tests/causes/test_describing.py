from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.utils import timezone, translation

from knugi import api
from knugi.findings.causes import causes
from knugi.findings.wording import describe
from knugi.findings.wording.window import window_words
from knugi.models import Finding, Run, Schedule
from knugi.models.fields import say
from tests.support.sites import text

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
        ("/room|/access|/news.php.id=[0-2]", "12 of 16 pages lost their text"),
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


def spot_check(inn, *paths):
    run = api.crawl(inn.product, [inn.site.url(path) for path in paths])
    Run.objects.filter(pk=run.pk).update(trigger="spot")


def test_a_break_on_every_sampled_page_is_told_of_the_whole_site(inn):
    inn.site.routes["/robots.txt"] = text("User-agent: Googlebot\nDisallow: /\n")
    spot_check(inn, "/", "/news.php?id=0", *(f"/room/{n}" for n in range(4)))
    (cause,) = causes(inn.product.findings.open_errors(), most=5)
    assert str(cause.description.headline) == "6 of 6 sampled pages are now blocked by robots.txt; the site has 16"
    assert cause.description.reach.group_ids == ()


@pytest.mark.parametrize(("broken", "start"), [("/room", "06-04 13:00"), ("/room/[123]", "06-01 14:00")])
def test_another_page_of_the_group_dates_a_break_that_is_on_all_that_were_seen(inn, broken, start):
    with time_machine.travel(TUESDAY - timedelta(days=3)) as clock:
        api.crawl(inn.product)
        clock.move_to(TUESDAY - timedelta(hours=1))
        spot_check(inn, "/room/0")
        inn.edit(broken, *NOINDEX)
        clock.move_to(TUESDAY)
        spot_check(inn, *(f"/room/{n}" for n in range(1, 5)))
    window = str(told(inn.product).window(dated=True))
    assert window.startswith(f"between 2030-{start} and ") and window.endswith("14:00 JST")


def test_pages_that_break_one_after_another_have_the_whole_span(inn):
    with time_machine.travel(TUESDAY) as clock:
        api.crawl(inn.product)
        for minutes, paths in ((42, "/room/7"), (47, "/room/[01]")):
            inn.answer(paths, text("Gone", 404))
            clock.move_to(TUESDAY + timedelta(minutes=minutes))
            api.crawl(inn.product)
        (cause,) = causes(inn.product.findings.filter(code="http_error"), most=5)
        assert str(cause.description.window()) == "between Tue 14:00 and 14:47 JST"


def test_the_target_that_most_pages_point_at_leads_its_cause_and_sets_its_place(make_product):
    product = make_product()
    common = {"product": product, "subject_kind": "target", "severity": "warning", "opened_at": timezone.now()}
    for code, name, pages in [
        *(("image_broken", f"{n}.png", 1) for n in range(3)),
        *(("link_broken", "in-a-post", 1), ("link_broken", "in-the-menu", 145)),
    ]:
        Finding.objects.create(
            code=code, key="404", subject=f"https://a.test/{name}", values={"count": pages}, **common
        )
    links, images = (cause.description for cause in causes(product.findings.all(), most=5))
    assert (links.example.url, str(links.headline)) == (
        "https://a.test/in-the-menu",
        "A link is broken (404) (2 addresses)",
    )
    assert str(images.headline) == "An image is broken (404) (3 files)"
