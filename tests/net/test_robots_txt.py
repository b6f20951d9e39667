import random
import re

import pytest

from knugi.net.identity import Identity
from knugi.net.robots import MAX_ROBOTS_BYTES, Robots, read_robots
from knugi.net.urls import normalise
from tests.support.sites import redirect, text

CLOSED = "User-agent: *\nDisallow: /x\n"


def allows(body, path="/x", agent="Knugi"):
    robots = Robots.parse(body.encode() if isinstance(body, str) else body)
    return robots.allows(normalise("https://a.test" + path), agent)


@pytest.mark.parametrize(
    "body",
    [
        *[CLOSED.encode(encoding) for encoding in ("utf-8-sig", "utf-16")],
        "# 会員\n".encode("cp932") + CLOSED.encode(),
        "USER-AGENT:*\rdisallow:/x",
        " User-agent\t: * # all\r\n\tDisallow : /x  # members\r\n",
        "useragent *\ndissallow /x",
        "User-agent: *\n\nSitemap: https://a.test/s.xml\nNoise\nHost: a\n\nDisallow: /x",
        "User-agent: *\nAllow: /\nUser-agent: KNUGI/1.0\nDisallow: /x",
        "User-agent: Knugi\n\nUser-agent: Other\nDisallow: /x",
        "User-agent: Knugi\nCrawl-delay: 1\nUser-agent: Other\nDisallow: /x",
        "User-agent: Knugi\nDisallow: /a\nUser-agent: Other\nAllow: /x\nUser-agent: knugi\nDisallow: /x",
        "User-agent: *\nDisallow: /a\nUser-agent: *\nDisallow: /x",
        *[f"User-agent: {name}\nAllow: /x\n{CLOSED}" for name in ("Knu", "KnugiBot", "Knugi-News", "Mozilla", "")],
    ],
)
def test_these_files_close_the_path_to_us(body):
    assert not allows(body)


@pytest.mark.parametrize(
    "body",
    [
        "",
        "Disallow: /x\nUser-agent: *\nDisallow: /a",
        "User-agent: *\nDisallow:",
        "User-agent: *\n# Disallow: /x\n# a\u2028Disallow: /x\n# b\x0cDisallow: /x",
        "User-agent: Other\nDisallow: /",
        "User-agent: *bot\nDisallow: /",
        "User-agent: Knugi\nDisallow:\nUser-agent: *\nDisallow: /",
        CLOSED + "User-agent: Knugi",
        "<html><p>User-agent: *</p>\n<p>Disallow: /x</p>",
    ],
)
def test_these_files_leave_the_path_open_to_us(body):
    assert allows(body)


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("/fish", "/fish /fish.html /fishy?a", "/Fish /a/fish /fis"),
        ("/*.php$", "/a.php /a.php/b.php", "/a.php?b /a.phps /aXphp"),
        ("/$", "/", "/a /?"),
        ("*/a*a$", "/aa /b/a/a", "/a /aab"),
        ("/a*$", "/a /ab", "/b"),
        ("/search?", "/search? /search?q", "/search /search%3F"),
        ("/*?*&", "/a?b&c", "/a?b%26c /a&b?c"),
        ("/a$b", "/a$b /a%24b", "/a /ab"),
        ("/a-%2A", "/a-* /a-%2a", "/a-b"),
        ("/a%2fb", "/a%2Fb", "/a/b"),
        ("/%7Ea/%62", "/~a/b", "/a"),
        ("/会員", "/会員/a /%e4%bc%9a%e5%93%a1", "/会"),
        ("/%e4%bc%9a", "/会", "/員"),
        ("/%8F%A4", "/%8f%a4", "/%8F%A5"),
        ("/a b", "/a%20b", "/a /a+b"),
        ("/100%", "/100% /100%25", "/100"),
        ("/*?f[", "/?f[a] /?f%5Ba%5D", "/?f"),
        ("/a?u=https://b", "/a?u=https://b /a?u=https%3A%2F%2Fb", "/a?u=b"),
        ("/a?u=https%3A%2F%2Fb", "/a?u=https://b", "/a?u=b"),
        ("*/feed/", "/a/feed/", "/a?next=%2Ffeed%2F"),
        ("//a", "//a", "/a"),
        ("a", "", "/a"),
        ("/", "/ /robots.txt.bak", "/robots.txt"),
    ],
)
def test_what_a_pattern_matches(pattern, matching, others):
    body = f"User-agent: *\nDisallow: {pattern}"
    assert [path for path in f"{matching} {others}".split() if not allows(body, path)] == matching.split()


@pytest.mark.parametrize(
    ("allow", "disallow", "path", "allowed"),
    [
        ("/a/b", "/a", "/a/b", True),
        ("/a", "/a/b", "/a/b", False),
        ("/a", "/a", "/a", True),
        ("/page", "/*.htm", "/page.htm", False),
        ("/$", "/", "/", True),
        ("/会", "/%E4%BC%9A", "/会", True),
    ],
)
def test_the_longest_rule_wins_in_either_order_and_allow_wins_a_tie(allow, disallow, path, allowed):
    assert allows(f"User-agent: *\nAllow: {allow}\nDisallow: {disallow}", path) == allowed
    assert allows(f"User-agent: *\nDisallow: {disallow}\nAllow: {allow}", path) == allowed


