"""A page's parts: their changes, the harmful ones, and what only looks like those."""

import pytest

from knugi.audit import Site
from knugi.extract.facts import PARTS
from tests.audit.reviewed import HEAD, OFFER, PRODUCT, URL, Page, facts_of, html

TEXT = "<h1>楢の机</h1><p>" + "無垢の楢で作った、毎日のための丈夫な机です。" * 8 + "</p>"
VIEWPORT = '<meta name=viewport content="width=device-width, initial-scale=1">'
OWNER = "<meta name=google-site-verification content=k3Jq0token>"
SHARE = '<meta property="og:title" content="Oak"><meta property="og:image" content="https://shop.test/oak.png">'
BUY = '<form method=post action="/products/add_cart/12"><button>カートに入れる</button></form>'
SEARCH = '<form action="/search"><input name=q></form>'
MESSAGE = f'<form method=post action="{URL}#wpcf7-f5"><textarea></textarea></form>'
NEWSLETTER = "<form method=post><input type=email></form>"
THEME = "<link rel=stylesheet href=/themes/new.css>"
WARNING = "<br />\n<b>Warning</b>:  Undefined variable $a in <b>/var/www/single.php</b> on line <b>4</b><br />"


def shown(body="", head="", *items):
    return html(*items, head=HEAD + head, body=TEXT + body)


def stocked(*availabilities):
    return PRODUCT | {"offers": [OFFER | {"availability": f"https://schema.org/{each}"} for each in availabilities]}


def after(old, new, site=None):
    page = Page(site or Site(is_front_page=lambda: True))
    page.serves(old)
    return page, page.serves(new)


def regressions(result):
    return {code for code, _ in result.regressions}


BREAKS = [
    (shown("", VIEWPORT), shown(), "viewport_lost"),
    (shown("", VIEWPORT), shown("", '<meta name=viewport content="">'), "viewport_lost"),
    (shown("", OWNER), shown(), "ownership_lost"),
    (shown("", SHARE), shown("", "<meta name=twitter:card content=summary>"), "share_tags_lost"),
    (shown("", SHARE), shown("", SHARE.replace("https://shop.test/oak.png", "")), "share_tags_lost"),
    (shown("", VIEWPORT + SHARE + OWNER), html(head="<title>楢の机</title>", body=TEXT), "head_lost"),
    (shown(BUY + SEARCH), shown(SEARCH), "form_lost"),
    (shown(BUY), shown(SEARCH + '<script src="https://cdn.example/a.js"></script>'), "form_lost"),
    (shown(BUY), shown("<form method=post action=/products/add_cart/12><input type=hidden></form>"), "form_lost"),
    (shown(MESSAGE + NEWSLETTER), shown(NEWSLETTER + "<p>[contact-form-7 id=”5″]</p>"), "form_lost"),
    (shown(BUY, "", stocked("InStock")), shown("", "", stocked("OutOfStock")), "sold_out"),
    (shown(BUY), shown("<button disabled>ただいま品切れ中です。</button>"), "sold_out"),
    (shown(BUY), shown("<p>SOLD OUT</p>"), "sold_out"),
    (*(shown("", f'<meta property=product:availability content="{each}">') for each in ("instock", "oos")), "sold_out"),
    (shown(BUY), shown(BUY.replace('"/', '"http://192.168.1.20/')), "private_address"),
    (shown("", SHARE), shown("", SHARE.replace("shop.test", "localhost:3000")), "private_address"),
    (shown("<a href=/about>About</a>"), shown('<a href="http://[::1]:8000/about">About</a>'), "private_address"),
    (shown("", SHARE), shown("", SHARE).replace("shop.test", "localhost"), "canonical_foreign"),
    (shown(), shown(WARNING), "server_warning"),
    (shown(), WARNING + shown(), "server_warning"),
    (shown(), shown("Liquid error (snippets/price line 3): divided by 0"), "server_warning"),
    *(
        (shown(), shown(f"<p>{code}</p>"), "template_shown")
        for code in (
            "{{ product.price | money }}",
            "価格：{{price}}円",
            "{% if sale %}",
            "&lt;%= @item.name %&gt;",
            "@endforeach",
            "<a href=/>[object Object]</a>",
            "translation missing: ja.items.show.title",
            "#&lt;Item:0x00007f8b&gt;",
            "<span id=app>{{ $item->name }}</span>",
        )
    ),
    (shown(), shown().replace("<h1>楢の机", "<h1>{{ name }}"), "placeholder"),
    *(
        (shown(), shown(f"<p>{code}</p>"), "shortcode_shown")
        for code in ('[mwform_formkey key="5"]', "[woocommerce_cart]", "[vc_row]机[/vc_row]", "{{&lt; figure &gt;}}")
    ),
]


@pytest.mark.parametrize(("old", "new", "code"), BREAKS, ids=[each[2] for each in BREAKS])
def test_a_break_is_one_cause_and_lasts_until_it_is_fixed(old, new, code):
    page, result = after(old, new)
    assert regressions(result) == {code}
    assert code in {problem.code for problem in page.serves(new).problems}
    page.serves(old)
    assert code not in {each for each, _ in page.lasting}


