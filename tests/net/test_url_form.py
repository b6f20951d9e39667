import random
import subprocess
import sys

import pytest

from knugi.messages import Refusal
from knugi.net.urls import MAX_URL_BYTES, host_of, normalise, origin_of, readable, target_of


@pytest.mark.parametrize(
    ("spelling", "url"),
    [
        ("HTTPS://Example.COM", "https://example.com/"),
        ("https://example.com:443/A", "https://example.com/A"),
        ("http://example.com:443/", "http://example.com:443/"),
        ("https://example.com/a/./b/../%2e%2E/c#top", "https://example.com/c"),
        ("https://日本語。ＪＰ/", "https://xn--wgv71a119e.jp/"),
        ("https://example.com/商品?q=品", "https://example.com/%E5%95%86%E5%93%81?q=%E5%93%81"),
        ("https://example.com/%e5%95%86%2f", "https://example.com/%E5%95%86%2F"),
        ("https://example.com/%7Euser/%41%2d", "https://example.com/~user/A-"),
        ("https://example.com/100%/a%20b?%", "https://example.com/100%25/a%20b?%25"),
        ("https://example.com/%%34%31", "https://example.com/%2541"),
        ("https://example.com/%8f%a4%95i", "https://example.com/%8F%A4%95i"),
        ("\ufeff\u3000 https://example.com/a b\u200b\xa0\r\n", "https://example.com/a%20b"),
        ("https://example.com//a;b,c/?", "https://example.com//a;b,c/?"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        ("http://[0:0::1]:80", "http://[::1]/"),
        ("http://a.test\\@b.test/", "http://a.test/@b.test/"),
        ("http://my_host.test./", "http://my_host.test./"),
    ],
)
def test_spellings_of_a_url_share_one_form(spelling, url):
    assert normalise(spelling) == url


@pytest.mark.parametrize(
    ("link", "url"),
    [
        ("c", "https://a.test/b/c"),
        ("//c.test", "https://c.test/"),
        ("#x", "https://a.test/b/?q"),
        ("", "https://a.test/b/?q"),
    ],
)
def test_a_relative_url_is_resolved(link, url):
    assert normalise(link, "https://a.test/b/?q") == url


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        *[(text, "must start with") for text in ("", "example.com/a", "/a", "ftp://a.test/", "javascript:void(0)")],
        ("https://user:hunter2@a.test/", "password"),
        ("https://user@a.test/", "password"),
        *[
            (f"http://{host}/", "malformed")
            for host in ("", "[bad", "a..b", ".a", "a b", "a,b", "a:0", "a:99999", "a" * 64, "a." * 127 + "a", "\ud800")
        ],
        ("https://a.test/" + "あ" * 230, "longer than 2048"),
        ("https://a.test/" + "%" * 100_000, "longer than 2048"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_refusal_names_the_reason_and_no_password(text, reason):
    with pytest.raises(Refusal, match=reason) as refusal:
        normalise(text)
    assert "hunter2" not in str(refusal.value)


def test_the_length_limit_is_exact_and_leaves_out_the_fragment():
    url = "https://a.test/".ljust(MAX_URL_BYTES, "a")
    assert normalise(url + "#" + "b" * 100_000) == url
    with pytest.raises(Refusal):
        normalise(url + "a")


@pytest.mark.parametrize(
    ("url", "host", "origin", "target"),
    [
        ("http://a/", "a", "http://a", "/"),
        ("https://a.test:8443/x:y?z=//b", "a.test", "https://a.test:8443", "/x:y?z=//b"),
        ("http://[::1]/", "[::1]", "http://[::1]", "/"),
        ("http://[::1]:81//", "[::1]", "http://[::1]:81", "//"),
    ],
)
def test_the_parts_of_a_url(url, host, origin, target):
    assert (host_of(url), origin_of(url), target_of(url)) == (host, origin, target)


@pytest.mark.parametrize("shown", ["https://日本語.jp:8443/商品/ガイド", "https://münchen.test/é?q=①%20%2F%25"])
def test_japanese_and_accents_are_shown_as_such(shown):
    assert readable(normalise(shown)) == shown


@pytest.mark.parametrize("character", "\u202e\u200b\u3000\x85\u2028\u3164\ufe0f／？＃א")
def test_what_would_mislead_stays_escaped(character):
    url = normalise(f"https://a.test/a{character}b")
    assert readable(url) == url


@pytest.mark.parametrize("text", ["https://аррӏе.test/", "https://a.test/%8F%A4%C3%A9"])
def test_look_alike_hosts_and_other_encodings_stay_as_they_are(text):
    assert readable(normalise(text)) == normalise(text)


def test_normalising_twice_or_from_the_readable_form_changes_nothing():
    rng = random.Random(1)
    hosts = ["A.test", "日本語.jp", "faß.test", "[::1]", "0x7f.1", "a.test.:80", "%41.test"]
    pieces = [*"/\\.%?#@: \t'\"<^|[{`~2e5EFあé\u3000\u200b\u202e😀\0", "..", "%2e", "%25", "%7e", "%e3%81", "%82", "%3"]
    for _ in range(10_000):
        url = normalise(f"http://{rng.choice(hosts)}/" + "".join(rng.choices(pieces, k=rng.randrange(12))))
        assert url.isascii() and url.isprintable() and not {" ", "#"} & set(url)
        assert normalise(url) == url
        assert normalise(readable(url)) == url


def test_only_the_client_loads_requests():
    code = "import sys, knugi.net.robots, knugi.net.guard; sys.exit('requests' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
