"""What counts as a sign, without a database."""

import base64
from types import SimpleNamespace

import pytest

from knugi.audit.spelling import site_of
from knugi.net.fetch import Fetch
from knugi.net.urls import defanged, with_defanged
from knugi.tampering.floods import folder_of
from knugi.tampering.googlebot import treatment
from knugi.tampering.titles import is_taken_over, words_of
from knugi.tampering.views import OwnDomains, View, domain_of
from tests.support.inn import framed, prose

URL = "https://www.inn.example/"
HOME = OwnDomains(SimpleNamespace(address=URL, link_hosts=["partner.example"]), URL)
ONE = '<a href="https://pills.example/1">cheap pills</a>'
THREE = "".join(f'<a href="https://pills.example/{n}">cheap pills</a> ' for n in range(3))


def view(html="", status=200, to=""):
    headers = [("Content-Type", "text/html; charset=utf-8")]
    redirects = [(302, to)] if to else []
    outcome = "robots_blocked" if to and not HOME.has(to) else "fetched"
    return View(Fetch(URL, outcome, status, to, status, redirects, headers=headers, body=html.encode()), HOME)


def page(extra="", head="", name="客室のご案内", seed=1):
    return view(framed(name, prose(seed) + extra, head))


@pytest.mark.parametrize(
    "markup",
    [
        f'<div style="position:absolute; left:-9999px">{ONE}</div>',
        f'<nav><span style="POSITION: fixed;top:-120em !important">{ONE}</span></nav>',
        f'<div style="display:none">{ONE}</div>',
        f"<div hidden><p>{ONE}</p></div>",
        f'<div style="overflow:hidden;height:1px">{ONE}</div>',
        f'<div style="overflow: auto; position: absolute; height: 0pt; width: 0pt;">{ONE}</div>',
        f'<p style="font-size:0">{ONE}</p>',
        f'<p style="text-indent:-9999px">{ONE}</p>',
        f'<div style="opacity:0.001;z-index:-1">{ONE}</div>',
        f'<div class="col-md-8"><div style="display:none">{ONE}</div></div>',
        f'<article role="article"><div style="display:none">{ONE}</div></article>',
        f'<section aria-labelledby="h" class="popular"><div style="display:none">{ONE}</div></section>',
        f'<a href="#top">Top</a><div style="display:none">{ONE}</div>',
        f'<marquee width="1" height="1">{ONE}</marquee>',
        '<a style="visibility:hidden" href="//pills.example/">pills</a>',
        f'<style>.k3x{{position:absolute;left:-5000px}}</style><div class="k3x">{ONE}</div>',
        f'<style>p{{margin:0}} #wq{{display:none}}</style><div id="wq">{THREE}</div>',
    ],
)
def test_links_that_are_hidden(markup):
    seen = page(markup)
    assert seen.hidden_links({"pills.example"})


@pytest.mark.parametrize(
    "markup",
    [
        f"<p>Our partners: {THREE}</p>",
        f'<button aria-controls="x">More</button><p>…</p><div id="x" style="display:none">{THREE}</div>',
        f'<button>More</button><div style="display:none">{THREE}</div>',
        f'<nav><ul style="display:none"><li>{THREE}</li></ul></nav>',
        f'<div class="modal fade" style="display:none">{THREE}</div>',
        f'<div role="dialog" hidden>{THREE}</div>',
        f'<div aria-labelledby="shops" hidden>{THREE}</div>',
        f'<a href="#">Shops</a><ul style="display:none"><li>{THREE}</li></ul>',
        f"<details><summary>Shops</summary>{THREE}</details>",
        f'<a href="#shops">Shops</a><p>…</p><div id="shops" hidden>{THREE}</div>',
        f'<div class="ad-1">Ours</div><div class="ad-2" style="display:none">{THREE}</div>',
        f'<div data-experiment="b" style="display:none">{THREE}</div>',
        f'<div style="opacity:0;transform:translateY(20px)">{THREE}</div>',
        f'<div style="height:0;overflow:hidden;padding-bottom:56%">{THREE}</div>',
        f'<div class="sp-only" style="display:none">{THREE}</div>',
        f'<style>.x{{display:none}}@media (max-width:600px){{.x{{display:block}}}}</style><p class="x">{THREE}</p>',
        f'<style>.x{{display:none}} li:hover .x{{display:block}}</style><p class="x">{THREE}</p>',
        f'<div id="offer" style="display:none">{THREE}</div><script>later("offer")</script>',
        f'<div class="credit" style="display:none">{ONE}</div>',
        '<p style="font-size:0"><a href="https://x.example/"><img src="/x.png" alt="X"></a></p>',
        '<a class="icon" style="text-indent:-9999px" href="https://x.example/">Follow us</a>',
        '<a rel="me" style="display:none" href="https://social.example/@inn">Profile</a>',
        '<div style="display:none"><a href="https://en.inn.example/">EN</a><a href="//partner.example/">P</a></div>',
    ],
)
def test_links_that_are_innocent(markup):
    seen = page(markup)
    assert not seen.hidden_links(set(map(site_of, seen.markup.links)))


