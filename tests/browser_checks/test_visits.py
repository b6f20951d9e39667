"""What Chromium makes of each break and each innocent edit. Every address here is a loopback server of the test's."""

import os
import time
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

from knugi.browser_checks.judging import SiteContext, judge
from knugi.hosts.client import PoliteClient, make_client
from knugi.models import Host, Product
from knugi.rendering.browser import browser
from knugi.rendering.visiting import VisitRequests, visit_page
from tests.browser_checks.conftest import STYLE, TAG, Lodge
from tests.support.sites import Answer, Site, text

pytestmark = pytest.mark.usefixtures("chromium")

STALE = 'integrity="sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="'
COVER = "position:fixed;inset:0;background:#fff"
ABSOLUTE = "position:absolute;z-index:99"
NOTICE = "<p>We use cookies to count visits.</p><button>Agree</button>"


def visit(site, path="/", **how):
    with closing(make_client()) as client:
        polite, host = PoliteClient(object(), client, None, 0, SimpleNamespace(now=time.time)), Host(name="127.0.0.1")
        page = polite.get_file(host, site.url(path))
        return visit_page(page, VisitRequests(polite, host, page.url, None, object()), Product(), **how)


@pytest.fixture(scope="module")
def sound():
    with Site() as site:
        lodge = Lodge(site, rooms=1)
        before = visit(site)
        yield lodge, before, SiteContext(visit(site, "/room/0").pieces)


def policy_bars_the_tag(lodge):
    lodge.policy(f"script-src {lodge.site.url('/app.1a.js')}")


def renamed_module_has_the_wrong_type(lodge):
    lodge.edit('src="/app.1a.js"', 'type="module" src="/app.2b.js"')
    lodge.file("/app.2b.js", "void 0", Content_Type="application/octet-stream")


def chat_is_barred_from_the_start(lodge):
    lodge.policy("script-src 'self'")
    lodge.add('<script src="http://127.0.0.2:1/chat.js"></script>')


def stylesheet_is_barred_to_crawlers(lodge):
    lodge.site.routes["/robots.txt"] = text("User-agent: *\nDisallow: /site.css")


def parts_fade_in_on_scrolling(lodge):
    lodge.edit("<h1>", '<div style="height:3000px"></div><h1>')
    lodge.add(
        "<style>.honbun p{opacity:0;transition:opacity 1s}</style><script>onscroll = () => { for (const p of "
        "document.querySelectorAll('p')) if (p.getBoundingClientRect().top < innerHeight) p.style.opacity = 1 }"
        "</script>"
    )


EDITS = {
    "stale integrity": (lambda it: it.edit('href="/site.css"', f'href="/site.css" {STALE}'), "browser_refuses"),
    "policy bars the tag": (policy_bars_the_tag, "browser_refuses"),
    "module of the wrong type": (renamed_module_has_the_wrong_type, "browser_refuses"),
    "stylesheet as text": (
        lambda it: it.file("/site.css", STYLE, Content_Type="text/plain", X_Content_Type_Options="nosniff"),
        "browser_refuses",
    ),
    "stylesheet left out": (lambda it: it.edit('rel="stylesheet"', 'rel="preload"'), "browser_styles_lost"),
    "script empties the page": (lambda it: it.add("<script>document.body.textContent = ''</script>"), "browser_blank"),
    "loading screen stays": (lambda it: it.add(f'<div style="{COVER}">Loading</div>'), "browser_blank"),
    "curtain stays": (
        lambda it: it.add(f"<style>body::after{{content:'';{COVER};z-index:99}}</style>"),
        "browser_blank",
    ),
    "form sends away": (
        lambda it: it.add("<form id=f method=post action='http://127.0.0.2:1/'></form><script>f.submit()</script>"),
        "script_sends_away",
    ),
    "nothing but a cookie notice": (
        lambda it: it.add(f"<style>body>:not(#consent){{display:none}}</style><div id=consent>{NOTICE}</div>"),
        "",
    ),
    "text hidden beside a new cookie bar": (
        lambda it: it.add(
            f"<style>.honbun{{display:none}}</style><div id=cookie style='position:fixed;bottom:0'>{NOTICE}</div>"
        ),
        "browser_text_lost",
    ),
    "absolute loading screen stays": (
        lambda it: it.add(f'<style>body{{overflow:hidden}}</style><div style="{COVER};{ABSOLUTE}">Loading</div>'),
        "browser_blank",
    ),
    "picture fills the first screen": (
        lambda it: it.add(f'<style>body{{padding-top:100vh}}</style><div style="{COVER};{ABSOLUTE}"></div>'),
        "",
    ),
    "white on white": (lambda it: it.add("<style>.honbun{color:#fff}</style>"), "browser_text_lost"),
    "text hidden": (lambda it: it.add("<style>.honbun{display:none}</style>"), "browser_text_lost"),
    "sent away after a while": (
        lambda it: it.add("<script>setTimeout(() => location = 'http://127.0.0.2:1/', 8000)</script>"),
        "script_sends_away",
    ),
    "policy that only reports": (lambda it: it.policy("default-src 'none'", "Content-Security-Policy-Report-Only"), ""),
    "chat barred from the start": (chat_is_barred_from_the_start, ""),
    "cookie wall": (
        lambda it: it.add(f'<style>.honbun{{display:none}}</style><div style="{COVER}">{NOTICE}</div>'),
        "",
    ),
    "slow fade-in": (
        lambda it: it.add("<style>body{animation:in 1s 20s both}@keyframes in{0%{opacity:0}}</style>"),
        "",
    ),
    "fade-in on scrolling": (parts_fade_in_on_scrolling, ""),
    "shown once the visitor stirs": (
        lambda it: it.add(f'<div id=x style="{COVER}"></div><script>onmousemove = () => x.hidden = true</script>'),
        "",
    ),
    "text folded": (lambda it: it.edit("</h1>", "</h1><details><summary>More</summary>"), ""),
    "plain redesign": (lambda it: it.file("/site.css", "body{font-family:Georgia;color:#333}"), ""),
    "stylesheet barred to crawlers": (stylesheet_is_barred_to_crawlers, None),
}


