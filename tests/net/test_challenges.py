from html import escape

import pytest

from knugi.net.robots import read_robots
from tests.support.sites import Answer, html, redirect

HTML = {"Content-Type": "text/html"}
BY_HEADER = [
    ("Cloudflare", 403, {"Cf-Mitigated": "challenge"}),
    ("Cloudflare", 429, {"cf-mitigated": "challenge"}),
    ("AWS WAF", 202, {"x-amzn-waf-action": "challenge"}),
    ("AWS WAF", 405, {"x-amzn-waf-action": "captcha"}),
    ("Vercel", 429, {"x-vercel-mitigated": "challenge"}),
    ("Vercel", 403, {"x-vercel-mitigated": "deny"}),
    ("SiteGround", 202, {"SG-Captcha": "challenge"}),
    ("Sucuri", 403, {"X-Sucuri-Block": "BNP003"}),
]
BY_PAGE = [
    ("Cloudflare", 403, "<title>Attention Required! | Cloudflare</title><h1>Sorry, you have been blocked</h1>"),
    ("Cloudflare", 403, "<title>Access denied | shop.example used Cloudflare to restrict access</title>"),
    ("Cloudflare", 403, "error code: 1010\n"),
    ("AWS WAF", 403, "<TITLE>ERROR: The request could not be satisfied</TITLE>\nRequest blocked.\nWe can't connect"),
    ("Akamai", 403, "<TITLE>Access Denied</TITLE><P>\nReference&#32;&#35;18&#46;1a2b&#46;1700000000&#46;3c"),
    ("Akamai", 200, '<div id="sec-if-cpt-container" role="main"></div>'),
    ("Imperva", 200, '<iframe id="main-iframe" src="/_Incapsula_Resource?x=1">Incapsula incident ID: 1-2</iframe>'),
    ("Imperva", 200, '<head><script src="/_Incapsula_Resource?x=1">\n</script>\n<body>\n</body>'),
    ("Sucuri", 403, "<title>Sucuri WebSite Firewall - Access Denied</title>"),
    ("Sucuri", 307, "<title>You are being redirected...</title><script>var sucuri_cloudproxy_js=''</script>"),
    ("DataDome", 403, '<script data-cfasync="false" src="https://ct.captcha-delivery.com/c.js"></script>'),
    ("SiteGround", 202, '<meta http-equiv="refresh" content="0;/.well-known/sgcaptcha/?r=%2F">'),
    ("HUMAN", 403, '<div id="px-captcha"></div>'),
    ("Anubis", 200, '<script id="anubis_challenge" type="application/json">{}</script>'),
    ("F5 BIG-IP", 200, "<title>Request Rejected</title>The requested URL was rejected. Your support ID is: 1"),
]
CHALLENGES = [(name, Answer(b"<title>Wait</title>", status, HTML | headers)) for name, status, headers in BY_HEADER]
CHALLENGES += [(name, Answer(page.encode(), status, HTML)) for name, status, page in BY_PAGE]

SERVED_THROUGH = {
    "Server": "cloudflare",
    "CF-Ray": "1-NRT",
    "X-DataDome": "protected",
    "X-Iinfo": "1-2-3",
    "X-Sucuri-ID": "1",
    "X-Vercel-Id": "hnd1::1",
    "X-Cache": "Error from cloudfront",
}
ADDED_SCRIPTS = (
    '<script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>'
    '<script src="/_Incapsula_Resource?x=1"></script><script src="https://js.datadome.co/tags.js"></script>'
)


@pytest.mark.parametrize(("name", "answer"), CHALLENGES)
def test_a_challenge_is_named_and_is_neither_the_page_nor_a_robots_txt(http, site, name, answer):
    site.routes |= {"/old": redirect("/"), "/": answer, "/robots.txt": answer}
    fetch = http.get(site.url("/old"))
    assert (fetch.challenge, fetch.final_status, fetch.body) == (name, answer.status, b"")
    assert not fetch.ok and not fetch.transient
    robots, fetch = read_robots(http, site.origin)
    assert (robots, fetch.challenge) == (None, name)


def test_a_challenged_post_has_not_arrived(http, site):
    site.routes["/"] = Answer(status=202, headers={"x-amzn-waf-action": "challenge"})
    assert not http.post(site.url("/"), b"{}", {}).ok


@pytest.mark.parametrize("status", [200, 403, 404, 429, 503])
def test_the_sites_own_answer_through_a_firewall_is_no_challenge(http, site, status):
    site.routes["/"] = Answer(html("Access Denied", body=ADDED_SCRIPTS).body, status, HTML | SERVED_THROUGH)
    assert http.get(site.url("/")).challenge == ""


@pytest.mark.parametrize(
    ("status", "page"),
    [
        (429, "error code: 1015"),
        (429, "<title>Access denied | shop.example used Cloudflare to restrict access</title>"),
        (522, '<title>shop.example | 522: Connection timed out</title><div id="cf-error-details">'),
        (502, "<TITLE>ERROR: The request could not be satisfied</TITLE>CloudFront wasn't able to connect"),
    ],
)
def test_a_rate_limit_or_a_dead_origin_is_no_challenge(http, site, status, page):
    site.routes["/"] = Answer(page.encode(), status, HTML | SERVED_THROUGH)
    assert http.get(site.url("/")).challenge == ""


def test_an_article_that_quotes_them_is_no_challenge(http, site):
    site.routes["/"] = html("Bot walls", body=escape("".join(page for *_, page in BY_PAGE), quote=False))
    assert http.get(site.url("/")).ok