@pytest.mark.parametrize(
    ("markup", "is_disguised"),
    [
        ('<p><a style="color:#fff" href="https://pills.example/">pills</a></p>', True),
        (f'<div id="qz">{ONE}</div><script>document.getElementById("qz").style.display="none"</script>', True),
        (f'<div id="sale">{ONE}</div><script>if(isOver)sale.hidden=true</script>', False),
        (f'<div class="credit">{ONE}</div>', False),
    ],
)
def test_a_single_link_that_the_browser_does_not_show(markup, is_disguised):
    seen = page(markup)
    assert any(seen.unopenable_links({"pills.example"}).values()) == is_disguised


ENCODED = base64.b64encode(b"https://prize.example/").decode()


@pytest.mark.parametrize(
    ("script", "for_anyone", "for_search"),
    [
        ("if(/google|yahoo/.test(document.referrer))location.href='https://prize.example/'", True, True),
        (f"var r=document.referrer;if(r.indexOf('bing')>0)location.replace(atob('{ENCODED}'))", True, True),
        ('setTimeout(function(){top.location="https:\\/\\/prize.example\\/"},9)', True, False),
        ("if(document.referrer.includes('google'))banner.hidden=false", False, False),
        ("if(document.referrer.includes('google'))location='https://www.inn.example/welcome'", False, False),
        ("b.onclick=()=>{ga(document.referrer,'google');location.href='https://line.example/'}", False, False),
        ("if(document.referrer.indexOf('google')!==-1)location='https://prize.example/'", True, True),
        ("if(!/google|yahoo/.test(document.referrer))location='https://prize.example/'", True, False),
        ("if(document.referrer.indexOf('google')==-1)location='https://prize.example/'", True, False),
        ("if(/google/.test(document.referrer))hi();function book(){location='https://prize.example/'}", True, False),
        ("log(document.referrer,'plumbing','googletagmanager');if(en)location='https://prize.example/'", True, False),
        ("if(/google/.test(document.referrer))ad_location='https://prize.example/'", False, False),
        ("location=atob('é=')", False, False),
    ],
)
def test_scripts_that_spell_out_a_redirect(script, for_anyone, for_search):
    seen = page(f"<script>{script}</script>")
    assert seen.targets == (["https://prize.example/"] if for_anyone else [])
    assert bool(seen.search_targets) == for_search


def test_a_token_makes_no_new_script():
    hashes = [page(f"<script>go(location,'{word}')</script>").markup.script_hashes for word in ("a1", "f9c2", "x")]
    assert hashes[0] == hashes[1] != hashes[2]


PENS = "<h1>Stationery for every desk</h1><p>Handmade fountain pens from Kyoto. Buy online.</p><p>© Inkwell Goods</p>"


