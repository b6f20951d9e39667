"""An accept lies over its finding: later breaks are heard, and it can be undone after any number of crawls."""

import pytest

from knugi import api
from tests.support.inn import Inn, framed
from tests.support.sites import Answer, redirect, text

ROOM = "/room/3"
TAG = '<script src="/gtag/js?id=G-KUNUGI1234"></script>'
PIXEL = "<script>fbq('init', '123456789012')</script>"
NOINDEX = '<meta name="robots" content="noindex">'
NOTICE = "<title>Maintenance</title><h1>We'll be back soon</h1>"


class Room:
    """One page of an inn, which is crawled alone after the first crawl."""

    def __init__(self, inn, product):
        self._inn, self.product = inn, product
        self.sound = inn.html[ROOM]

    def serves(self, answer, crawls=1):
        self._inn.site.routes[ROOM] = Answer(answer.encode()) if isinstance(answer, str) else answer
        for _ in range(crawls):
            api.crawl(self.product, self._inn.site.url(ROOM))
        return self.open()

    def open(self):
        """The regressions, and not what was always so."""
        return sorted(api.findings(self.product).filter(from_first_crawl=False).values_list("code", flat=True))

    def states(self, code):
        return list(self.product.findings.filter(code=code).order_by("pk").values_list("state", flat=True))

    def accept(self):
        assert api.accept(api.findings(self.product).filter(from_first_crawl=False)) == 1

    def undo(self):
        assert api.reopen(self.product.findings.all()) == 1


@pytest.fixture
def room(site, make_product):
    inn = Inn(site)
    inn.edit(ROOM, "</head>", f"{PIXEL}</head>")
    product = make_product("inn", inn.urls, check_links="none")
    api.crawl(product)
    return Room(inn, product)


@pytest.mark.parametrize(
    ("code", "broken"),
    [
        ("tag_lost", lambda page: page.replace(TAG, "")),
        ("price_zero", lambda page: page.replace("20003", "0")),
        ("price_jump", lambda page: page.replace("20003", "200030")),
        ("maintenance_page", lambda page: NOTICE + NOINDEX),
        ("text_lost", lambda page: framed("客室3号", "")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_accept_is_undone_after_later_crawls_and_the_break_is_then_fixed(room, code, broken):
    page = broken(room.sound)
    assert room.serves(page) == [code]
    for _ in range(2):
        room.accept()
        assert (room.serves(page, crawls=2), room.states(code)) == ([], ["accepted"])
        room.undo()
        assert (room.serves(page, crawls=2), room.states(code)) == ([code], ["open"])
    assert (room.serves(room.sound), room.states(code)) == ([], ["resolved"])
    assert not api.findings(room.product).exists()


def test_a_second_tag_that_goes_is_new_and_its_return_ends_it(room):
    room.serves(room.sound.replace(TAG, ""))
    room.accept()
    assert room.serves(room.sound.replace(TAG, "").replace(PIXEL, "")) == ["tag_lost"]
    assert api.findings(room.product).get().values["tags"] == "Meta Pixel 123456789012"
    assert (room.serves(room.sound.replace(TAG, "")), room.states("tag_lost")) == ([], ["closed", "resolved"])


def test_the_id_that_came_with_an_accepted_loss_can_be_lost(room):
    room.serves(room.sound.replace("G-KUNUGI1234", "G-STAGING123"))
    room.accept()
    assert room.serves(room.sound.replace(TAG, "")) == ["tag_lost"]
    assert api.findings(room.product).get().values["tags"] == "G-STAGING123"


@pytest.mark.parametrize(
    ("accepted", "later", "expected"),
    [
        ("200030", "210000", []),
        ("200030", "150000", []),
        ("200030", "20003", ["price_jump"]),
        ("200030", "2000300", ["price_jump"]),
        ("200030", "0", ["price_zero"]),
        ("0", "50", []),
    ],
)
def test_a_price_is_compared_with_the_accepted_one(room, accepted, later, expected):
    room.serves(room.sound.replace("20003", accepted))
    room.accept()
    assert room.serves(room.sound.replace("20003", later)) == expected


def test_an_accepted_answer_is_watched_as_the_page_and_outlasts_a_failure(room):
    emptied = framed("客室3号", "")
    room.serves(emptied)
    room.accept()
    room.serves(emptied)
    assert room.serves(framed("客室3号", "", NOINDEX)) == ["became_noindex"]
    assert room.serves(NOTICE) == ["became_noindex", "maintenance_page"]
    assert room.serves(text("Down", 500)) == ["became_noindex", "http_error"]
    assert (room.serves(emptied), room.states("text_lost")) == ([], ["accepted"])
    room.undo()
    room.serves(text("Down", 500))
    assert room.serves(emptied) == ["text_lost"]


def test_the_page_that_comes_back_after_an_accepted_notice_is_compared_with_its_own_past(room):
    room.serves(NOTICE + NOINDEX)
    room.accept()
    room.serves(NOTICE + NOINDEX)
    assert room.serves(room.sound.replace("</head>", f"{NOINDEX}</head>")) == ["became_noindex"]
    assert room.states("maintenance_page") == ["resolved"]


def test_an_accepted_end_of_a_redirect_can_be_undone(site, make_product):
    site.routes |= {"/old": redirect("/new"), "/new": Answer(framed("新館", "").encode())}
    product = make_product(urls=[site.url("/old")], check_links="none")

    def states_after_a_crawl():
        api.crawl(product)
        return list(product.findings.values_list("code", "state"))

    states_after_a_crawl()
    moved, site.routes["/old"] = site.routes["/old"], Answer(framed("本館", "").encode())
    assert states_after_a_crawl() == [("redirect_stopped", "open")]
    api.accept(product.findings.all())
    assert [states_after_a_crawl() for _ in range(2)] == [[("redirect_stopped", "accepted")]] * 2
    api.reopen(product.findings.all())
    assert states_after_a_crawl() == [("redirect_stopped", "open")]
    site.routes["/old"] = moved
    assert states_after_a_crawl() == [("redirect_stopped", "resolved")]
