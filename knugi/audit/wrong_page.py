"""Telling when a 200 is not the page: by what the page was, and by what its neighbours are."""

import re
from difflib import SequenceMatcher

from knugi.audit import thresholds
from knugi.audit.notices import LOGIN, NOTICES, coverage
from knugi.audit.own_text import TextChange, own_pieces
from knugi.audit.records import Neighbour, Observation, Past, Problem, Site
from knugi.audit.spelling import text_meaning
from knugi.extract import PageFacts
from knugi.extract.reading import BodyText
from knugi.extract.text import tidy

_NAMES_A_NOTICE = re.compile("404|50[03]|error|not.?found|mainte|sorry|soon", re.I)
# The share of a heading that must be a notice's words, above a short text and above a long one.
_MUCH, _NEARLY_ALL = 0.4, 0.8


def wrong_page(seen: Observation, facts: PageFacts, past: Past, site: Site) -> Problem | None:
    if past.facts and past.facts["html"] and not (seen.size and seen.text):
        code, values = ("page_not_html", {"type": seen.content_type}) if seen.size else ("page_empty", {})
    elif not seen.text:
        return None
    elif past.facts and past.text:
        code, values = _Comparison(seen, facts, seen.text, past.facts, past.text, site).verdict()
    else:
        code, values = _at_first_sight(seen, facts, seen.text), {}
    if not code:
        return None
    title = "" if past.facts and past.facts["title"] == facts["title"] else facts["title"]
    heading = "" if code in ("text_lost", "page_empty") or facts["h1"] in title else facts["h1"]
    wording = " ".join([title, heading, *(seen.wording[piece] for piece in _own(seen, site))])
    return Problem(code, "", values | {"before": past.excerpt, "after": tidy(" ".join(wording.split())[:160])})


def _own(seen: Observation, site: Site) -> dict[int, int]:
    return own_pieces(seen.text, site.repeated) if seen.text else {}


def _headings(facts: PageFacts) -> list[str]:
    return [facts["title"], *facts["h1s"][:1]]


def _at_first_sight(seen: Observation, facts: PageFacts, text: BodyText) -> str:
    """With nothing to compare, only what speaks for itself."""
    if not seen.size:
        return "page_empty"
    if text.drawn_by_script and seen.rendering and (seen.rendering.errors or seen.rendering.failed_requests):
        return "page_empty"
    if text.garbled >= thresholds.PLAINLY_GARBLED:
        return "text_garbled"
    if text.prose > thresholds.NOTICE_TEXT or _NAMES_A_NOTICE.search(seen.final_url.split("/", 3)[-1]):
        return ""
    if not facts["title"] and NOTICES["server_error_page"].search(" ".join(seen.wording.values())):
        return "server_error_page"
    return next((code for code, words in NOTICES.items() if coverage(words, _headings(facts)) >= _NEARLY_ALL), "")


class _Comparison:
    def __init__(
        self, seen: Observation, facts: PageFacts, text: BodyText, old_facts: PageFacts, old_text: BodyText, site: Site
    ) -> None:
        self._seen, self._site = seen, site
        self._facts, self._old_facts = facts, old_facts
        self._text, self._old_text = text, old_text

    def verdict(self) -> tuple[str, dict[str, str]]:
        """The code, or "" when it is the page, and the values for its sentence."""
        text, old_text = self._text, self._old_text
        if text.garbled > 3 * old_text.garbled:
            return "text_garbled", {}
        if text == old_text and self._facts == self._old_facts:
            return "", {}
        change = TextChange(old_text, text, self._site.repeated)
        had_text = change.before >= thresholds.LEAST_TEXT
        if change.kept_share <= 0.5 and (had_text or self._is_renamed()):
            if code := self._notice(change):
                return code, {}
            if original := self._original(change):
                return "other_page", {"url": original.url}
        has_h1 = any(self._facts["h1s"])
        shown, was_shown = text.prose + text.linked, old_text.prose + old_text.linked
        if (
            not has_h1
            and was_shown >= thresholds.LEAST_TEXT // 4
            and shown <= min(thresholds.EMPTY_TEXT, was_shown / 4)
        ):
            return "page_empty", {}
        if had_text and change.frame_gone and change.kept_share <= thresholds.LOST_SHARE and self._is_renamed():
            likeness = SequenceMatcher(None, self._old_facts["title"][:100], self._facts["title"][:100]).ratio()
            if shown <= was_shown / 3 or likeness < 0.35:
                return "page_replaced", {}
        return "text_lost" if change.is_lost(h1_gone=any(self._old_facts["h1s"]) and not has_h1) else "", {}

    def _is_renamed(self) -> bool:
        return [*map(text_meaning, _headings(self._facts))] != [*map(text_meaning, _headings(self._old_facts))]

    def _notice(self, change: TextChange) -> str:
        """The page's text is gone. An article about a notice is long, and its heading says more than the notice."""
        is_short = change.after <= thresholds.NOTICE_TEXT
        has_shrunk = is_short and change.after <= change.before / 2
        new_headings = [each for each in _headings(self._facts) if each not in _headings(self._old_facts)]
        new_text = " ".join(self._seen.wording.get(piece, "") for piece in change.added)[: thresholds.NOTICE_TEXT]
        is_about_login = not self._old_text.asks_password or coverage(LOGIN, new_headings) >= _MUCH
        if self._text.asks_password and is_short and is_about_login:
            return "login_page"
        title, old_title = self._facts["title"], self._old_facts["title"]
        is_out_of_place = has_shrunk or (title != old_title and (change.frame_gone or not title))
        for code, words in NOTICES.items():
            share = coverage(words, new_headings)
            if share >= (_MUCH if is_short else _NEARLY_ALL):
                return code
            if is_out_of_place and (share or words.search(new_text)):
                return code
        return ""

    def _original(self, change: TextChange) -> Neighbour | None:
        """The page whose content this is. A list that moves on a page keeps its name, and a mirror was one before."""
        if change.kept_share > thresholds.LOST_SHARE:
            return None
        found = self._copied(self._facts, self._text)
        if found and (self._is_renamed() or found.is_front_page):
            return None if self._copied(self._old_facts, self._old_text) else found
        return None

    def _copied(self, facts: PageFacts, text: BodyText) -> Neighbour | None:
        pieces = own_pieces(text, self._site.repeated)
        amount = sum(pieces.values())
        for other in self._site.neighbours(facts["title"], sorted(pieces, key=pieces.__getitem__)[-5:]):
            if amount >= thresholds.LEAST_TEXT:
                theirs = other.text.amounts()
                if sum(size for piece, size in pieces.items() if piece in theirs) >= amount * thresholds.COPY_SHARE:
                    return other
            elif (amount or other.is_front_page) and (other.title, other.text.pieces) == (facts["title"], text.pieces):
                return other
        return None
