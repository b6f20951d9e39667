"""Microdata by the HTML standard, except that `content` counts on any element, as it does for search engines."""

from turbohtml import Element

from knugi.extract.dom import Dom, enclosing
from knugi.extract.drafts import MAX_ELEMENTS, Draft
from knugi.extract.text import resolve
from knugi.extract.vocabulary import compact, type_name

_ADDRESS_IN = {
    **dict.fromkeys(("a", "area", "link"), "href"),
    **dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src"),
    "object": "data",
}
_VALUE_IN = {"data": "value", "meter": "value", "time": "datetime"}


class Microdata:
    def __init__(self, dom: Dom, base: str) -> None:
        self._base = base
        scopes = dom.select("[itemscope]")
        properties = dom.select("[itemprop]") if scopes else []
        self.cut = max(len(scopes), len(properties)) > MAX_ELEMENTS
        self._steps_left = MAX_ELEMENTS
        self._lent: dict[Element, list[Element]] = {}
        self._items = {scope: self._draft(scope) for scope in scopes[:MAX_ELEMENTS]}
        self._owners = {element: enclosing(element, "[itemscope]") for element in properties[:MAX_ELEMENTS]}
        for element, owner in self._owners.items():
            if owner in self._items:
                self._add(self._items[owner], element)
        if referring := [scope for scope in self._items if scope.attr("itemref")]:
            by_id = {element.attr("id"): element for element in reversed(dom.select("[id]"))}
            for scope in referring:
                self._add_referred(scope, by_id)
        self.drafts = [draft for scope, draft in self._items.items() if scope.attr("itemprop") is None]

    def _draft(self, scope: Element) -> Draft:
        types = [type_name(written, "") for written in (scope.attr("itemtype") or "").split()]
        identifier = (scope.attr("itemid") or "").strip()
        return Draft(types, identifier and (resolve(self._base, identifier) or identifier))

    def _add(self, draft: Draft, element: Element) -> None:
        value = self._items.get(element) or self._value(element)
        for name in dict.fromkeys((element.attr("itemprop") or "").split()):
            draft.add(compact(name), value)

    def _value(self, element: Element) -> str | Element:
        if (content := element.attr("content")) is not None:
            return content
        if attribute := _ADDRESS_IN.get(element.tag):
            reference = element.attr(attribute)
            return "" if reference is None else resolve(self._base, reference) or reference
        if attribute := _VALUE_IN.get(element.tag):
            return element.attr(attribute) or element
        return element

    def _add_referred(self, scope: Element, by_id: dict[str | None, Element]) -> None:
        """Add the properties that `itemref` borrows from elsewhere in the page."""
        added = {scope}
        for name in (scope.attr("itemref") or "").split():
            if (root := by_id.get(name)) is None:
                continue
            if self._steps_left < 0:
                self.cut = True
                return
            if root not in self._lent:
                owner = enclosing(root, "[itemscope]")
                inside = [root, *root.select("[itemprop]")]
                self._steps_left -= len(inside)
                self._lent[root] = [
                    element for element in inside if element in self._owners and self._owners[element] == owner
                ]
            for element in self._lent[root]:
                self._steps_left -= len((element.attr("itemprop") or "").split()) or 1
                if element not in added and self._owners[element] != scope:
                    added.add(element)
                    self._add(self._items[scope], element)
