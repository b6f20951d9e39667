"""What a page's HTML shows without a browser: links that are plainly hidden, and scripts that plainly redirect.

The public functions parse the page, so call them in a child process.
"""

import base64
import re
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise, takewhile
from typing import NamedTuple
from zlib import crc32

from turbohtml import Element

from knugi.extract.dom import Dom
from knugi.extract.headers import decode
from knugi.extract.page_links import MAX_LINKS
from knugi.messages import Refusal
from knugi.net.fetch import Fetch
from knugi.net.urls import normalise
from knugi.tampering import thresholds

Style = dict[str, str]

# Such a link passes no ranking on, so hiding it gains nothing. Sites hide them to trap bots or prove a profile.
_UNRANKED_RELS = {"nofollow", "sponsored", "ugc", "me"}
_OPENS = (
    "nav,dialog,details,[popover],[aria-modal],[x-show],[v-show],[v-if],[hidden=until-found],[role^=menu],"
    "[role$=dialog],[role=navigation],[role=tabpanel],[role=listbox],[role=tooltip],[aria-roledescription]"
)
# A link to a place in the page is none of these, unless it names the box.
_CONTROLS = (
    "button,summary,label,select,input:not([type=hidden]),[onclick],[aria-expanded],[role=button],"
    "a[href='#'],a[href='#!'],a[href^='javascript:']"
)
# What authors call the parts that open or take turns.
_PART_NAMES = re.compile(
    r"menu|nav|modal|dialog|pop(?!ular)|drop|drawer|accordion|collaps|toggle|slide|carousel|swiper|tooltip|overlay"
    r"|lightbox|cookie|consent|variant|(?<![a-z])(?:tabs?|ab|more|panel)(?![a-z])",
    re.IGNORECASE,
)
# And those for another size of screen. Around a box, such a name is only a column's width.
_SCREEN_NAMES = re.compile(r"mobile|desktop|(?<![a-z])(?:sp|pc|sm|md|lg|xl|print)(?![a-z])", re.IGNORECASE)
_REFERRING = ("aria-controls", "aria-owns", "for", "popovertarget", "commandfor", "onclick", "onmouseover", "href")
_RULE = re.compile(r"(?:\A|(?<=\}))\s*+(?:div|span|p|ul|a)?([.#][\w-]++)\s*+\{([^{}]*+)\}")
_AT_RULE = re.compile(r"@[^{};]{0,200}+\{(?:[^{}]++|\{[^{}]*+\})*+\}")
_LENGTH = re.compile(r"(-?\d{1,9}(?:\.\d+)?)(px|pt|r?em|%|vw|vh|)")
_PIXELS = {"em": 16, "rem": 16, "%": 4, "vw": 4, "vh": 4}
_REDIRECT = re.compile(
    r"""(?<![\w$])(?:location(?:\.href)?\s*+=|location\.(?:replace|assign)\s*+\()\s*+"""
    r"""(?:["']((?:https?:)?\\?/\\?/[^"'\s]++)|(?:window\.)?atob\(\s*+["']([\w+/=]++))"""
)
_ENGINE = r"(?<![a-z])(?:google(?![a-z-])|yahoo|bing)"
_TESTS_FOR_SEARCH = re.compile(rf"referrer.{{0,200}}?{_ENGINE}|{_ENGINE}.{{0,200}}?referrer", re.S)
_NEGATION = re.compile(
    rf"!\s*+(?:/|[\w.]++\()[^;&]{{0,60}}?{_ENGINE}|{_ENGINE}[\w.]*+['\"]\)\s*+(?:<\s*+0|(?<!!)===?\s*+-1)"
)
_FUNCTION = re.compile(r"function\s++[\w$]++\s*+\(")
_DECIDES = re.compile(r"function|=>|\bif\b|\?|setTimeout")
_WAITS_FOR_VISITOR = re.compile(r"click|submit|onchange", re.IGNORECASE)
_MAY_REDIRECT = re.compile(r"location|referrer|eval|atob|fromCharCode|unescape|document\.write|createElement|\\x")
_TOKENS = re.compile(r"[\w+/=-]++")


class Markup(NamedTuple):
    links: list[str]  # those with a whole address that pass ranking on
    # Where inline scripts send a visitor unasked, and where those that test for a search engine do.
    redirects: list[str]
    search_redirects: list[str]
    script_hashes: list[str]


def markup_of(fetch: Fetch) -> Markup:
    page = _Page(fetch)
    return Markup(
        links=[anchor.url for anchor in page.anchors],
        redirects=[url for url, _ in page.script_redirects()],
        search_redirects=[url for url, code_before in page.script_redirects() if _is_for_search(code_before)],
        script_hashes=page.script_hashes(),
    )


def hidden_links(fetch: Fetch, urls: Container[str]) -> list[str]:
    """Of the links to these addresses, those that the page's own styles hide, and that nothing opens."""
    page = _Page(fetch)
    return [anchor.url for anchor in page.hidden([anchor for anchor in page.anchors if anchor.url in urls])]


