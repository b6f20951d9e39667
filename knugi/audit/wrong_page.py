"""Telling when a 200 is not the page: by what the page was, and by what its neighbours are."""

import re
from difflib import SequenceMatcher
from itertools import dropwhile, islice

from knugi.audit import thresholds
from knugi.audit.notices import LOGIN, NOTICES, coverage, segments
from knugi.audit.own_text import TextChange, own_pieces
from knugi.audit.records import Neighbour, Observation, Past, Problem, Site
from knugi.audit.spelling import same_page, text_meaning
from knugi.audit.structured.schema_org import lineage
from knugi.extract import PageFacts
from knugi.extract.link_list import LINK
from knugi.extract.reading import BodyText
from knugi.extract.text import tidy

_NAMES_A_NOTICE = re.compile("404|50[03]|error|not.?found|mainte|sorry|soon", re.I)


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
    heading = "" if code in ("text_lost", "excerpts_lost", "page_empty") or facts["h1"] in title else facts["h1"]
    wording = " ".join([title, heading, *(seen.wording[piece] for piece in _own(seen, site))])
    return Problem(code, "", values | {"before": past.excerpt, "after": tidy(" ".join(wording.split())[:160])})


def _own(seen: Observation, site: Site) -> dict[int, int]:
    return own_pieces(seen.text, site.repeated) if seen.text else {}


def _headings(facts: PageFacts) -> list[str]:
    return [facts["title"], *facts["h1s"][:1]]


def _name(facts: PageFacts) -> list[str]:
    """Without numbers, since "page 2 of 5" becomes "page 2 of 6" as a list grows."""
    return [re.sub(r"\d+", "", text_meaning(heading)) for heading in _headings(facts)]


def _shown(text: BodyText) -> int:
    return text.prose + text.linked


def _has_head_tags(facts: PageFacts) -> bool:
    return bool(facts["description"] or facts["canonical"] or facts.get("tags"))


