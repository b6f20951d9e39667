"""The rules of the browser check, without a browser."""

from dataclasses import replace

import pytest

from knugi.browser_checks.judging import SiteContext, judge
from knugi.extract import read_page
from knugi.extract.fingerprint import fingerprint
from knugi.rendering.collectors import may_count_visit
from knugi.rendering.visit import Visit

HOME = "https://shop.example"
APP, CHAT = f"{HOME}/assets/index-BxKcaZ_q.js", "https://chat.example/widget.js"
SOUND = Visit(
    f"{HOME}/item/1",
    ran=[["script", APP], ["script", "inline"]],
    sent=2000,
    shown=2000,
    pieces={"own": 1500, "footer": 400},
    styles=[f"style {n}" for n in range(20)],
)
BLANK = {"shown": 0, "pieces": {}}


def refusing(url, ran=(APP, "inline")):
    return {"refused": [["script", url, "Refused"]], "ran": [["script", each] for each in ran]}


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (refusing(f"{HOME}/assets/index-Ddw_kkQa.js", ["inline"]), "browser_refuses"),
        (refusing("https://cdn.example/index-Ddw_kkQa.js", ["inline"]), "browser_refuses"),
        (refusing("inline", [APP]), "browser_refuses"),
        (refusing("embedded") | {"policy": "script-src 'self'"}, "browser_refuses"),
        (refusing(APP, ["inline"]) | BLANK, "browser_refuses"),
        (refusing("inline"), ""),
        (refusing(CHAT, ["inline"]), ""),
        (BLANK | {"denied": [[APP, "timeout"]]}, None),
        (BLANK | {"failed": [[f"{HOME}/told.js", "404"]]}, None),
        (BLANK | {"failed": [[APP, "404"]]}, "browser_blank"),
        (BLANK | {"sent": 0, "styles": []}, ""),
        ({"shown": 400, "pieces": {"footer": 400}}, "browser_text_lost"),
        ({"shown": 400, "pieces": {"footer": 400}, "sent": 500}, ""),
        ({"pieces": {"rewritten": 900, "footer": 400}}, ""),
        ({"pieces": {"footer": 1900}}, ""),
        ({"styles": SOUND.styles[:5]}, "browser_styles_lost"),
        ({"styles": ["another", "look"]}, ""),
        ({"leads_to": "https://prize.example/"}, "script_sends_away"),
        ({"leads_to": "https://notshop.example/"}, "script_sends_away"),
        ({"leads_to": "https://m.shop.example/item/1"}, "script_moves_on"),
        ({"leads_to": f"{HOME}/"}, "script_moves_on"),
        ({"leads_to": "https://www.shop.example/item/1/?lang=en"}, ""),
        ({"failure": "timeout"}, "browser_failed"),
        ({"failure": "refused"}, None),
    ],
)
def test_a_visit_beside_a_sound_one(now, expected):
    problems = judge(SOUND, replace(SOUND, **now), SiteContext({"footer"}, {f"{HOME}/told.js"}))
    assert (None if problems is None else "".join(each.code for each in problems)) == expected


@pytest.mark.parametrize("always", [refusing(APP, []), BLANK, {"styles": []}, {"leads_to": "https://new.example/"}])
def test_what_was_always_so_is_no_break(always):
    assert judge(replace(SOUND, **always), replace(SOUND, **always), SiteContext()) == []


def code_of(html, policy=""):
    headers = [("Content-Type", "text/html"), ("Content-Security-Policy", policy)]
    return fingerprint(html.encode(), read_page(HOME, headers, html.encode()).facts)


@pytest.mark.parametrize(
    ("before", "after", "differs"),
    [
        ("<p>Oak", "<p>Elm", False),
        ("<script nonce=a>t = 'a1', n = 1</script>", "<script nonce=b>t = 'b2', n = 22</script>", False),
        ("<script src=/a.js?t=1700000000></script>", "<script src=/a.js?t=1700000009></script>", False),
        ('<script type="application/json">{"a":true}</script>', '<script type="application/json">{}</script>', False),
        ("<style>.box-6f3a1{gap:0}</style>", "<style>.box-77b20{gap:0}</style>", False),
        ("<script>a()</script>", "<script>a(); location = b</script>", True),
        ("<script src=/a.1.js></script>", "<script src=/a.2.js></script>", True),
        ("<link rel=stylesheet href=/a>", "<link rel=stylesheet href=/a integrity=sha256-x>", True),
        ("<style>p{opacity:1}</style>", "<style>p{opacity:0}</style>", True),
        ("<body>", "<body style='display:none'>", True),
    ],
)
def test_a_fingerprint_follows_the_code_alone(before, after, differs):
    assert (code_of(before) != code_of(after)) is differs


def test_one_edit_moves_the_fingerprints_of_all_pages_alike():
    pages = "<script>a()</script>", "<style>p{gap:0}</style>"
    (change,) = {code_of(page, "default-src 'self'") - code_of(page) for page in pages}
    assert change


@pytest.mark.parametrize(
    ("action", "is_counter"),
    [
        *((name, True) for name in ("postviews", "pvc_count_post", "burst_track_hit")),
        *((name, False) for name in ("load_reviews", "my_account", "get_discounts", "get_countries", "collection")),
    ],
)
def test_data_is_no_counter_for_a_word_within_its_name(action, is_counter):
    assert may_count_visit("GET", f"{HOME}/wp-admin/admin-ajax.php?action={action}") == is_counter
    assert not may_count_visit("GET", f"{HOME}/wp-json/site-reviews/v1/list")