def unopenable_links(fetch: Fetch, unseen: Container[str]) -> dict[str, bool]:
    """Of the links that the browser does not show, those that nothing opens, each with whether it is disguised."""
    page = _Page(fetch)
    anchors = (anchor for anchor in page.anchors if anchor.url in unseen and not page.may_be_opened(anchor))
    return {anchor.url: page.is_disguised(anchor) for anchor in anchors}


class _Anchor(NamedTuple):
    url: str
    text: str
    element: Element


class _Page:
    def __init__(self, page: Fetch) -> None:
        self._url = page.final_url
        self._dom = Dom(decode(page.headers, page.body, page.final_url)[1])

    @cached_property
    def anchors(self) -> list[_Anchor]:
        return [
            _Anchor(url, " ".join(element.text.split()), element)
            for element in self._dom.select("a[href*='//']")[:MAX_LINKS]
            if _UNRANKED_RELS.isdisjoint((element.attr("rel") or "").lower().split())
            and (url := self._address(element.attr("href") or ""))
        ]

    def hidden(self, anchors: list[_Anchor]) -> list[_Anchor]:
        plain: list[_Anchor] = []
        doubtful: list[_Anchor] = []
        for anchor in anchors:
            boxes = _boxes(anchor.element)
            if any(_is_off_screen(_style(box.attr("style"))) and not self._has_control(box) for box in boxes):
                plain.append(anchor)
            elif (box := self._hiding_box(anchor)) is not None and not self._opens(box) and not self._is_scripted(box):
                is_plain = not _names(box) or _is_off_screen(self._style_of(box))
                (plain if is_plain else doubtful).append(anchor)
        return plain + (doubtful if len({each.url for each in doubtful}) >= thresholds.DOUBTFUL_LINKS else [])

    def may_be_opened(self, anchor: _Anchor) -> bool:
        """Of one that the browser does not show, such as the other side of an A/B test."""
        box = self._hiding_box(anchor) or next(iter(_boxes(anchor.element)[1:]), None)
        return box is not None and self._opens(box)

    def is_disguised(self, anchor: _Anchor) -> bool:
        """Of one that the browser does not show: whether it has a colour of its own, or a script hides it at once."""
        boxes = _boxes(anchor.element)[:3]
        if any("color" in _style(box.attr("style")) for box in boxes[:2]):
            return self._hiding_box(anchor) is None
        return any(
            after.tag == "script" and name in after.text and not _DECIDES.search(after.text)
            for each in boxes
            if (name := each.attr("id"))
            for box, after in pairwise(_siblings(each))
            if box == each
        )

    def script_redirects(self) -> Iterator[tuple[str, str]]:
        """Each address that a script spells out, with the code before it."""
        for script in self._scripts:
            for found in _REDIRECT.finditer(script):
                before = script[max(0, found.start() - 400) : found.start()]
                with suppress(ValueError):
                    written = (found[1] or "").replace("\\/", "/") or base64.b64decode(found[2]).decode()
                    if (url := self._address(written)) and not _WAITS_FOR_VISITOR.search(before):
                        yield url, before

    def script_hashes(self) -> list[str]:
        """Of those that might redirect. Words with a digit are left out, since tokens and times vary."""
        sources = [(script.attr("src") or "").partition("?")[0] for script in self._dom.select("script[src]")]
        inline = [_TOKENS.sub(_unless_varying, script) for script in self._scripts if _MAY_REDIRECT.search(script)]
        return [f"{crc32(each.encode(errors='replace')):x}" for each in sources + inline]

    @cached_property
    def _scripts(self) -> list[str]:
        return [script.text for script in self._dom.select("script:not([src],[type*=json i],[type='text/plain' i])")]

    def _address(self, reference: str) -> str:
        try:
            return normalise(reference, self._url)
        except Refusal:
            return ""

    def _hiding_box(self, anchor: _Anchor) -> Element | None:
        """What only hides text counts for a plain link, since a class may undo it or give the link a picture."""
        is_plain = bool(anchor.text) and not anchor.element.select("img,svg,[class]")
        for box in _boxes(anchor.element):
            is_plain = is_plain and not (box == anchor.element and box.attr("class"))
            if _hides(box, self._style_of(box)) or (is_plain and _hides_text(_style(box.attr("style")))):
                return box
            is_plain = is_plain and not box.attr("class")
        return None

    def _style_of(self, box: Element) -> Style:
        rules = [self._rules.get(name) for name in _names(box)]
        return _style(";".join(filter(None, [*rules, box.attr("style")])))

    @cached_property
    def _rules(self) -> dict[str, str]:
        """The rules for one class or id, of which no other rule of the page speaks."""
        css = "\n".join(style.text for style in self._dom.select("style:not([media*='('],[media=print])"))
        uses = Counter(re.findall(r"[.#][\w-]+", css))
        return {name: rule for name, rule in _RULE.findall(_AT_RULE.sub("", css)) if uses[name] == 1}

    def _opens(self, box: Element) -> bool:
        """Whether it seems to be a menu, a dialog, a part that fades in, or one of several that take turns."""
        if box.closest(_OPENS) is not None or box.matches("[role],[aria-labelledby]"):
            return True
        if self._has_control(box) or box.select(_CONTROLS) or _SCREEN_NAMES.search(" ".join(_names(box))):
            return True
        if any(_PART_NAMES.search(" ".join(_names(each))) for each in _boxes(box)[:3]):
            return True
        if {"transform", "transition", "animation"} & self._style_of(box).keys():
            return True
        others = _siblings(box)
        place = others.index(box)
        before, beside = others[max(0, place - 1) : place], others[max(0, place - 1) : place + 2]
        return any(each.matches(_CONTROLS) for each in before) or any(
            each != box and each.tag == box.tag and _stems(each) & _stems(box) for each in beside
        )

    def _has_control(self, box: Element) -> bool:
        return any(name.startswith("data-") for name in box.attrs) or (box.attr("id") or " ") in self._referred

    @cached_property
    def _referred(self) -> set[str]:
        """The words in the attributes by which one element opens another."""
        values = (
            element.attr(name) or ""
            for element in self._dom.select("a,button,label,[aria-controls],[onclick],[onmouseover],[data-target]")
            for name in element.attrs
            if name.startswith("data-") or (name in _REFERRING and "//" not in (element.attr(name) or ""))
        )
        return set(re.findall(r"[\w-]+", " ".join(values)))

    def _is_scripted(self, box: Element) -> bool:
        """Only the browser can tell what becomes of a box that a script names."""
        return any(name[1:] in script for name in _names(box) for script in self._scripts)