def _is_one_thing(facts: PageFacts) -> bool:
    """Whether it is marked up as one product or article, whatever others it recommends."""
    return not lineage(*facts["schema_types"]).isdisjoint(("Product", "Article", "Recipe", "Event", "JobPosting"))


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
    return next(
        (
            code
            for code, words in NOTICES.items()
            if coverage(words, _headings(facts)) >= thresholds.PLAIN_NOTICE_HEADING
        ),
        "",
    )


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
        if text == old_text and self._facts == self._old_facts:
            return "", {}
        change = TextChange(old_text, text, self._site.repeated)
        if self._is_garbled(change):
            return "text_garbled", {}
        had_text = change.before >= thresholds.LEAST_TEXT
        if change.kept_share <= thresholds.DISPLACED_SHARE and (had_text or self._is_renamed()):
            if code := self._notice(change):
                return code, {}
            if original := self._original(change):
                return "other_page", {"url": original.url}
        if self._has_crashed(change):
            return "server_error_page", {}
        has_h1 = any(self._facts["h1s"])
        is_blank = _shown(text) <= min(thresholds.EMPTY_TEXT, _shown(old_text) * thresholds.EMPTY_SHARE)
        is_restyled = self._is_a_restyled_listing()
        if is_blank and not (has_h1 or is_restyled) and _shown(old_text) >= thresholds.LEAST_SHOWN:
            return "page_empty", {}
        if not is_restyled and self._is_replaced(change):
            return "page_replaced", {}
        h1_gone = any(self._old_facts["h1s"]) and not has_h1
        is_lost = change.is_lost(h1_gone=h1_gone)
        if not is_lost and change.frame_changed and change.kept_share <= thresholds.LOST_SHARE:
            # What stands in the place of its text may be on every page, and too new to have been learnt.
            repeated = self._site.repeated.including(self._site.latest())
            is_lost = TextChange(old_text, text, repeated).is_lost(h1_gone=h1_gone)
        if is_lost and (is_restyled or (not h1_gone and self._is_still_a_listing(change))):
            return "excerpts_lost", {}
        return "text_lost" if is_lost else "", {}

    def _is_still_a_listing(self, change: TextChange) -> bool:
        """An article may link to others from its headings too, but it has more paragraphs than such links."""
        has_its_links = self._text.linked >= self._old_text.linked / 2
        return has_its_links and self._lists_pages(self._facts, least=change.paragraphs_gone)

    def _is_a_restyled_listing(self) -> bool:
        """A new design may leave a tag page nothing but its name in the title, and a link to each of its entries."""
        has_new_design = self._text.layout != self._old_text.layout
        return has_new_design and self._keeps_its_name() and self._lists_pages(self._old_facts)

    def _keeps_its_name(self) -> bool:
        name = segments(text_meaning(self._old_facts["h1"] or self._old_facts["title"]))[:1]
        return any(part in name for each in _headings(self._facts) for part in segments(text_meaning(each)))

    def _lists_pages(self, facts: PageFacts, least: int = 0) -> bool:
        """Whether the page now links below its own address, or to `least` entries that are headings in `facts`."""
        links = [link for link in self._seen.links.unpack() if link.kind == LINK] if self._seen.links else []
        address = self._seen.final_url.removesuffix("index.html").rstrip("/")
        below = {link.url for link in links if link.url.startswith(f"{address}/") and link.url != self._seen.final_url}
        if address.count("/") > 2 and len(below) >= thresholds.LISTED_PAGES:  # all is below the front page
            return True
        headings = [heading.split(" ", 1) for heading in facts["headings"] if " " in heading]
        entries = {text for _, text in headings}.intersection(link.text for link in links)
        if len(entries) < least or _is_one_thing(facts):
            return False
        after_h1 = dropwhile(lambda heading: heading[0] != "h1", headings)
        return len(entries) >= thresholds.LISTED_PAGES or any(text in entries for _, text in islice(after_h1, 1, 2))

    def _is_garbled(self, change: TextChange) -> bool:
        """What has only been added to an intact page, such as a visitor's comment, does not garble it."""
        if self._text.garbled <= thresholds.GARBLED_FACTOR * self._old_text.garbled:
            return False
        return change.kept_share < thresholds.INTACT_SHARE or change.frame_gone or self._is_renamed()

    def _is_replaced(self, change: TextChange) -> bool:
        """A redesign may leave as little of a page that had next to no text, but it leaves the tags in its head."""
        if not (change.frame_gone and change.kept_share <= thresholds.LOST_SHARE and self._is_renamed()):
            return False
        canonical = self._facts["canonical"]
        if canonical and same_page(canonical, self._seen.final_url) and self._keeps_its_name():
            return False
        title, old_title = self._facts["title"], self._old_facts["title"]
        is_stripped = _has_head_tags(self._old_facts) and not _has_head_tags(self._facts)
        if is_stripped and set(segments(title)).isdisjoint(segments(old_title)):
            return True
        is_unlike = SequenceMatcher(None, old_title[:100], title[:100]).ratio() < thresholds.TITLE_LIKENESS
        has_shrunk = _shown(self._text) <= _shown(self._old_text) * thresholds.REPLACED_SHARE
        return change.before >= thresholds.LEAST_TEXT and (has_shrunk or is_unlike)

    def _is_renamed(self) -> bool:
        return [*map(text_meaning, _headings(self._facts))] != [*map(text_meaning, _headings(self._old_facts))]

    def _notice(self, change: TextChange) -> str:
        """The page's text is gone. An article about a notice is long, and its heading says more than the notice."""
        is_short = change.after <= thresholds.NOTICE_TEXT
        has_shrunk = is_short and change.after <= change.before / 2
        new_headings = [each for each in _headings(self._facts) if each not in _headings(self._old_facts)]
        is_about_login = not self._old_text.asks_password or coverage(LOGIN, new_headings) >= thresholds.NOTICE_HEADING
        if self._text.asks_password and is_short and is_about_login:
            return "login_page"
        title, old_title = self._facts["title"], self._old_facts["title"]
        is_out_of_place = has_shrunk or (title != old_title and (change.frame_gone or not title))
        for code, words in NOTICES.items():
            share = coverage(words, new_headings)
            if share >= (thresholds.NOTICE_HEADING if is_short else thresholds.PLAIN_NOTICE_HEADING):
                return code
            if is_out_of_place and (share or words.search(self._new_text(change))):
                return code
        return ""

    def _has_crashed(self, change: TextChange) -> bool:
        """A script that dies in mid-page leaves the headings, and a message that may be longer than the text was."""
        is_displaced = change.kept_share <= thresholds.DISPLACED_SHARE and change.after <= thresholds.NOTICE_TEXT
        return is_displaced and bool(NOTICES["server_error_page"].match(self._new_text(change)))

    def _new_text(self, change: TextChange) -> str:
        return " ".join(self._seen.wording.get(piece, "") for piece in change.added)[: thresholds.NOTICE_TEXT]

    def _original(self, change: TextChange) -> Neighbour | None:
        """The page whose content this is. A list that moves on a page keeps its name, and a mirror was one before."""
        found = self._copied(self._facts, self._text)
        if not found or self._copied(self._old_facts, self._old_text):
            return None
        has_its_title = found.title == self._facts["title"]
        if has_its_title and found.title != self._old_facts["title"]:
            return found  # some of the page's text may be left, as a teaser on the other
        if change.kept_share > thresholds.LOST_SHARE:
            return None
        is_itself = same_page(self._facts["canonical"] or found.url, self._seen.final_url)
        if _name(self._facts) != _name(self._old_facts):
            # Under a title of its own, a page with its own canonical or any text of its own may merely quote the other.
            is_all_theirs = own_pieces(self._text, self._site.repeated).keys() <= found.text.amounts().keys()
            return found if has_its_title or (is_all_theirs and not is_itself) else None
        # Where all pages have one title, only a canonical tells a list's second page from a copy of the front page.
        return found if found.is_front_page and has_its_title and not is_itself else None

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
