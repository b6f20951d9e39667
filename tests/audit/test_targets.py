from ipaddress import ip_network

import pytest

from knugi.audit.targets import is_local, judge_target
from knugi.net.fetch import Fetch


def answer(status, content_type="text/html", **fields):
    return Fetch("https://a.test/x", status=status, final_status=status, content_type=content_type, **fields)


@pytest.mark.parametrize(
    ("kind", "fetch", "own", "fault"),
    [
        ("link", answer(404), False, "404"),
        ("link", answer(502), False, "5xx"),
        *(("link", answer(status), True, None) for status in (400, 401, 403, 405, 429, 503, 999)),
        ("link", answer(404, challenge="Sucuri"), True, None),
        ("script", answer(403), True, "403"),
        ("script", answer(403), False, None),
        ("image", answer(403, "application/xml"), False, "403"),
        ("script", answer(503, retry_after=30), True, None),
        ("script", answer(200, body=b"<!-- x -->\n<!DOCTYPE html>"), True, "page"),
        ("script", answer(200, body=b"<!--\ndocument.write('<html>')"), True, ""),
        ("image", answer(200, body=b"<?xml version='1.0'?><svg>"), True, ""),
        ("link", answer(200, body=b"<html>"), True, ""),
        ("link", Fetch("https://a.test/", "error", cause="dns"), False, "dns"),
        ("link", Fetch("https://a.test/", "timeout", cause="timeout"), False, None),
        ("link", Fetch("https://a.test/", "timeout", cause="timeout"), True, "timeout"),
        ("link", Fetch("https://a.test/", "robots_blocked"), True, None),
    ],
)
def test_only_an_answer_that_tells_something_is_judged(kind, fetch, own, fault):
    judged = judge_target(kind, fetch, own=own)
    assert (judged and judged.fault) == fault


def test_local_addresses_are_told_by_their_spelling():
    assert all(is_local(f"http://{host}/") for host in ("localhost:3000", "app.localhost", "192.168.0.5", "[::1]"))
    assert not any(is_local(f"http://{host}/") for host in ("localhost.example.com", "8.8.8.8"))
    assert not is_local("http://10.0.0.1/", [ip_network("10.0.0.0/8")])
