from datetime import timedelta

import pytest
from django.utils import timezone

from knugi import api
from knugi.models import SiteChange
from knugi.models.site_changes import SiteChangeCursor
from knugi.site_changes.reading import examples, large_moves, site_changes_between, site_changes_of
from knugi.sources.syncing import set_patterns
from tests.site_changes.conftest import GUIDES, ITEMS
from tests.support.sites import redirect, text

RETITLED = ["8 of 8 pages like /item/*: Title changed"]


def retitle(store, paths, word="New"):
    store.edit(paths, "<title>", f"<title>{word} ")


def test_a_first_crawl_and_a_few_edits_are_no_site_change(store):
    retitle(store, ITEMS[:3])
    store.add("/guide/6")
    store.remove(GUIDES[0])
    store.next_pass()
    assert store.product.changes.filter(field="title").count() == 3
    assert store.said() == []


def test_one_deploy_is_one_site_change_with_the_reach_of_each_item(store):
    retitle(store, ITEMS)
    store.edit(ITEMS, "</head>", '<meta name="robots" content="noarchive"></head>')
    store.edit(store.html, '<meta name="description"[^>]*>', "")
    store.next_pass()
    store.next_pass()
    assert store.said() == [
        [
            "8 of 8 pages like /item/*: Robots rules (noarchive) added; Title changed",
            "15 of 15 pages: Description removed",
        ]
    ]
    [(_seen_at, told)] = site_changes_of(store.product.pages.get(url=store.site.url(GUIDES[0])))
    assert str(told.headline) == "15 of 15 pages: Description removed"


@pytest.mark.parametrize("batch", [2, 5000])
def test_a_capped_crawl_sees_one_deploy_over_several_passes(store, monkeypatch, batch):
    monkeypatch.setattr("knugi.site_changes.recording._BATCH", batch)
    retitle(store, ITEMS)
    api.set_cap(3)
    seen = []
    for hours in (24, 1, 1, 1, 1):
        store.next_pass(hours)
        seen.append(store.said())
    assert seen[:2] == [[], [["5 of 5 checked pages like /item/*: Title changed"]]]
    assert seen[-1] == [RETITLED]


def test_a_deploy_in_mid_crawl_is_one_site_change(store):
    store.crawl(ITEMS[:3])
    retitle(store, ITEMS)
    store.crawl(ITEMS[3:])
    store.next_pass()
    assert store.said() == [RETITLED]


def test_part_of_a_group_on_one_day_and_the_rest_on_the_next_are_two_site_changes(store):
    for paths in (ITEMS[2:6], ITEMS[:2] + ITEMS[6:]):
        retitle(store, paths)
        store.next_pass()
    assert store.said() == [["4 of 8 pages like /item/*: Title changed"]] * 2


def test_edits_on_different_days_do_not_add_up(store):
    for paths in (GUIDES[:2], GUIDES[2:4]):
        retitle(store, paths)
        store.next_pass()
    assert store.said() == []


def test_an_edit_of_the_day_before_does_not_date_a_deploy(store):
    for paths in (GUIDES[-1:], ITEMS):
        retitle(store, paths)
        store.next_pass()
    assert store.said() == [RETITLED]
    assert timezone.now() - SiteChange.objects.get().seen_at < timedelta(hours=1)


@pytest.mark.parametrize(("first", "second"), [(ITEMS, GUIDES), (GUIDES, ITEMS), (ITEMS, ITEMS)])
def test_two_deploys_are_two_site_changes(store, first, second):
    for paths in (first, second):
        retitle(store, paths)
        store.crawl()
    assert [each.items.get().page_count for each in SiteChange.objects.order_by("pk")] == [len(first), len(second)]


def test_a_spot_checks_sample_stands_for_its_group_and_the_crawl_completes_it(store):
    for n in range(30):
        store.add(f"/ink/{n}")
    store.next_pass()
    SiteChange.objects.all().delete()
    api.set_schedule(store.product, spot_checks=True)
    store.next_pass(1)
    store.edit([path for path in store.html if "ink" in path], "</head>", '<meta name="robots" content="noindex">')
    store.next_pass(1)
    [[line]] = store.said()
    assert "checked pages like /ink/*: Robots rules (noindex) added" in line
    store.next_pass(22)
    assert store.said() == [["30 of 30 pages like /ink/*: Robots rules (noindex) added"]]


