import pytest

from knugi.extract import Watch
from tests.audit.reviewed import URL, Page, causes, facts_of, jsonld
from tests.support.inn import framed, prose, room_markup

ALTERNATES = "".join(f'<link rel="alternate" hreflang="{code}" href="/{code}">' for code in ("ja", "en"))
GOOD = framed("和室の予約", prose("room"), ALTERNATES + room_markup("和室", 20000), URL)
CANONICAL = f'<link rel="canonical" href="{URL}">'
TAG = '<script src="/gtag/js?id=G-KUNUGI1234"></script>'


def edited(*pairs):
    text = GOOD
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


PLAUSIBLE = '<script data-domain="shop.test" src="https://plausible.io/js/script.js"></script>'


@pytest.fixture
def page():
    page = Page()
    assert not causes(page.serves(GOOD))
    return page


@pytest.mark.parametrize(
    ("code", "edit"),
    [
        ("canonical_foreign", ("//shop.test", "//staging.shop.test")),
        ("canonical_foreign", ("https://shop.test", "http://shop.test:3000")),
        ("canonical_moved", ("https://shop.test", "http://www.shop.test")),
        ("canonical_lost", (CANONICAL, "")),
        ("canonical_misplaced", ("</title>", "</title><div></div>")),
        ("description_missing", ('name="description"', 'name="x"')),
        ("hreflang_lost", (ALTERNATES, "")),
        ("hreflang_lost", ('hreflang="en"', "")),
        ("tag_lost", (TAG, f"<!--{TAG}-->")),
        ("head_lost", (TAG, "", CANONICAL, "", ALTERNATES, "")),
        ("became_nofollow", ("</title>", '</title><meta name="robots" content="nofollow">')),
        ("became_nosnippet", ("</title>", '</title><meta name="robots" content="max-snippet:0">')),
        ("became_noindex", ("</title>", '</title><meta name="robots" content="noindex, nofollow">')),
        ("placeholder", ("和室の予約", "undefinedの予約")),
        ("placeholder", ("<title>和室の予約", "<title>%%title%%")),
        ("placeholder", ("<h1>和室の予約", "<h1>{{ room.name }}")),
        ("placeholder", ("<h1>和室の予約", "<h1>{ROOM}の予約")),
        ("placeholder", ("<title>", "<title>{prefix} ")),
        ("placeholder", ('content="和室の予約のご案内', 'content="null')),
        ("price_zero", ("20000", "0")),
        ("price_jump", ("20000", "200000")),
        ("price_jump", ("20000", "200")),
        ("merchant_listing_lost", ('"image": "/a.png", ', "")),
        ("jsonld_invalid", ('"JPY"}', '"JPY",}')),
        ("type_unknown", ('"Product"', '"Prodcut"')),
    ],
)
def test_a_regression_is_one_cause_that_lasts_until_it_is_fixed(page, code, edit):
    first, second = (page.serves(edited(*edit)) for _ in range(2))
    assert {cause for cause, _ in first.regressions} - {"listing_incomplete"} == {code}
    assert (causes(second), second.regressions) == (causes(first), set())
    mended = page.serves(GOOD)
    assert (causes(mended), page.lasting, code in mended.superseded) == (set(), set(), False)


@pytest.mark.parametrize(
    "edit",
    [
        ("20000", "2100"),
        ("和室の予約｜", "Why a form says undefined or null｜"),
        ('hreflang="en"', 'hreflang="en-us"'),
        (TAG, "<script>var id = 'G-KUNUGI1234'; gtag('config', id)</script>"),
        ("<h1>和室の予約", "<h1>100%satisfied: 20%off"),
        ("<title>", "<title>{NEW} "),
        ("<h1>和室の予約", "<h1>和室の予約{Sale}"),
    ],
)
def test_an_ordinary_edit_is_no_regression(page, edit):
    assert not causes(page.serves(edited(*edit)))


def test_a_price_that_falls_to_zero_behind_a_broken_block_is_seen_when_that_is_mended(page):
    page.serves(edited('"JPY"}', '"JPY",}'))
    assert causes(page.serves(edited("20000", "0"))) == {("price_zero", "")}


def test_markup_that_is_lost_beside_a_block_that_was_always_broken_is_lost():
    page, broken = Page(), '<script type="application/ld+json">{,}</script>'
    page.serves(GOOD + broken)
    assert page.serves(edited(room_markup("和室", 20000), "") + broken).regressions == {("rich_result_lost", "Product")}


