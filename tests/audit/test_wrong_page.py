"""A 200 that is not the page, on a site without semantic markup whose footer is longer than many a notice."""

import pytest

from knugi.audit import Site
from knugi.audit.codes.wrong_page import WRONG_PAGE
from knugi.audit.own_text import Repeated
from knugi.audit.records import Neighbour
from knugi.extract import read_page
from tests.audit.reviewed import URL, Page, causes, reading_of
from tests.support.inn import FOOTER, framed, prose, room_markup

ROOM = framed("離れの和室", prose("room"))
FRONT = framed("山の温泉旅館", prose("front"))
FRAME = frozenset(reading_of(ROOM).text.amounts().keys() & reading_of(FRONT).text.amounts().keys())
ENGLISH = "<p>The annex has a cedar bath, a low table and a view over the river to the hills beyond it.</p>"


@pytest.fixture
def page():
    front = Neighbour("https://shop.test/", "山の温泉旅館｜くぬぎの宿", reading_of(FRONT).text, is_front_page=True)
    page = Page(Site(Repeated(FRAME, FRAME, menus=front.text.linked), lambda title, fingerprints: [front]))
    page.serves(ROOM)
    return page


def wrong(result):
    return {code for code, _ in causes(result) if code in WRONG_PAGE}


@pytest.mark.parametrize(
    ("code", "served"),
    [
        ("page_empty", ""),
        ("page_empty", '<title>くぬぎの宿</title><div id="app">読み込み中</div><script src="/a.js"></script>'),
        ("text_lost", framed("離れの和室", "")),
        ("text_lost", framed("離れの和室", '<p>2030年6月1日</p><a href="/room/2">次の客室</a>')),
        ("soft_404", framed("お探しのページは見つかりませんでした", "<p>トップページからお探しください。</p>")),
        ("soft_404", framed("離れの和室", "<p>該当する客室は存在しません。</p>")),
        ("soft_404", framed("404 Not Found", prose("suggestions", 6))),
        ("maintenance_page", "<title>お知らせ</title><p>ただいまシステムメンテナンスを行っております。</p>"),
        ("maintenance_page", "<title>Inn</title><h1>We’ll be right back</h1>"),
        ("login_page", framed("会員専用", '<form>パスワード<input type="password"></form>')),
        ("server_error_page", "<h1>データベース接続確立エラー</h1>"),
        ("server_error_page", ROOM.split("<p>")[0] + "<b>Fatal error</b>: Allowed memory size exhausted in a.php"),
        ("server_error_page", "<pre>Traceback (most recent call last):" + " File a.py, line 1, in b" * 60),
        ("server_error_page", framed("離れの和室", "<b>Fatal error</b>: Uncaught Error" + " #1 a.php(10): b()" * 25)),
        ("text_garbled", framed("離れの和室", "<p>" + "?" * 30)),
        ("other_page", FRONT),
        ("page_replaced", "<title>Welcome to your new server</title>" + ENGLISH * 20),
    ],
    ids=lambda value: value if value in WRONG_PAGE else "",
)
def test_it_is_one_error_that_hides_the_rest_and_is_no_baseline(page, code, served):
    for _ in range(2):
        result = page.serves(served)
        assert (causes(result), result.changes, result.verdict) == ({(code, "")}, [], "wrong_page")
        assert "description_missing" not in result.judged
    mended = page.serves(ROOM)
    assert (wrong(mended), mended.changes, code in mended.judged) == (set(), [], True)


@pytest.mark.parametrize(
    "served",
    [
        framed("離れの和室", prose("rewritten")),
        framed("川沿いの特別室", prose("rewritten", 2)),
        framed("離れの和室", prose("room", 1)),
        framed("離れの和室", f'<a href="/room/1">{prose("room")}</a>'),
        framed("「ページが見つかりません」と表示されたときの対処法", "<p>404 Not Found とは</p>" + prose("help", 4)),
        framed("離れの和室", "<p>Fatal error: ただいまメンテナンス中です、と出る場合</p>" + prose("help", 4)),
        "<title>離れの和室｜くぬぎの宿</title><h1>お困りのときは</h1><p>Fatal error: と出る場合" + prose("help", 4),
        framed("離れの和室", prose("room") + "<p>Is it open in winter" + "?" * 30),
        ROOM.replace("<table>", '<input type="password"><table>'),
        f"<title>Annex - The Oak Inn</title><nav><a href=/>Home</a></nav><main><h1>離れ</h1>{prose('room')}</main>",
        framed("Fixing 404 Not Found", ENGLISH * 6),
        framed("データベース接続確立エラーの対処法", ENGLISH * 6),
    ],
    ids=range(12),
)
def test_an_edit_or_a_redesign_is_still_the_page(page, served):
    assert not wrong(page.serves(served))