@pytest.mark.parametrize(("edit", "expected"), EDITS.values(), ids=EDITS)
def test_an_edit(sound, edit, expected):
    lodge, before, site = sound
    lodge.site.routes.clear()
    lodge.restore()
    edit(lodge)

    problems = judge(before, visit(lodge.site), site)

    assert (None if problems is None else "".join(each.code for each in problems)) == expected


def test_a_policy_that_bars_an_inline_script_or_all_hits_is_a_refusal(lodge):
    lodge.add("<script>fetch('/g/collect?v=2')</script>")
    before = visit(lodge.site)
    for policy, words in (("script-src 'self'", "inline script"), ("connect-src 'none'", "/g/collect")):
        lodge.policy(policy)
        (problem,) = judge(before, visit(lodge.site), SiteContext())
        assert words in problem.values["message"]


def test_no_visit_is_counted_and_the_tags_that_scripts_load_are_known(lodge):
    lodge.edit(TAG, "")
    lodge.file(
        "/app.1a.js",
        """document.head.append(Object.assign(document.createElement('script'), {src: '/gtag/js?id=G-KUNUGI1234'}));
        window._paq = [['setSiteId', '7']];
        navigator.sendBeacon('/seen'); new Image().src = '/seen.gif'; fetch('/news');
        for (const url of ['/g/collect?v=2', '/wp-json/wp-statistics/v2/online', '/track.php?p=1']) fetch(url);
        for (const url of ['/api/event', '/wp-admin/admin-ajax.php']) fetch(url, {method: 'POST'});""",
    )

    seen = visit(lodge.site)

    assert {hit.path for hit in lodge.site.hits()} == {
        "/",
        "/site.css",
        "/app.1a.js",
        "/gtag/js?id=G-KUNUGI1234",
        "/news",
    }
    assert (seen.scripted_tags, seen.errors) == (["G-KUNUGI1234", "Matomo 7"], [])


def test_a_page_that_scripts_draw_gets_its_posted_data(site):
    script = "fetch('/api/event', {method: 'POST'}); fetch('/graphql', {method: 'POST'}).then(async answer => "
    site.routes["/"] = Answer(f"<body><script>{script}document.body.append(await answer.text()))</script>".encode())
    site.routes["/graphql"] = text("Oak and acorns")

    assert visit(site).text == "Oak and acorns"
    assert [hit.path for hit in site.hits()] == ["/", "/graphql"]


def test_links_that_cannot_be_seen_or_opened_and_the_referer(lodge, sites):
    other = sites(2)
    hidden = {
        "off": '<div style="position:absolute;left:-9000px">{}</div>',
        "none": '<div style="display:none">{}</div>',
        "clipped": '<div style="overflow:hidden;height:1px">{}</div>',
        "tiny": '<div style="font-size:0">{}</div>',
        "white": "<style>.w a{{color:#fff}}</style><div class=w>{}</div>",
    }
    innocent = {
        "seen": "<p>{}</p>",
        "folded": '<p><button aria-controls="a">More</button></p><p></p><div id="a" hidden>{}</div>',
        "dialog": "<dialog>{}</dialog>",
        "hover": "<ul><li><a href='/'>Shops</a><ul hidden><li>{}</ul></ul>",
        "wide": "<style>@media (max-width:600px){{.pc{{display:none}}}}</style><div class=pc>{}</div>",
        "icon": "<style>.i a{{display:block;width:20px;height:20px;text-indent:-9999px;background:url(/i.png)}}</style>"
        "<div class=i>{}</div>",
    }
    for name, html in (hidden | innocent).items():
        link = f'<a href="{other.url("/" + name)}">A link</a>'
        lodge.add(f"<section><div><div>{html.format(link)}</div></div></section>")
    lodge.add(f"<script>if (document.referrer.includes('search.')) location = '{other.url('/prize')}'</script>")

    seen = visit(lodge.site, referer="https://search.example/")

    assert seen.hidden_links == [other.url(f"/{name}") for name in hidden]
    assert (seen.leads_to, other.connections) == (other.url("/prize"), 0)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root starts the browser as another user")
def test_the_browser_is_not_root_and_has_none_of_its_variables(lodge, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    browser.close()
    visit(lodge.site)

    about = ["name", "cmdline", "environ", "uids", "gids", "pid"]
    mine = {each.pid for each in psutil.Process().children(recursive=True)}
    family = [each.info for each in psutil.process_iter(about) if each.pid in mine and "chrom" in each.info["name"]]
    started = next(each for each in family if "--remote-debugging-pipe" in " ".join(each["cmdline"]))
    assert all(0 not in (*each["uids"], *each["gids"]) for each in family)
    assert "AWS_SECRET_ACCESS_KEY" not in started["environ"]
    assert ("--no-sandbox" in " ".join(started["cmdline"])) is not browser.has_sandbox