def test_a_rollback_to_a_canonical_that_was_always_invalid_is_no_regression():
    page, invalid = Page(), edited(URL, "file:///rooms.html")
    page.serves(invalid)
    assert page.serves(edited("//shop.test", "//localhost")).regressions == {("canonical_foreign", "")}
    assert not page.serves(invalid).regressions


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        ("G-KUNUGI1234 AW-123456789", "GTM-AB12CD3", []),
        ("GTM-AB12CD3", "G-KUNUGI1234", []),
        ("UA-12345-1", "G-KUNUGI1234", []),
        ("UA-12345-1 AW-123456789", "G-KUNUGI1234", ["AW-123456789"]),
        ("GTM-AB12CD3", "GTM-ZZ99ZZ9", ["GTM-AB12CD3"]),
        ("GTM-AB12CD3 G-KUNUGI1234", "G-KUNUGI1234", ["GTM-AB12CD3"]),
        ("GTM-AB12CD3 G-KUNUGI1234", "GTM-AB12CD3", ["G-KUNUGI1234"]),
        ("G-KUNUGI1234", "AW-123456789", ["G-KUNUGI1234"]),
    ],
)
def test_a_tag_is_not_lost_when_a_successor_of_another_kind_comes_in_its_place(before, after, lost):
    page = Page()
    for ids in (before, after):
        result = page.serves(edited(TAG, "".join(TAG.replace("G-KUNUGI1234", each) for each in ids.split())))
    assert [values["tags"] for _, _, values in result.problems] == lost


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        (TAG, '<script defer data-domain="shop.test" src="/js/script.js"></script>', False),
        (TAG, '<script src="https://cdn.usefathom.com/script.js" data-site="ABCDEFGH"></script>', False),
        (TAG, "<script>fbq('init', '123456789012')</script>", True),
        (TAG + "<script>ga('create', 'UA-12345-1')</script>", TAG, False),
        (TAG, "<script>ga('create', 'UA-12345-1')</script>", True),
        (PLAUSIBLE, '<script src="https://plausible.io/js/pa-aB3_dE-5fG7h.js"></script>', False),
        (TAG, r'<script>self.push("{\"gaId\":\"G-KUNUGI1234\"}")</script>', None),
        (TAG, r'<script>self.push("gtag(\"config\", \"G-KUNUGI1234\")")</script>', None),
    ],
    ids=range(8),
)
def test_one_service_in_place_of_another_is_a_change(before, after, lost):
    page = Page()
    page.serves(edited(TAG, before))
    result = page.serves(edited(TAG, after))
    assert causes(result) == ({("tag_lost", "")} if lost else set())
    assert [change.field for change in result.changes if change.field != "loads"] == ([] if lost is None else ["tags"])


def test_a_zero_price_that_vanishes_is_not_fixed(page):
    page.serves(edited("20000", "0"))
    result = page.serves(edited('"price": 20000, ', ""))
    assert "price_zero" in result.superseded


@pytest.mark.parametrize(("price", "expected"), [("0", {("price_zero", "")}), ("21000", set())])
def test_a_price_that_was_absent_is_compared_with_its_last_one(page, price, expected):
    for _ in range(2):
        page.serves(edited('"price": 20000, ', ""))
    assert causes(page.serves(edited("20000", price))) == expected


def test_a_missing_description_that_comes_back_as_a_placeholder_is_not_fixed(page):
    page.serves(edited("和室の予約のご案内", ""))
    result = page.serves(edited("和室の予約のご案内", "%%excerpt%%"))
    assert (causes(result), "description_missing" in result.superseded) == ({("placeholder", "")}, True)


def test_a_watched_field_that_vanishes_is_lost_unless_its_selector_was_edited():
    page, bare = Page(), edited("<h1>", "<h2>", "</h1>", "</h2><h1>和室</h1>")
    page.serves(bare, watched=[Watch("Name", "h2")])
    assert causes(page.serves(GOOD, watched=[Watch("Name", "h2")])) == {("watch_lost", "Name")}
    result = page.serves(GOOD, watched=[Watch("Name", "h3")])
    assert (causes(result), "watch_lost" in result.superseded) == (set(), True)