INNOCENT = [
    (shown("<form><input type=search></form>"), shown(SEARCH)),
    (shown("", VIEWPORT), shown("", '<meta content="initial-scale=1.0,width = device-width" name="Viewport">')),
    (shown("", OWNER), shown("", OWNER.replace("k3J", "other"))),
    (shown("", SHARE), shown("", SHARE.replace("property", "name").replace("og:image", "og:image:url"))),
    (shown("", SHARE + "<meta name=twitter:image content=/oak.png>"), shown("", SHARE)),
    (shown(BUY), shown(BUY.replace("/products/add_cart/12", "https://cart.example/add"))),
    (shown(MESSAGE), shown("<form><textarea></textarea></form>")),
    (shown(MESSAGE), shown('<iframe src="https://docs.google.com/forms/d/e/1/viewform"></iframe>')),
    (shown(MESSAGE), shown('<script src="//js.hsforms.net/forms/embed/v2.js"></script>')),
    (shown(MESSAGE), shown('<a href="https://forms.gle/abc">お問い合わせ</a>')),
    (shown("", "", stocked("InStock", "InStock")), shown("", "", stocked("OutOfStock", "InStock"))),
    (shown(BUY), shown(BUY + "<span>売り切れ</span>")),
    (shown(), shown("<span>SOLD OUT</span>")),
    (shown(), shown('Open <a href="http://localhost:3000/">http://localhost:3000</a>.')),
    (shown('<a href="http://localhost/">Try</a>'), shown('<a href="http://localhost/">Try it</a><a href=/a>A</a>')),
    (shown("<p>{{ name }}</p>"), shown("<p>{{ title }}</p><p>{% if x %}</p>")),
    *(
        (shown(), shown(body))
        for body in (
            f"<pre>{WARNING}</pre><code>{{{{ price }}}} [object Object]</code><textarea>[gallery ids=1]</textarea>",
            "<a href=/tags><code>{% include %}</code></a><a href=/fix>Why you see [object Object]</a>",
            '<div id="app"><p>{{ message }}</p></div>',
            "<ul><li v-for='a in b'>{{ a.name }}</li></ul>",
            "<div ng-app>{{ user.name }}</div>",
            "<script type=text/template>{{ name }}</script><template>{% if a %}</template>",
            "<p>「{{ name }}」と書きます。</p><p>$\\frac{{ab}}{2}$</p>",
            "<p>Warning: hot. [1] [PR] [sic] [edit] a[max_len] me@if(x)</p>",
        )
    ),
]


@pytest.mark.parametrize(("old", "new"), INNOCENT, ids=range(len(INNOCENT)))
def test_a_look_alike_is_no_regression(old, new):
    assert regressions(after(old, new)[1]) == set()


def test_only_the_front_page_needs_the_ownership_tag():
    assert regressions(after(shown("", OWNER), shown(), Site())[1]) == set()


def test_each_part_that_differs_is_a_change():
    page = Page()
    page.serves(shown(BUY, "<link rel='shortcut icon' href=/a.ico>" + SHARE), [("X-Frame-Options", "DENY")])
    loads = '<script src="//cdn.example/a.js"></script><img src="https://www.shop.test/a.png">'
    result = page.serves(shown(loads, "<link rel=icon href=/a.ico?v=2>" + SHARE.replace("oak.png", "ash.png")))
    assert result.changes == [
        ("header:x-frame-options", "DENY", ""),
        ("meta:og:image", "https://shop.test/oak.png", "https://shop.test/ash.png"),
        ("form", "POST /products/add_cart/*", ""),
        ("loads", "", "script cdn.example"),
    ]


def test_what_differs_at_each_request_is_no_fact():
    def request(token, number):
        head = f"""<meta name=csrf-token content={token}><meta name=x-page content={token}{number}>
            <meta name=generated content="2030-06-01 10:00:{number}"><link rel=manifest href="/m.json?t={number}">
            <meta property=og:image content="https://cdn.example/a.png?sig={token}">"""
        body = f"<form action='/cart;jsessionid={token}?a={number}'><input value={token}></form>"
        policy = f"script-src 'nonce-{token}'; report-uri /csp?id={number}"
        headers = [("Content-Security-Policy", policy), ("Cache-Control", f"max-age={number}"), ("ETag", token)]
        return facts_of(shown(body, head), headers)

    assert request("aBcDeFgH", 17) == request("zYxWvUtS", 42)


def test_parts_that_an_earlier_release_did_not_read_are_no_news():
    text = shown(BUY + WARNING + '<script src="//cdn.example/a.js"></script>', SHARE.replace("shop.test", "localhost"))
    page, _ = after(text, text)
    page.facts = {name: value for name, value in page.facts.items() if name not in PARTS} | {"version": 4}
    result = page.serves(text)
    assert (result.changes, result.regressions) == ([], frozenset())


@pytest.mark.parametrize(
    ("form", "head", "lost"),
    [(SEARCH, THEME, set()), (SEARCH, "", {"form_lost"}), (NEWSLETTER, THEME, {"form_lost"})],
)
def test_only_a_search_box_may_go_with_a_new_theme(form, head, lost):
    new = shown("<div class=blocks><p>Oak</p></div>", head)
    page, result = after(shown(f"<div class=widgets>{form}</div>"), new)
    assert regressions(result) == {each.code for each in page.serves(new).problems} & {"form_lost"} == lost