@pytest.mark.parametrize(
    ("written", "declared"),
    [("utf-8", "iso-8859-1"), ("utf-8", "shift_jis"), ("cp932", "utf-8"), ("euc-jp", "shift_jis"), ("cp932", "latin1")],
)
def test_text_in_another_encoding_than_is_declared_is_garbled(page, written, declared):
    reading = read_page(URL, [("Content-Type", f"text/html; charset={declared}")], ROOM.encode(written))
    assert causes(page.serves(ROOM, **reading._asdict())) == {("text_garbled", "")}


@pytest.mark.parametrize(
    "text",
    ["Il a été « dépassé\xa0» à\xa0côté, déjà vu\xa0»", "ｶﾀｶﾅ･ﾃﾞｰﾀ､ﾃｽﾄ｡", "Größe ändern für São João", "¥1,200 ¥980"],
)
def test_other_languages_are_not_garbled(text):
    assert reading_of(f"<p>{text * 5}").text.garbled == 0


def test_a_list_of_links_that_is_emptied_has_lost_its_text(page):
    listing = Page(page.site)
    links = [f'<li><a href="/room/{n}">川の見える客室{n}号</a>' for n in range(20)]
    listing.serves(framed("客室一覧", "".join(links)))
    assert not wrong(listing.serves(framed("客室一覧", "".join(links[:12]))))
    assert wrong(listing.serves(framed("客室一覧", ""))) == {"text_lost"}


def test_a_banner_that_comes_with_the_break_does_not_hide_a_short_page_s_loss(page):
    short = Page(page.site)
    short.serves(framed("離れの和室", prose("room", 1)))
    assert wrong(short.serves(framed("離れの和室", "<p>年末年始も休まず営業しております</p>"))) == {"text_lost"}


def test_a_page_with_next_to_no_text_is_replaced_by_a_stranger_and_not_by_a_redesign(page):
    short = Page(page.site)
    short.serves(framed("お問い合わせ", "<p>お電話でどうぞ</p>"))
    assert causes(short.serves("<title>This domain is for sale</title>" + ENGLISH * 9)) == {("page_replaced", "")}
    assert not wrong(short.serves('<title>ご連絡</title><meta name="description" content="ご連絡"><h1>ご連絡</h1>'))


def test_the_front_page_in_a_page_s_place_is_another_page_though_it_has_that_page_s_teaser(page):
    home = framed("山の温泉旅館", prose("room", 1) + prose("front"))
    front = Neighbour("https://shop.test/", "山の温泉旅館｜くぬぎの宿", reading_of(home).text, is_front_page=True)
    page.site = page.site._replace(neighbours=lambda title, fingerprints: [front])
    assert causes(page.serves(home)) == {("other_page", "")}


@pytest.mark.parametrize(
    "names",
    [("お知らせ 2", "お知らせ 2"), ("お知らせ 2/5", "お知らせ 2/6"), ("山の温泉旅館", "山の温泉旅館")],
    ids=range(3),
)
def test_posts_that_move_from_the_front_page_to_the_second_are_no_copy(page, names):
    second = Page(page.site)
    second.serves(framed(names[0], prose("older posts"), url=URL))
    assert not wrong(second.serves(framed(names[1], prose("front"), url=URL)))


def test_a_new_footer_does_not_stand_in_for_text_that_the_same_deploy_lost(page):
    def deployed(name, body):
        return framed(name, body).replace(FOOTER[0], prose("new footer"))

    latest = [reading_of(deployed(name, prose(name))).text for name in ("交通", "温泉", "料理")]
    page.site = page.site._replace(latest=lambda: latest)
    assert wrong(page.serves(deployed("離れの和室", ""))) == {"text_lost"}
    assert not wrong(page.serves(deployed("離れの和室", prose("rewritten"))))


def test_a_page_that_was_html_and_is_not_any_more(page):
    reading = read_page(URL, [("Content-Type", "application/json")], b"{}")
    assert causes(page.serves("{}", **reading._asdict(), content_type="application/json")) == {("page_not_html", "")}


def test_a_notice_that_gives_way_to_a_404_is_not_fixed(page):
    page.serves("")
    assert "page_empty" in page.answers(404).superseded


@pytest.mark.parametrize(
    ("served", "expected"),
    [
        ("<title>404 Not Found</title>", {"soft_404"}),
        ("<b>Fatal error</b>: Uncaught Error in a.php", {"server_error_page"}),
        (framed("404 Not Found", prose("article", 6)), set()),
        (framed("ログイン", '<input type="password">'), set()),
        (framed("写真", ""), set()),
    ],
    ids=range(5),
)
def test_a_first_look_goes_only_by_what_speaks_for_itself(served, expected):
    assert wrong(Page().serves(served)) == expected


