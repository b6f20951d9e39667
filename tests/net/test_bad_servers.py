import gzip
import random
import socket
import struct
import time
import tracemalloc
import zlib

import brotli
import pytest

from knugi.net.client import MAX_BODY
from knugi.net.compression import zstd
from tests.support.sites import Answer

OK = b"HTTP/1.1 200 OK\r\n"
HELLO = b"Content-Length: 5\r\n\r\nhello"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
PAGE = random.Random(1).randbytes(300_000).hex().encode()
ZIPPED = gzip.compress(PAGE, 1)


def sending(data):
    def route(handler):
        handler.wfile.write(data)

    return route


def repeating(start, piece, pause):
    def route(handler):
        handler.wfile.write(start)
        until = time.monotonic() + 5
        while time.monotonic() < until:
            handler.wfile.write(piece)
            time.sleep(pause)

    return route


def encoded(body, encoding="gzip"):
    return Answer(body, headers={"Content-Encoding": encoding})


ODD_BUT_WHOLE = {
    "early hints": b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\nHTTP/1.1 100 Continue\r\n\r\n" + OK + HELLO,
    "no length": b"HTTP/1.0 200 OK\r\n\r\nhello",
    "no reason, bare LF": b"HTTP/1.1 200\nContent-Length: 5\n\nhello",
    "leading blank line": b"\r\n" + OK + HELLO,
    "malformed header": OK + b"PHP Warning here\r\n\xe5\x90\x8d: x\r\n: y\r\n" + HELLO + b" and more",
    "many headers": OK + b"Set-Cookie: a=b\r\n" * 300 + HELLO,
    "long header": OK + b"Content-Security-Policy: " + b"a" * 100_000 + b"\r\n" + HELLO,
    "repeated length": OK + b"Content-Length: 5, 5\r\n" + HELLO,
    "negative length": OK + b"Content-Length: -1\r\n\r\nhello",
    "chunks": CHUNKED + b"2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\nTrailer: z\r\n\r\n",
    "chunks and length": OK + b"Content-Length: 2\r\nTransfer-Encoding: Chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n",
}


@pytest.mark.parametrize("name", ODD_BUT_WHOLE)
def test_what_a_browser_reads_is_read(http, site, name):
    site.routes["/"] = sending(ODD_BUT_WHOLE[name])
    fetch = http.get(site.url("/"))
    assert (fetch.outcome, fetch.status, fetch.body) == ("fetched", 200, b"hello")
    assert "Link" not in dict(fetch.headers)


