"""Outlining the text that a visitor sees. No element is trusted to mark the main content, as many sites have none."""

import re
from zlib import crc32

from turbohtml import Element, Node, PlainText, Text

from knugi.extract.characters import garbled_percent, script_of
from knugi.extract.dom import Dom
from knugi.extract.facts import PageFacts
from knugi.extract.reading import PIECE, BodyText

# What a site repeats stands at the start and the end of a page, and what is most its own is long.
FIRST_PIECES, LAST_PIECES, LONGEST_PIECES, LINK_PIECES = 40, 70, 20, 10
MAX_WORDING = 300
MAX_CHARACTERS = 6000
# A page that a script draws is sent with no more text than this.
SHELL_TEXT = 100

_UNSEEN = "script,style,template,noscript,svg,select,iframe,textarea"
_MOUNT_POINTS = "#root,#app,#__next,#__nuxt,#___gatsby,#svelte,app-root"
_RUNNING_SCRIPTS = 'script:not([type*="json" i])'
_CONTAINERS = ("div", "main", "header", "footer", "nav", "aside", "section", "article", "table", "form")
_INLINE_LINK = "inline-link"
_AS_LINES = PlainText(layout="strict", bullet="", table_cell_separator=" | ")
_DIGITS = re.compile(r"\d+")


def read_text(dom: Dom, facts: PageFacts) -> tuple[BodyText, dict[int, str], str]:
    """The outline, the wording of its pieces, and the full text. It strips the document, so it must read it last."""
    may_be_shell = not any(facts["h1s"]) and bool(dom.document.select_one(_RUNNING_SCRIPTS))
    layout = _layout(dom, facts)
    body = (dom.document.select_one("body") or Element("body")).remove(_UNSEEN)
    asks_password = bool(body.select_one("input[type=password i]"))
    mount_points = body.select(_MOUNT_POINTS)[:5] if may_be_shell else []
    has_mount_point = any(len(each.text.strip()) < SHELL_TEXT for each in mount_points)
    has_image = bool(body.select_one("img"))
    links = []
    for link in body.select("a[href]"):
        if text := link.text.strip():
            links.append(text)
            if _has_words(link.previous_sibling) or _has_words(link.next_sibling):
                link.tag = _INLINE_LINK  # part of a sentence, unlike the links of a menu or a list
    full_text = body.remove("a[href]").to_text(_AS_LINES)
    heading = _squeezed(" ".join([facts["title"], *facts["h1s"]]))
    strings = list(body.remove(_INLINE_LINK).stripped_strings)
    # The parser lets no NUL through, so it can part the strings while they are squeezed at once.
    squeezed = _squeezed("\0".join(strings)).split(b"\0")
    prose = [piece for piece in zip(strings, squeezed, strict=False) if heading.find(piece[1]) < 0]

    sample = [(_hash(bare), text, len(bare)) for text, bare in _sample(prose)]
    amounts = {piece: min(amount, 0xFFFF) for piece, _, amount in sample}
    for text in links[:LINK_PIECES] + links[-LINK_PIECES:]:
        amounts.setdefault(_hash(_squeezed(text)), 0)
    amount, linked = sum([len(bare) for _, bare in prose]), len(_squeezed("".join(links)))
    is_bare = has_mount_point or (linked < SHELL_TEXT and not has_image)
    characters = "\n".join([facts["title"], facts["h1"], *[text for _, text, _ in sample], *links])[:MAX_CHARACTERS]
    outline = BodyText(
        prose=amount,
        linked=linked,
        pieces=b"".join(map(PIECE.pack, amounts, amounts.values())),
        script=script_of(characters),
        garbled=garbled_percent(characters),
        asks_password=asks_password,
        drawn_by_script=may_be_shell and is_bare and amount < SHELL_TEXT,
        layout=layout,
    )
    return outline, {piece: text[:MAX_WORDING] for piece, text, _ in sample}, full_text


def _has_words(node: Node | None) -> bool:
    return type(node) is Text and not node.data.isspace()


def _sample(prose: list[tuple[str, bytes]]) -> list[tuple[str, bytes]]:
    if len(prose) <= FIRST_PIECES + LONGEST_PIECES + LAST_PIECES:
        return prose
    middle = prose[FIRST_PIECES:-LAST_PIECES]
    lengths = [len(bare) for _, bare in middle]
    longest = sorted(range(len(middle)), key=lengths.__getitem__, reverse=True)[:LONGEST_PIECES]
    return [*prose[:FIRST_PIECES], *(middle[at] for at in sorted(longest)), *prose[-LAST_PIECES:]]


def _layout(dom: Dom, facts: PageFacts) -> int:
    """Numbers are left out, since they tell one page of a template from the next."""
    # A selector for one tag is answered from an index, while one for several walks the whole page.
    containers = {
        (tag, each.attr("class"))
        for tag in _CONTAINERS
        for each in dom.document.select(f"{tag}:is(body>*,body>*>*,body>*>*>*)")
    }
    names = {_DIGITS.sub("", f"{tag}.{(classes or '').partition(' ')[0]}") for tag, classes in containers}
    return _hash(" ".join(sorted(names) + facts["schema_types"]).encode())


def _squeezed(text: str) -> bytes:
    return text.encode(errors="replace").translate(None, b" \t\n\r\f")


def _hash(text: bytes) -> int:
    """Signed, to fit a database's integer."""
    return crc32(text) - 2**31
