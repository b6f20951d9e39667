import pytest

from knugi.discovery.addresses import is_calendar_link, is_dated, kind_of, likeness, without_visitor
from knugi.extract.link_list import LINK, Link

SITE = "https://shop.test"


def kind(path):
    return kind_of(SITE + path, {f"{SITE}/", f"{SITE}/shelf/pens", f"{SITE}/shelf/ink"}.__contains__)


@pytest.mark.parametrize(
    ("path", "plain"),
    [
        ("/a?utm_source=x&id=3&fbclid=y", "/a?id=3"),
        ("/a?PHPSESSID=abc", "/a"),
        ("/a.do;jsessionid=0A1B?id=3", "/a.do?id=3"),
        ("/(S(lit3py55t21z5v55vlm25s55))/a.aspx", "/a.aspx"),
        ("/a?sid=9f8e7d6c5b4a39281706f5e4", "/a"),
        ("/a?session_id=4fa9c2", "/a"),
        ("/talks?session=keynote", "/talks?session=keynote"),
        ("/store?sid=12", "/store?sid=12"),
        ("/wiki/Oak_(tree)", "/wiki/Oak_(tree)"),
    ],
)
def test_session_ids_and_tracking_tags_are_no_part_of_a_page(path, plain):
    assert without_visitor(SITE + path) == SITE + plain


TRAPS = {
    "": [
        *("/category/soups/page/2/", "/?p=12", "/?cat=3&paged=2", "/item.php?id=5", "/shelf/pens?page=2"),
        *("/index.php?title=Oak", "/index.php?action=view&id=3", "/?FrontPage", "/?q=news/12", "/2026/01/01/"),
        *("/calendar/2027-wall-edition", "/news/20260105.html", "/search/", "/detail.cgi?bukken=7", "/history/"),
    ],
    "action": [
        *("/index.php?title=Oak&action=edit", "/index.php?title=Oak&oldid=4", "/doku.php?id=oak&do=revisions"),
        *("/post/?replytocom=5", "/?add-to-cart=9", "/login?redirect_to=/a", "/?feed=rss2"),
    ],
    "search": ["/?s=oak", "/find?keyword=oak&page=2", "/search/oak/"],
    "calendar": ["/calendar/7", "/events?month=7&year=2030", "/events/?ym=203007", "/event-calendar/2030/07/"],
    "facet": ["/shelf/pens?nib=fine", "/list.php?sort=price", "/list?a=1&b=2&c=3", "/list?f%5B0%5D=red"],
    "endless": ["/a/img/a/img/a/page"],
}


@pytest.mark.parametrize(("trap", "path"), [(trap, path) for trap, paths in TRAPS.items() for path in paths])
def test_traps_are_told_from_pages_by_their_form(trap, path):
    assert kind(path).trap == trap


def test_all_filters_of_a_section_are_one_pattern_and_pages_are_not_in_it():
    filters = {kind(path).pattern for path in ("/shelf/pens?nib=fine", "/shelf/ink?sort=price&nib=fine")}
    assert filters == {f"{SITE}/shelf/*?*"}
    assert kind("/shelf/pens?page=2").pattern not in filters
    assert kind("/oak/feed/").pattern == kind("/2026/01/elm/feed/").pattern


@pytest.mark.parametrize(
    ("path", "dated"),
    [
        ("/2026/05/", True),
        ("/e/2026-05-03", True),
        ("/?m=202605", True),
        ("/2026/05/oak/", False),
        ("/item/2026", False),
    ],
)
def test_an_address_is_dated_when_a_date_is_all_that_names_it(path, dated):
    assert is_dated(SITE + path) == dated


@pytest.mark.parametrize(
    ("text", "on_dated_page", "is_calendar"),
    [
        ("15", False, True),
        ("« Previous month", True, True),
        ("翌月へ", True, True),
        ("June 2030", True, True),
        ("June 2030", False, False),
        ("A walk in the rain", True, False),
    ],
)
def test_a_calendars_links_are_told_from_an_archives_and_a_diarys(text, on_dated_page, is_calendar):
    assert is_calendar_link(Link(LINK, f"{SITE}/d/2030/06/15/", text), on_dated_page=on_dated_page) == is_calendar


def test_pages_are_alike_unless_their_words_or_what_they_list_differ():
    def of(number, text, *listed):
        links = [Link(LINK, SITE + path, "Next") for path in (f"/e/{number + 1}", f"/e/{number}?day=1", *listed)]
        return likeness(f"{SITE}/e/{number}", text, links)

    assert of(6, "June 2030: no events") == of(7, "July 2030: no events") != of(8, "August 2030: a fair")
    assert of(6, "Page 6", "/item/60") != of(7, "Page 7", "/item/70")
