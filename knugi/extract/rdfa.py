"""RDFa as pages use it for search engines: RDFa Lite, with `about`, `content`, `xmlns:` and a typed `rel`."""

import re

from turbohtml import Element

from knugi.extract.dom import Dom, enclosing
from knugi.extract.drafts import MAX_ELEMENTS, Draft
from knugi.extract.urls import resolve
from knugi.extract.vocabulary import SCHEMA_ORG, compact, is_schema_org

# The elements whose descendants describe something new.
_SUBJECTS = "[typeof],[about],[resource]:not([property])"
_PREFIX = re.compile(r"(?<!\S)([^\s:]++):\s+(\S+)")
_OPEN_GRAPH = ("http://ogp.me/", "https://ogp.me/", "http://opengraphprotocol.org/")


class Rdfa:
    def __init__(self, dom: Dom, base: str) -> None:
        self._base = base
        self._terms: dict[Element, dict[str, str]] = {}
        self.drafts: list[Draft] = []
        elements = dom.select(f"{_SUBJECTS},[property]") if dom.select("[typeof]") else []
        self.cut = len(elements) > MAX_ELEMENTS
        subjects: dict[Element | None, Draft] = {}
        top_level = []
        for element in elements[:MAX_ELEMENTS]:
            owner = subjects.get(enclosing(element, _SUBJECTS))
            names = self._names(element, "property")
            value: str | Element | Draft
            if element.matches(_SUBJECTS):
                value = subjects[element] = Draft(self._names(element, "typeof"), self._address(element, "about"))
                if names and (element.attr("about") is not None or element.attr("content") is not None):
                    # Here the property describes the element's own subject.
                    top_level.append(value)
                    owner, value = value, self._value(element)
                elif not (owner and (names := names or self._names(element, "rel"))):
                    top_level.append(value)
            else:
                value = self._value(element)
            if owner:
                for name in names:
                    owner.add(name, value)
        self.drafts = [draft for draft in top_level if draft.types or (draft.id and draft.properties)]

    def _address(self, element: Element, *first: str) -> str:
        for attribute in (*first, "resource", "href", "src"):
            if (reference := element.attr(attribute)) is not None:
                return resolve(self._base, reference) or reference
        return ""

    def _value(self, element: Element) -> str | Element | Draft:
        if (content := element.attr("content")) is not None:
            return content
        if element.attr("resource") is not None:
            return Draft([], self._address(element))
        return self._address(element) or element.attr("datetime") or element

    def _names(self, element: Element, attribute: str) -> list[str]:
        """A name whose vocabulary is not declared means nothing. Open Graph is read elsewhere."""
        names = []
        for written in (element.attr(attribute) or "").split():
            prefix, _, rest = written.rpartition(":")
            if rest.startswith("//"):
                names.append(written)
            elif namespace := self._declared(element, prefix.lower()):
                names.append(namespace + rest)
        return [compact(name) for name in names if not name.startswith(_OPEN_GRAPH)]

    def _declared(self, element: Element, prefix: str) -> str:
        """The namespace of a prefix at this element. The empty prefix is `vocab`."""
        holder: object = element if prefix else element.closest("[vocab]")
        while isinstance(holder, Element):
            if holder not in self._terms:
                self._terms[holder] = _terms_of(holder)
            if (namespace := self._terms[holder].get(prefix)) is not None:
                return SCHEMA_ORG if is_schema_org(namespace) else namespace
            holder = holder.parent
        return SCHEMA_ORG if prefix == "schema" else ""


def _terms_of(element: Element) -> dict[str, str]:
    terms = {name[6:]: element.attr(name) or "" for name in element.attrs if name.startswith("xmlns:")}
    terms |= {prefix.lower(): namespace for prefix, namespace in _PREFIX.findall(element.attr("prefix") or "")}
    if (vocabulary := element.attr("vocab")) is not None:
        terms[""] = vocabulary.strip()
    return terms