@pytest.mark.parametrize("cap", [0, 8])
def test_addresses_that_move_are_not_also_pages_that_come_and_go(store, cap):
    api.set_cap(cap)
    for path in ITEMS:
        store.move(path, path.replace("item", "goods"))
    since = timezone.now()
    for hours in (24, 1, 1):
        store.next_pass(hours)
    assert store.said() == [["8 of 8 pages like /item/*: moved to new addresses"]]
    [move] = large_moves(store.product, since)
    assert (move.moved, examples(move, 1)) == (8, [(store.site.url("/item/0"), store.site.url("/goods/0"))])
    assert large_moves(store.product, timezone.now()) == []


def test_a_move_of_less_than_a_quarter_is_not_large(store):
    for path in GUIDES[:3]:
        store.move(path, path.replace("guide", "learn"))
    store.next_pass()
    assert store.said() == [["3 of 6 pages like /guide/*: moved to new addresses"]]
    assert large_moves(store.product, timezone.now() - timedelta(days=7)) == []


@pytest.mark.parametrize(("target", "status"), [("/", 301), ("/guide/0", 301), ("/guide/0?next={}", 302)])
def test_pages_that_are_sent_to_one_place_have_not_moved(store, target, status):
    store.site.routes |= {path: redirect(target.format(path), status) for path in ITEMS}
    store.site.routes |= {target.format(path): store.site.routes["/guide/0"] for path in ITEMS if "?" in target}
    api.crawl(store.product)
    [[line]] = store.said()
    assert line.startswith("8 of 8 pages like /item/*: now redirect")
    assert large_moves(store.product, timezone.now() - timedelta(days=7)) == []


def test_pages_come_and_go_and_the_most_important_is_first(store):
    since = timezone.now()
    for n in range(5):
        store.add(f"/ink/{n}")
    store.next_pass()
    for path in GUIDES:
        store.remove(path)
    store.next_pass()
    told = site_changes_between([store.product], since, timezone.now())
    assert [str(each.headline) for each in told] == [
        "6 of 6 pages like /guide/*: no longer exist",
        "5 new pages: added to the site",
    ]
    assert site_changes_between([store.product], timezone.now(), timezone.now() + timedelta(days=7)) == []


def test_what_a_setting_or_a_person_adds_is_not_new_on_the_site(store):
    set_patterns(store.product, exclude="/ink/")
    for n in range(10):
        store.add(f"/ink/{n}")
    store.next_pass()
    api.add_urls(store.product, [store.site.url(f"/ink/{n}") for n in range(5)])
    set_patterns(store.product, exclude="")
    store.next_pass()
    assert store.product.pages.count() == 25
    assert store.said() == []


def test_a_failure_and_its_end_are_left_to_findings(store):
    store.site.routes |= dict.fromkeys(ITEMS, text("Broken", 500))
    api.crawl(store.product)
    store.crawl()
    assert store.product.changes.filter(field="status").count() == 16
    assert store.said() == []


def test_a_value_that_changes_at_every_crawl_stops_being_news(store):
    markup = '<script type="application/ld+json">{"@type": "WebPage", "dateModified": "2030-01-01"}</script>'
    store.edit(GUIDES, "</head>", markup.replace("{", '{"@context": "https://schema.org", ') + "</head>")
    store.crawl()
    for day in range(2, 7):
        store.edit(GUIDES, "2030-01-0.", f"2030-01-0{day}")
        store.crawl()
    assert SiteChange.objects.filter(items__verb="changed").count() == 3


def test_changes_from_before_an_upgrade_are_left_alone(store):
    retitle(store, ITEMS)
    store.crawl()
    SiteChange.objects.all().delete()
    SiteChangeCursor.objects.all().delete()
    store.next_pass()
    assert store.said() == []


def test_a_template_loses_its_form_and_gains_a_script(store, sites):
    other = sites(2)
    store.edit(ITEMS, "<form.*</form>", f'<script src="{other.url("/chat.js")}"></script>')
    store.next_pass()
    [[line]] = store.said()
    host = other.origin.removeprefix("http://")
    assert line.startswith(f"8 of 8 pages like /item/*: lost the form to /cart; now load a script from {host}")


def test_text_that_a_group_gains_is_one_site_change_and_a_pages_own_edit_stays(store):
    store.edit(ITEMS, "</main>", "<p>Delivery is free in June.</p></main>")
    store.edit(ITEMS[:1], "</main>", "<p>This one is made of oak.</p></main>")
    api.set_cap(3)
    for hours in (24, 1, 1, 1):
        store.next_pass(hours)
    assert store.said() == [["8 of 8 pages like /item/*: gained the text “Delivery is free in June.”"]]
    assert list(store.product.changes.values_list("page__url", "field", "before", "after")) == [
        (store.site.url(ITEMS[0]), "text", "", "This one is made of oak.")
    ]