BROKEN = {
    "nothing": (b"", "no_answer"),
    "another protocol": (b"SSH-2.0-OpenSSH\r\n", "bad_answer"),
    "bare page": (b"<html>", "bad_answer"),
    "bad status": (b"HTTP/1.1 20x OK\r\n\r\n", "bad_answer"),
    "upgrade": (b"HTTP/1.1 101 Switching Protocols\r\n\r\n", "bad_answer"),
    "cut status line": (b"HTTP/1.1 20", "cut_short"),
    "cut headers": (OK + b"Content-Type: text/html\r\n", "cut_short"),
    "hints alone": (b"HTTP/1.1 103 Early Hints\r\n\r\n", "cut_short"),
    "cut body": (OK + HELLO[:-1], "cut_short"),
    "cut chunk": (CHUNKED + b"5\r\nhe", "cut_short"),
    "no last chunk": (CHUNKED + b"5\r\nhello\r\n", "cut_short"),
    "bad chunk": (CHUNKED + b"-1\r\nhello\r\n", "bad_answer"),
    "two lengths": (OK + b"Content-Length: 4\r\n" + HELLO, "bad_answer"),
    "huge header": (OK + b"X: " + b"a" * 300_000 + b"\r\n" + HELLO, "bad_answer"),
    "countless headers": (OK + b"X: a\r\n" * 1001 + HELLO, "bad_answer"),
    "countless hints": (b"HTTP/1.1 100 Continue\r\n\r\n" * 20_000, "bad_answer"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_answer_has_a_cause_and_does_not_spoil_the_next(http, site, name):
    data, cause = BROKEN[name]
    site.routes["/"] = sending(data)
    fetch = http.get(site.url("/"))
    assert (fetch.outcome, fetch.cause, fetch.body, fetch.ok) == ("error", cause, b"", False)
    assert fetch.transient == (cause != "bad_answer")
    assert len(site.log) == 1
    assert http.get(site.fill(1)[0]).ok


def test_a_reset_within_a_body_without_length_is_cut_short(http, site):
    def reset(handler):
        handler.wfile.write(OK + b"\r\nhel")
        handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    site.routes["/"] = reset
    assert http.get(site.url("/")).cause == "cut_short"


def test_a_closed_port_is_refused(http):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        fetch = http.get(f"http://127.0.0.1:{closed.getsockname()[1]}/")
    assert (fetch.outcome, fetch.cause, fetch.status, fetch.transient) == ("error", "refused", None, True)


ENDLESS = {
    "silence": (b"", b""),
    "header": (OK + b"X: ", b"a"),
    "hints": (b"", b"HTTP/1.1 100 Continue\r\n\r\n"),
    "body": (OK + b"\r\n", b"a"),
    "counted body": (OK + b"Content-Length: 9999\r\n\r\n", b"a"),
    "chunks": (CHUNKED, b"1\r\na\r\n"),
    "trailers": (CHUNKED + b"0\r\n", b"X: a\r\n"),
    "empty gzip members": (OK + b"Content-Encoding: gzip\r\n\r\n", gzip.compress(b"")),
}


@pytest.mark.parametrize("name", ENDLESS)
def test_dripping_ends_at_the_deadline(clients, site, name):
    site.routes["/"] = repeating(*ENDLESS[name], pause=0.01)
    fetch = clients(timeout=0.15).get(site.url("/"))
    assert (fetch.outcome, fetch.cause, fetch.body, fetch.transient) == ("timeout", "timeout", b"", True)


BROTLI, ZSTD = brotli.compress(PAGE, quality=1), zstd.compress(PAGE)
ENCODINGS = {
    "gzip": encoded(ZIPPED),
    "x-gzip": encoded(ZIPPED, "X-GZIP"),
    "deflate": encoded(zlib.compress(PAGE, 1), "deflate"),
    "bare deflate": encoded(zlib.compress(PAGE, 1, -15), "deflate"),
    "twice": encoded(gzip.compress(ZIPPED, 1), "gzip, gzip"),
    "two members": encoded(gzip.compress(PAGE[:9]) + gzip.compress(PAGE[9:], 1)),
    "trailing bytes": encoded(ZIPPED + b"\n<!-- cached -->"),
    "brotli": encoded(BROTLI, "br"),
    "zstd": encoded(ZSTD, "zstd"),
    "two frames": encoded(zstd.compress(PAGE[:9]) + zstd.compress(PAGE[9:]), "zstd"),
    "gzip, then brotli": encoded(brotli.compress(ZIPPED, quality=1), "gzip, br"),
    "no real encoding": encoded(PAGE, "UTF-8"),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_a_compressed_body_is_decoded(http, site, name):
    site.routes["/"] = ENCODINGS[name]
    fetch = http.get(site.url("/"))
    assert fetch.body == PAGE
    assert fetch.size == len(PAGE)
    assert site.log[0].headers["Accept-Encoding"] == "gzip, deflate"


@pytest.mark.parametrize(
    ("encoding", "data"),
    [
        (b"gzip", gzip.compress(b"hel", mtime=0) + gzip.compress(b"lo", mtime=0)),
        (b"br", brotli.compress(b"hello")),
        (b"zstd", zstd.compress(b"hel") + zstd.compress(b"lo")),
    ],
)
def test_compressed_data_may_be_split_anywhere(http, site, encoding, data):
    chunks = b"".join(b"1\r\n%c\r\n" % byte for byte in data)
    site.routes["/"] = sending(OK + b"Content-Encoding: %b\r\n" % encoding + CHUNKED[len(OK) :] + chunks + b"0\r\n\r\n")
    assert http.get(site.url("/")).body == b"hello"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        *[(encoded(ZIPPED[:end]), "cut_short") for end in (1, 5, 1000, -1)],
        (encoded(ZIPPED[:-8] + bytes(8)), "bad_answer"),
        (encoded(b"<!doctype html><title>Plain</title>"), "bad_answer"),
        *[
            (encoded(data[:end], name), "cut_short")
            for name, data in (("br", BROTLI), ("zstd", ZSTD))
            for end in (5, -1)
        ],
        *[(encoded(b"<!doctype html>" * 9, name), "bad_answer") for name in ("br", "zstd", "compress")],
        (encoded(ZIPPED, "gzip," * 4), "bad_answer"),
        (encoded(b""), ""),
        (encoded(b"", "br"), ""),
    ],
)
def test_a_body_that_cannot_be_decoded_whole_is_not_passed_on(http, site, answer, cause):
    site.routes["/"] = answer
    fetch = http.get(site.url("/"))
    assert (fetch.cause, fetch.body) == (cause, b"")


@pytest.mark.parametrize("answer", [Answer(PAGE), encoded(ZIPPED), sending(OK + b"\r\n" + PAGE)])
def test_the_size_limit_is_exact(http, site, answer):
    site.routes["/"] = answer
    assert http.get(site.url("/"), max_bytes=len(PAGE)).body == PAGE
    fetch = http.get(site.url("/"), max_bytes=len(PAGE) - 1)
    assert (fetch.outcome, fetch.status, fetch.body, fetch.transient) == ("too_large", 200, b"", False)
    assert http.get(site.url("/"), max_bytes=10, truncate=True).body == PAGE[:10]
    assert http.get(site.url("/")).body == PAGE


def test_a_stated_length_past_the_limit_is_refused_unread(http, site):
    site.routes["/"] = repeating(OK + b"Content-Length: %d\r\n\r\n" % (MAX_BODY + 1), b"a", pause=0.01)
    assert http.get(site.url("/")).outcome == "too_large"


@pytest.mark.parametrize(
    "bomb",
    [
        lambda: encoded(gzip.compress(gzip.compress(bytes(10_000_000)) * 100), "gzip, gzip"),
        lambda: encoded(brotli.compress(bytes(100_000_000), quality=2), "br"),
        lambda: encoded(zstd.compress(bytes(100_000_000)), "zstd"),
    ],
    ids=["gzip", "brotli", "zstd"],
)
def test_a_bomb_is_not_inflated_past_the_limit(http, site, bomb):
    site.routes["/"] = bomb()
    tracemalloc.start()
    fetch = http.get(site.url("/"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fetch.outcome == "too_large"
    assert peak < 2 * MAX_BODY


def test_no_mangled_answer_raises(http, site):
    rng = random.Random(1)
    head = b"Set-Cookie: a=b; Max-Age=9; Domain=127.0.0.1\r\nRetry-After: Fri, 01 Jan 2100 00:00:00 GMT\r\n"
    samples = [
        b"HTTP/1.1 302 Found\r\nLocation: /gone?a=b\r\n" + head + HELLO,
        b"HTTP/1.1 503 Busy\r\nContent-Type: text/html\r\n" + head + HELLO,
        OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(b"hello", mtime=0),
        ODD_BUT_WHOLE["chunks"],
    ]
    causes = set()
    for _ in range(500):
        data = bytearray(rng.choice(samples))
        for _ in range(rng.randrange(1, 4)):
            at = rng.randrange(len(data))
            data[at : at + rng.randrange(3)] = rng.choice([*b"\0 \r \n \xff \x85 : , ; - %".split(b" "), b"9" * 30])
        site.routes["/"] = sending(bytes(data))
        fetch = http.get(site.url("/"), allow=lambda target: target.startswith(site.url("/")))
        assert (fetch.detail + fetch.content_type).isprintable()
        causes.add(fetch.cause)
    assert {"", "bad_answer", "cut_short"} <= causes