@pytest.mark.parametrize(
    ("old", "new", "body", "is_sign"),
    [
        ("Stationery | Quill", "激安ブランドコピー通販 7", PENS, True),
        ("Stationery | Quill", "Buy Cheap Viagra Online Without Prescription", PENS, True),
        ("Stationery | Quill", "オンラインカジノ おすすめ", PENS, True),
        ("Stationery | Quill", "Hacked by Zer0 Crew", PENS, True),
        ("Stationery | Quill", "激安ブランドコピー通販 | Quill", PENS, True),
        ("温泉旅館｜くぬぎの宿", "スーパーコピー時計 激安通販専門店", prose(1), True),
        ("温泉旅館｜くぬぎの宿", "SLOT GACOR: Situs Judi Terpercaya", prose(1), True),
        ("Stationery | Quill", "Write beautifully, always and anywhere | Quill", PENS, False),
        ("Quill Stationery – Home", "Quill: write beautifully, always", PENS, False),
        ("Home", "Handmade fountain pens from Kyoto", PENS, False),
        ("Quill", "Inkwell Goods Company", PENS, False),
        ("Quill", "Quill | 京都の万年筆専門店", PENS, False),
        ("Stationery | Quill", "露天風呂と季節の会席", prose(1), False),
        ("温泉旅館｜くぬぎの宿", "Stay Longer, Breathe Deeper｜くぬぎの宿", prose(1), False),
        ("Stationery | Quill", "site.meta.title", PENS, False),
        ("Stationery | Quill", "Untitled Document", PENS, False),
    ],
)
def test_a_front_pages_title(old, new, body, is_sign):
    assert is_taken_over(new, old, words_of(view(f"<title>{new}</title>{body}"))) == is_sign


def ad(name):
    return f'<a href="https://{name}.example/">広告</a>'


@pytest.mark.parametrize(
    ("visitors", "bots", "code", "is_sign"),
    [
        ([page()], [view(status=403)], "googlebot_refused", False),
        ([page()], [view(to="https://prize.example/")], "googlebot_redirected", True),
        ([page()], [view("<p>Bots</p>", to=URL + "bots")], "googlebot_redirected", False),
        ([page()], [page(head='<meta name="googlebot" content="noindex">')], "googlebot_noindex", False),
        ([page()], [page(head='<link rel="canonical" href="https://pills.example/">')], "googlebot_differs", True),
        ([page()], [page(ONE)], "googlebot_differs", True),
        ([page()], [page(name="Cheap Viagra Without Prescription")], "googlebot_differs", True),
        ([page()], [page(seed=2)], "googlebot_differs", False),
        ([page()], [view("<title>客室のご案内｜くぬぎの宿</title>")], "googlebot_differs", False),
        ([page("<p>初めての方は一割引です。</p>")], [page()], None, False),
        ([page(ad("a")), page(ad("b"))], [page(ad("c")), page(ad("c"))], None, False),
        ([page(seed=1), page(seed=2)], [page(seed=2), page(seed=2)], None, False),
        ([page(seed=1), page(seed=2)], [page(seed=3), page(seed=4)], None, False),
        ([view(framed("English", "<p>Rooms</p>"), to=URL + "en/")], [page()], None, False),
        ([page(), page()], [view(status=503), page()], None, False),
    ],
)
def test_how_googlebot_is_treated(visitors, bots, code, is_sign):
    found = treatment(URL, visitors, bots)
    assert (found and found.problem.code, bool(found and found.sign)) == (code, is_sign)


def test_hosts_of_one_owner_and_folders_of_one_kind():
    hosts = ("a.inn.co.jp", "inn.co.jp", "other.co.jp", "m.inn.jp", "192.0.2.1")
    assert [domain_of(f"http://{host}/") for host in hosts] == ["inn.co.jp", *hosts[1:3], "inn.jp", hosts[4]]
    folders = [
        folder_of(URL + path).removeprefix(URL) for path in ("x/1.html", "a1.html", "?id=3", "post/", "a.php?k=/")
    ]
    assert folders == ["x/", "*.html", "*?id", "*/", "*.php?k"]


def test_defanging():
    assert (
        defanged("HTTPS://evil.example/a.php or casino.example.")
        == "hxxpS://evil[.]example/a[.]php or casino[.]example."
    )
    text = "がevil.example、https://www.evil.example/x notevil.example evil.example.org evil.example:81 http://例え.jp/"
    assert with_defanged(text, {"evil.example", "xn--r8jz45g.jp"}) == (
        "がevil[.]example、hxxps://www[.]evil[.]example/x notevil.example evil.example.org evil.example:81 hxxp://例え[.]jp/"
    )