def site_that_repeats(*bodies, everywhere=False):
    pieces = FRAME.union(*(reading_of(framed("", body)).text.amounts() for body in bodies))
    return Site(Repeated(pieces, pieces if everywhere else FRAME, menus=reading_of(ROOM).text.linked))


@pytest.mark.parametrize("everywhere", [False, True])
@pytest.mark.parametrize("now", [prose("shared"), prose("shared", 6)], ids=["as long", "longer"])
def test_a_tag_page_whose_excerpts_also_stand_on_others_has_lost_no_text(now, everywhere):
    page = Page(site_that_repeats(prose("shared", 6), everywhere=everywhere))
    page.serves(framed("温泉の記事", prose("its own")))
    assert not causes(page.serves(framed("温泉の記事", now)))


@pytest.mark.parametrize(
    ("served", "expected"),
    [
        (framed("引用する場合", "<p>次のように引用してください。</p>" + prose("front")), set()),
        (framed("引用する場合", prose("front"), url=URL), set()),
        (framed("引用する場合", prose("front")), {"other_page"}),
        (framed("山の温泉旅館", "<p>六月十五日</p>" + prose("front")), {"other_page"}),
    ],
    ids=["a quotation", "its own canonical", "nothing but the other's text", "the other's title"],
)
def test_a_page_may_quote_another_at_length(page, served, expected):
    assert wrong(page.serves(served)) == expected


def listing(*, excerpts, entry='<h2><a href="/posts/{n}">宿の記事 その{n}</a></h2>', count=6):
    return "".join(entry.format(n=n) + prose(n, 1) * excerpts for n in range(count))


@pytest.mark.parametrize(
    "entry", ['<h2><a href="/posts/{n}">宿の記事 その{n}</a></h2>', '<a href="/p/~oak/{n}">記事{n}</a>']
)
def test_a_listing_without_its_excerpts_is_a_warning_and_stays_watched(page, entry):
    full, bare = (framed("記事の一覧", listing(excerpts=each, entry=entry)) for each in (True, False))
    page.serves(full)
    result = page.serves(bare)
    assert (causes(result, "warning"), causes(result, "error")) == ({("excerpts_lost", "")}, set())
    page.serves(bare, [("X-Robots-Tag", "noindex")])
    assert page.lasting == {("excerpts_lost", ""), ("became_noindex", "")}
    page.serves(full)
    assert not page.lasting


def test_a_tag_page_with_one_entry_is_a_listing(page):
    entry = listing(excerpts=False, count=1)
    page.serves(framed("記事の一覧", entry + prose("excerpt", 1).replace("。", "。" * 40)))
    assert causes(page.serves(framed("記事の一覧", entry))) == {("excerpts_lost", "")}


@pytest.mark.parametrize(
    ("paragraphs", "related", "head"),
    [(8, 6, ""), (2, 3, ""), (2, 6, room_markup("離れの和室", 20000))],
    ids=["long", "few related", "a product"],
)
def test_a_page_that_recommends_others_can_lose_its_text(page, paragraphs, related, head):
    others = "<h2>おすすめ</h2>" + listing(excerpts=False, count=related)
    page.serves(framed("離れの和室", prose("room", paragraphs) + others, head))
    assert wrong(page.serves(framed("離れの和室", others, head))) == {"text_lost"}


@pytest.mark.parametrize(
    ("count", "title", "entries", "expected"),
    [
        (1, "| 温泉の記事", 1, "excerpts_lost"),
        (3, "| 温泉の記事", 3, "excerpts_lost"),
        (1, "| 温泉の記事", 0, "page_empty"),
        (3, "Parked", 3, "page_replaced"),
    ],
    ids=["one entry", "several", "no entry left", "not its name"],
)
def test_a_new_design_may_leave_a_tag_page_only_its_name_and_its_entries(page, count, title, entries, expected):
    page = Page(page.site)
    page.serves(framed("温泉の記事", listing(excerpts=True, count=count) + prose("introduction")))
    links = listing(excerpts=False, count=entries, entry='<li><a href="/posts/{n}">宿の記事 その{n}</a> 6/1')
    result = page.serves(f"<title>{title}</title><main class=archive><ul>{links}</ul></main>")
    assert {code for code, _ in causes(result)} & {*WRONG_PAGE, "excerpts_lost"} == {expected}


def test_a_page_that_keeps_its_name_and_its_canonical_has_lost_its_text_and_is_not_replaced(page):
    bare = "<title>| 離れの和室</title>{}<main>六月一日に更新しました。ご予約はお電話でどうぞ。</main>"
    assert wrong(page.serves(bare.format(f'<link rel="canonical" href="{URL}">'))) == {"text_lost"}
    assert wrong(page.serves(bare.format(""))) == {"page_replaced"}
