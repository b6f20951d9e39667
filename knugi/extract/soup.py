"""Beautiful Soup, for users' own selectors. It is slow, so only pages that need it come here."""

from typing import Any

from bs4 import BeautifulSoup
from bs4 import Comment as SoupComment
from bs4 import Doctype as SoupDoctype
from bs4.builder import HTMLTreeBuilder
from turbohtml import Comment, Doctype, Element, Node, Text

from knugi.extract.dom import Dom
from knugi.messages import Refusal

MAX_NODES = 200_000


def build_soup(text: str) -> BeautifulSoup:
    """Refuses a page of too many nodes."""
    return BeautifulSoup("", builder=_BrowserTree(Dom(text, scripting=False).document))


class _BrowserTree(HTMLTreeBuilder):
    """Copies the tree that a browser builds, so that a selector taken from one matches: they add <tbody>, say.

    Beautiful Soup's own parser builds another tree, rejects some markup, and takes quadratic time over `<br>`s.
    """

    def __init__(self, document: Node) -> None:
        super().__init__()
        self._waiting: list[Node | str] = [document]  # a name stands for its end tag

    def feed(self, markup: Any) -> None:
        soup, count = self.soup, 0
        assert soup is not None
        while self._waiting:
            node = self._waiting.pop()
            if isinstance(node, str):
                soup.handle_endtag(node)
            elif isinstance(node, Text):
                soup.handle_data(node.text)
            elif isinstance(node, Comment | Doctype):
                soup.endData()
                soup.handle_data(node.data if isinstance(node, Comment) else node.name)
                soup.endData(SoupComment if isinstance(node, Comment) else SoupDoctype)
            else:
                if isinstance(node, Element):
                    soup.handle_starttag(node.tag, None, None, {name: node.attr(name) or "" for name in node.attrs})
                    self._waiting.append(node.tag)
                children = node.children
                if (count := count + len(children)) > MAX_NODES:
                    raise Refusal("The page has more than %(limit)s elements and texts.", limit=f"{MAX_NODES:,}")
                self._waiting += reversed(children)