def test_a_rule_in_shift_jis_names_a_path_in_shift_jis():
    assert not allows("User-agent: *\nDisallow: /商品".encode("cp932"), "/%8F%A4%95i")


def test_matching_agrees_with_regular_expressions():
    rng = random.Random(1)

    def word(letters):
        return "/" + "".join(rng.choices(letters, k=rng.randrange(6)))

    for _ in range(3000):
        rules = [(word("ab/?**") + rng.choice(["", "$"]), rng.random() < 0.4) for _ in range(4)]
        path = word("ab/?")
        ranks = [(len(p), allow) for p, allow in rules if re.match(p.replace("?", r"\?").replace("*", ".*"), path)]
        body = "User-agent: *\n" + "".join(f"{'Allow' if allow else 'Disallow'}: {p}\n" for p, allow in rules)
        assert allows(body, path) == max(ranks, default=(0, True))[1], (body, path)


def test_many_wildcards_do_not_blow_up():
    assert allows("User-agent: *\nDisallow: /" + "*a" * 500 + "b$", "/" + "a" * 2000)


def test_each_crawler_gets_its_own_group():
    body = "User-agent: Googlebot\nDisallow: /x\nUser-agent: Googlebot-News\nDisallow: /y\nUser-agent: *\nDisallow: /y"
    assert [allows(body, path, "Googlebot") for path in ("/x", "/y")] == [False, True]
    assert [allows(body, path) for path in ("/x", "/y")] == [True, False]


@pytest.mark.parametrize(
    ("body", "seconds"),
    [
        ("User-agent: *\nCrawl-delay: 2.5", 2.5),
        ("User-agent: *\nCrawl-delay: 86400", 60),
        ("User-agent: *\nCrawl-delay: nan\nCrawl-delay: -1", 0),
        ("User-agent: *\nCrawl-delay: 9\nDisallow:\nUser-agent: Knugi\nDisallow:", 0),
        ("User-agent: *\nCrawl-delay: 9\n\nUser-agent: Knugi\nCrawl-delay: 2", 2),
        ("User-agent: Knugi\nCrawl-delay: 2\n\nUser-agent: *\nCrawl-delay: 9", 2),
        ("User-agent: *\nCrawl-delay: 2\n\nUser-agent: Other\nCrawl-delay: 30", 2),
        ("User-agent: Other\nCrawl-delay: 30\n\nUser-agent: *\nDisallow: /x", 0),
        ("User-agent: Knugi\nUser-agent: Other\nDisallow: /x\nCrawl-delay: 3", 3),
    ],
)
def test_the_crawl_delay_is_the_one_written_for_us(body, seconds):
    assert Robots.parse(body.encode()).crawl_delay == seconds


def test_sitemaps_are_listed_once_from_anywhere():
    body = "Sitemap: https://a.test/地図.xml\nUser-agent: Other\nsitemap:/b.xml # b\nSitemap:\nSitemap: /b.xml"
    assert Robots.parse(body.encode()).sitemaps == ["https://a.test/地図.xml", "/b.xml"]


def verdict(client, site):
    robots, _ = read_robots(client, site.origin, Identity())
    return robots and robots.allows(site.url("/x"))


@pytest.mark.parametrize(
    ("route", "allowed"),
    [
        (text(CLOSED), False),
        *[(text(CLOSED, status), True) for status in (302, 401, 403, 404, 410)],
        *[(text(CLOSED, status), None) for status in (429, 500, 503)],
        (lambda handler: None, None),
        (redirect("/robots.txt"), True),
        (redirect("http://[bad"), True),
        (redirect("/rules"), False),
        (redirect("/down"), None),
    ],
)
def test_what_each_answer_means(http, site, route, allowed):
    site.routes = {"/robots.txt": route, "/rules": text(CLOSED), "/down": lambda handler: None}
    assert verdict(http, site) is allowed


def test_only_the_origins_own_refused_address_leaves_it_without_rules(clients, site, sites):
    client, inside = clients(networks=["127.0.0.1/32"]), sites(2)
    site.routes["/robots.txt"] = redirect(inside.url("/robots.txt"))
    assert verdict(client, site) is True
    robots, fetch = read_robots(client, inside.origin, Identity())
    assert (robots, fetch.outcome, inside.connections) == (None, "address_blocked", 0)


@pytest.mark.parametrize(
    ("inside", "beyond", "allowed"),
    [("Disallow: /x", "\nAllow: /x\n", False), ("Disallow: /x", "", False), ("Disallow: /", "y\n", True)],
)
def test_whole_lines_of_the_first_500_kib_count(http, site, inside, beyond, allowed):
    start = "User-agent: *\n".ljust(MAX_ROBOTS_BYTES - len(inside) - 1, "#") + "\n"
    site.routes["/robots.txt"] = text(start + inside + beyond)
    assert verdict(http, site) is allowed


@pytest.mark.parametrize(
    ("allowed", "path", "open_to_google"),
    [
        ("/index.html", "/", True),
        ("/shop/index.htm", "/shop/", True),
        ("/*/index.html$", "/shop/", True),
        ("/index.html", "/shop", False),
        ("/index.html", "/?a=1", False),
        ("/index.php", "/", False),
    ],
)
def test_only_google_takes_an_allowed_index_file_for_its_folder(allowed, path, open_to_google):
    body = f"User-agent: *\nDisallow: /\nAllow: {allowed}"
    assert (allows(body, path, "Googlebot"), allows(body, path)) == (open_to_google, False)
