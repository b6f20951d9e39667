"""Passages, streaks and diffs, without a database."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from knugi.extract import read_page
from knugi.page_texts.diffs import diff
from knugi.page_texts.edits import MAX_PASSAGES, counted_edit, edit_between, hunks_between, passages_of


def read(body):
    return passages_of(
        read_page("http://shop.test/", [("Content-Type", "text/html")], body.encode()).full_text.unpack()
    )


def edits(*texts, days=None):
    """What each text after the first brings, as its two sides. They come a day apart, unless days are given."""
    found, streaks = [], {}
    for before, after, day in zip(texts, texts[1:], days or range(len(texts)), strict=False):
        edit, streaks = counted_edit(before, after, streaks, str(day))
        found.append(edit and edit[1:])
    return found


def marked(lost, gained):
    marks = {"": "{}", "del": "[-{}]", "ins": "[+{}]"}
    return ["".join(marks[tag].format(text) for tag, text in line) for line in diff(lost, gained)]


def test_passages_are_blocks_with_the_links_of_their_sentences():
    body = """<div><a href=/a>Menu</a> <a href=/b>Sale</a></div><h1>Oak</h1><script>x</script>
        <p>Ships <b>today</b>,\n see <a href=/t>the terms</a>.</p><ul><li><a href=/1>Other item</a><li>Dry</ul>
        <table><tr><th>Price<td>500<tr><th>Net weight<td>2 kg</table>"""
    assert read(body) == ["Oak", "Ships today, see the terms.", "Dry", "Price | 500", "Net weight | 2 kg"]


def test_an_edit_of_a_long_paragraph_holds_its_sentence():
    before = "".join(f"これは{number}番目の文です。" for number in range(200))
    edit = edit_between(before, before.replace("は150番", "は百五十番"))
    assert edit == ("text", "これは150番目の文です。", "これは百五十番目の文です。")


def test_huge_texts_are_bounded():
    before, after = ("\n".join(f"{word} {number}" for number in range(30_000)) for word in ("old", "new"))
    assert len(passages_of(before)) == MAX_PASSAGES
    assert edit_between(before, after).after.splitlines() == [f"new {number}" for number in range(50)]
    assert max(map(len, passages_of("x" * 300_000))) == 1000


@given(*[st.lists(st.sampled_from("abcde"), max_size=12)] * 2)
def test_hunks_hold_exactly_what_was_lost_and_gained(before, after):
    hunks = hunks_between(before, after)
    assert Counter(each for hunk in hunks for each in hunk.lost) == Counter(before) - Counter(after)
    assert Counter(each for hunk in hunks for each in hunk.gained) == Counter(after) - Counter(before)


@pytest.mark.parametrize(
    "passages",
    [
        lambda n: [f"Read {n * 437:,} times"],
        lambda n: ["今日の一言: " + "あいうえおかきく"[n]],
        lambda n: [letter + "abcdefgh"[n] for letter in "xyzw"[: 2 + n % 3]],
    ],
)
def test_what_differs_at_every_crawl_counts_three_times(passages):
    found = edits(*(["Oak", *passages(n), "Footer"] for n in range(8)))
    assert list(map(bool, found)) == [True] * 3 + [False] * 4


COUNTING = [["Oak", f"Read {n} times", "Costs 500 yen"] for n in range(5)]


@pytest.mark.parametrize(
    ("then", "edit"),
    [
        (["Oak", "Read 9 times", "Costs 800 yen"], ("Costs 500 yen", "Costs 800 yen")),
        (["Oak", "New!", "Read 9 times", "Costs 500 yen"], ("", "New!")),
        (["Oak", "Sold out", "Costs 500 yen"], ("Read 4 times", "Sold out")),
        (["Oak", "Costs 500 yen"], ("Read 4 times", "")),
    ],
)
def test_a_counter_hides_no_edit(then, edit):
    assert edits(*COUNTING, then)[-1] == edit


def test_a_streak_ends_with_a_day_of_rest_but_not_with_an_hour():
    texts = [[f"June {n // 2}"] for n in range(1, 12)]
    assert sum(map(bool, edits(*texts))) == 5
    assert sum(map(bool, edits(*texts, days=[n // 2 for n in range(10)]))) == 3


def test_a_list_that_gains_an_entry_each_day_keeps_counting():
    assert all(edits(*([f"News {n}" for n in range(day, 0, -1)] for day in range(1, 8))))


def test_diffs_go_by_words_in_english_and_by_characters_in_japanese():
    assert marked(["Delivery costs 1,500 yen a box."], ["Shipping costs 1,800 yen a box."]) == [
        "[-Delivery][+Shipping] costs [-1,500][+1,800] yen a box."
    ]
    assert marked(["送料は全国一律500円です。"], ["送料は本州一律800円です。"]) == [
        "送料は[-全国][+本州]一律[-500][+800]円です。"
    ]
    assert marked(["Gone", "We ship on Monday"], ["A new one", "We ship on Friday"]) == [
        "[-Gone]",
        "[+A new one]",
        "We ship on [-Monday][+Friday]",
    ]


@given(*[st.lists(st.text("ab 1.木の", min_size=1, max_size=20), max_size=4)] * 2)
def test_a_diff_holds_both_sides_whole(lost, gained):
    stretches = [stretch for line in diff(lost, gained) for stretch in line]
    assert "".join(text for tag, text in stretches if tag != "ins") == "".join(lost)
    assert "".join(text for tag, text in stretches if tag != "del") == "".join(gained)