def test_a_lost_field_is_fixed_by_its_return_and_not_by_deleting_its_watch():
    watch, sound = [Watch("Name", "h2")], edited("</h1>", "</h1><h2>和室</h2>")
    for text, watched, is_fixed in ((sound, watch, True), (GOOD, [], False)):
        page = Page()
        page.serves(sound, watched=watch)
        page.serves(GOOD, watched=watch)
        result = page.serves(text, watched=watched)
        assert (causes(result), "watch_lost" not in result.superseded) == (set(), is_fixed)


def test_a_renamed_watch_keeps_its_value():
    page = Page()
    page.serves(edited("</h1>", "</h1><h2>1,200</h2>"), watched=[Watch("Cost", "h2")])
    result = page.serves(edited("</h1>", "</h1><h2>1,500</h2>"), watched=[Watch("Price", "h2")])
    assert result.changes == [("watch:Price", "1,200", "1,500")]


def test_a_page_that_turns_from_japanese_to_english():
    page = Page()
    page.serves(f"<title>和室</title>{prose('room')}")
    assert ("script_changed", "") in page.serves(
        "<title>Room</title>" + "<p>A quiet room by the river." * 20
    ).regressions


@pytest.mark.parametrize(("usual", "now", "is_slow"), [(0.2, 3, True), (0.02, 1, False), (1.5, 4, False)])
def test_an_answer_is_slow_when_it_takes_many_times_as_long_and_seconds(usual, now, is_slow):
    page = Page()
    page.serves(GOOD, elapsed=usual)
    assert [bool(causes(page.serves(GOOD, elapsed=now))) for _ in range(3)] == [is_slow] * 3


def test_a_redirect_that_stops_is_a_regression_and_its_return_is_none():
    page, target = Page(), "https://shop.test/new"
    moved = GOOD.replace(URL, target)
    page.redirects(301, target, moved)
    assert [causes(page.serves(GOOD)) for _ in range(2)] == [{("redirect_stopped", "")}] * 2
    page.redirects(301, target, moved)
    assert not page.lasting


def test_what_newer_rules_find_in_unchanged_facts_was_always_so(page):
    bare = edited('name="description"', 'name="x"')
    page.facts = facts_of(bare) | {"version": 2}
    del page.facts["tags"]
    result = page.serves(bare.replace(TAG, ""))
    assert (causes(result), result.regressions) == ({("description_missing", "")}, set())


@pytest.mark.parametrize(
    ("snippet", "tag"),
    [
        (
            "<script>(function(w,d,s,l,i){})(window,document,'script','dataLayer','GTM-AB12CD3');</script>",
            "GTM-AB12CD3",
        ),
        ("<script>ga('create', 'UA-12345678-1', 'auto')</script>", "UA-12345678-1"),
        ('<script type="text/plain" data-src="/gtag/js?id=AW-123456789"></script>', "AW-123456789"),
        ("<script>fbq('init', '1234567890');</script>", "Meta Pixel 1234567890"),
        (
            '<script>(function(){t.src="//clarity.ms/tag/"+i})(w, d, "clarity", "script", "abc123xy")</script>',
            "Clarity abc123xy",
        ),
        pytest.param(
            f"<script>{'// 計測' * 1000}\nfbq('init', 1234567890)</script>", "Meta Pixel 1234567890", id="long"
        ),
        ("<script>var model = 'G-SHOCK2100'</script><p>GTM-AB12CD3", None),
    ],
)
def test_analytics_ids_are_read_from_scripts(snippet, tag):
    assert facts_of(snippet)["tags"] == ([tag] if tag else [])


def test_a_changed_host_name_is_one_change():
    crumbs = [{"@type": "ListItem", "position": n, "name": f"Step {n}", "item": f"{URL}/{n}"} for n in (1, 2)]
    items = jsonld(
        {"@type": "BreadcrumbList", "@id": f"{URL}#trail", "itemListElement": crumbs},
        {"@type": "Organization", "@id": "https://shop.test/#inn", "name": "Inn", "url": "https://shop.test/"},
    )
    page, sound = Page(), edited("</head>", f"{items}</head>")
    page.serves(sound)
    result = page.serves(sound.replace("https://shop.test", "http://localhost:1313").replace("20000", "21000"))
    assert result.changes == [
        ("host", "https://shop.test", "http://localhost:1313"),
        ("Product.offers.price", "20000", "21000"),
    ]
