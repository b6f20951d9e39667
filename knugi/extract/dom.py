"""A parsed page, and the ways in which it is searched."""

from turbohtml import Document, Element, Namespace, Node, Text, parse

MAX_STEPS = 5000

_UNSEEN = ("script", "style", "template", "noscript", "title", "desc")
_BREAKS = ("br", "p", "div", "li", "tr", "td", "th", "dt", "dd")
_NOT_PLAIN = ",".join(_UNSEEN + _BREAKS)
_SHADOW_ROOTS = "template:is([shadowrootmode=open i],[shadowrootmode=closed i])"
# Besides custom elements, only these can have a shadow tree.
_HOSTS = "article,aside,blockquote,body,div,footer,h1,h2,h3,h4,h5,h6,header,main,nav,p,section,span"


class Dom:
    def __init__(self, text: str, *, scripting: bool = True) -> None:
        # Googlebot runs scripts, so a tracking pixel in <noscript> does not end the head.
        self.document = parse(text, scripting=scripting, positions=False, allow_declarative_shadow_roots=False)
        self.has_shadow_trees = False
        self._inert: set[Element] = set()
        if self.document.select_one("template"):
            self.has_shadow_trees = _flatten_shadow_trees(self.document)
            self._inert = set(self.document.select("template *"))

    def select(self, selector: str) -> list[Element]:
        """The matches that are part of the page: a template's content is not."""
        found = self.document.select(selector)
        return [element for element in found if element not in self._inert] if self._inert else found

    def select_html(self, selector: str) -> list[Element]:
        """Without the elements of the same name in SVG and MathML, such as an icon's title."""
        return [element for element in self.select(selector) if element.namespace is Namespace.HTML]


def _flatten_shadow_trees(document: Document) -> bool:
    """Put each `<template shadowrootmode>`'s content in its place, as Google does. False when there is none."""
    roots: dict[Element, Element] = {}
    for template in document.select(_SHADOW_ROOTS):
        host = template.parent
        is_html = template.namespace is Namespace.HTML
        if is_html and isinstance(host, Element) and ("-" in host.tag or host.matches(_HOSTS)):
            roots.setdefault(host, template)
    # The innermost go first, so the slots that are left in a template are its own.
    for host, template in reversed(roots.items()):
        _fill_slots(host, template)
        template.replace_with(*template[0].children)
    return bool(roots)


def _fill_slots(host: Element, template: Element) -> None:
    """Move the host's children to their slots. A child that has none is kept, like any other hidden content."""
    children: dict[str, list[Node]] = {}
    for child in host.children:
        if isinstance(child, Element | Text) and child != template:
            children.setdefault((isinstance(child, Element) and child.attr("slot")) or "", []).append(child)
    for slot in template.select("slot"):
        if next(each for each in slot.ancestors if not isinstance(each, Element)) != template[0]:
            continue  # it is in an ordinary template
        if assigned := children.pop(slot.attr("name") or "", None):
            slot.replace_with(*assigned)
        else:
            slot.unwrap()


def enclosing(element: Element, selector: str) -> Element | None:
    parent = element.parent
    return parent.closest(selector) if isinstance(parent, Element) else None


def visible_text(element: Element) -> str:
    """The text that a reader sees, in which a line break parts two words."""
    if element.select_one(_NOT_PLAIN) is None:
        return element.text
    pieces = []
    waiting: list[Node | str] = list(reversed(element.children))
    steps = 0
    while waiting:
        steps += 1
        if steps + len(waiting) > MAX_STEPS:
            return element.text  # no heading or value, but an unclosed tag around much of the page
        node = waiting.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif isinstance(node, Text):
            pieces.append(node.text)
        elif isinstance(node, Element) and node.tag not in _UNSEEN:
            gap = " " if node.tag in _BREAKS else ""
            waiting += (gap, *reversed(node.children), gap)
    return "".join(pieces)
