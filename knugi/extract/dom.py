"""A parsed page, and the ways in which it is searched."""

from turbohtml import Element, Namespace, Node, Text, parse

MAX_STEPS = 5000

_UNSEEN = ("script", "style", "template", "noscript", "title", "desc")
_BREAKS = ("br", "p", "div", "li", "tr", "td", "th", "dt", "dd")
_NOT_PLAIN = ",".join(_UNSEEN + _BREAKS)


class Dom:
    def __init__(self, text: str, *, scripting: bool = True) -> None:
        # Googlebot runs scripts, so a tracking pixel in <noscript> does not end the head.
        self.document = parse(text, scripting=scripting, positions=False)
        self._inert = set(self.document.select("template *")) if self.document.select_one("template") else set()

    def select(self, selector: str) -> list[Element]:
        """The matches that are part of the page: a template's content is not."""
        found = self.document.select(selector)
        return [element for element in found if element not in self._inert] if self._inert else found

    def select_html(self, selector: str) -> list[Element]:
        """Without the elements of the same name in SVG and MathML, such as an icon's title."""
        return [element for element in self.select(selector) if element.namespace is Namespace.HTML]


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