def _is_for_search(before: str) -> bool:
    """By the code before a redirect. One in a later function, or for all but search, is the browser's to judge."""
    test = _TESTS_FOR_SEARCH.search(before)
    return bool(test and not _NEGATION.search(before) and not _FUNCTION.search(before, test.end()))


def _unless_varying(token: re.Match[str]) -> str:
    return "" if re.search(r"\d", token[0]) else token[0]


def _boxes(element: Element) -> list[Element]:
    """The element and those around it, the nearest first. A whole body that is hidden waits for a script."""
    around = takewhile(lambda each: isinstance(each, Element) and each.tag != "body", element.ancestors)
    return [element, *(each for each in around if isinstance(each, Element))]


def _siblings(box: Element) -> list[Element]:
    """The box is among them."""
    return [each for each in (box.parent.children if box.parent else ()) if isinstance(each, Element)]


def _names(box: Element) -> list[str]:
    """The box's classes and id, as selectors."""
    return [
        *(f".{name}" for name in (box.attr("class") or "").split()),
        *([f"#{id}"] if (id := box.attr("id")) else []),
    ]


def _stems(box: Element) -> set[str]:
    """The box's names without the number or letter that tells one of a series from the next."""
    return {re.sub(r"[-_]?\d+$|[-_][a-z]$|[A-Z]$", "", name) for name in _names(box)}


def _style(declarations: str | None) -> Style:
    pairs = (each.partition(":") for each in (declarations or "").lower().replace("!important", "").split(";"))
    return {name.strip(): value.strip() for name, _, value in pairs if value}


def _pixels(value: str | None) -> float:
    """NaN for what is no length, so that every comparison fails."""
    length = _LENGTH.fullmatch(value or "")
    return float(length[1]) * _PIXELS.get(length[2], 1) if length else float("nan")


def _is_off_screen(style: Style) -> bool:
    sides = ["left", "top", "right"] if style.get("position", "static") != "static" else []
    far = thresholds.OFF_SCREEN_PIXELS
    return any(_pixels(style.get(side)) <= -far for side in (*sides, "margin-left", "margin-top"))


def _hides(box: Element, style: Style) -> bool:
    sizes = [style.get(side) for side in ("height", "width", "max-height")]
    if box.tag == "marquee":
        sizes += [box.attr("height"), box.attr("width")]
    is_cut_off = box.tag == "marquee" or style.get("overflow") in ("hidden", "auto")
    has_padding = any(name.startswith("padding") for name in style)  # as in a box that keeps a picture's shape
    return (
        style.get("display") == "none"
        or style.get("visibility") == "hidden"
        or box.attr("hidden") is not None
        or _pixels(style.get("opacity")) <= 0.01
        or (is_cut_off and not has_padding and any(_pixels(size) <= 2 for size in sizes))
        or _is_off_screen(style)
    )


def _hides_text(style: Style) -> bool:
    return _pixels(style.get("font-size")) <= 1 or _pixels(style.get("text-indent")) <= -thresholds.OFF_SCREEN_PIXELS
