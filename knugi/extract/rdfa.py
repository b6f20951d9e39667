"""RDFa as pages use it for search engines: RDFa Lite, with `about`, `content`, `xmlns:` and `rel`."""

import re
from itertools import islice

from turbohtml import Element

from knugi.extract.dom import Dom, enclosing
from knugi.extract.drafts import MAX_ELEMENTS, MAX_NAMESPACE, Draft
from knugi.extract.text import resolve
from knugi.extract.vocabulary import SCHEMA_ORG, compact, is_schema_org

MAX_NAMES = 20  # in one attribute
MAX_PREFIXES = 100

# The elements whose descendants describe something else than those around them.
_SUBJECTS = "[typeof],[about],[resource]:not([property])"
_HANGING_REL = "[rel]:not([href],[src],[resource],[typeof],[property])"
# On a plain link, `rel` mostly holds HTML's own words, such as nofollow. These are taken for properties.
_LINK_RELATIONS = ("url", "image", "logo", "item", "sameAs", "license", "availability", "thumbnailUrl", "contentUrl")
_PREFIX = re.compile(r"(?<!\S)([^\s:]++):\s+(\S+)")
_OPEN_GRAPH = ("http://ogp.me/", "https://ogp.me/", "http://opengraphprotocol.org/")


class Rdfa:
    def __init__(self, dom: Dom, base: str) -> None:
        self._base = base
        self._known: dict[Element, dict[str, str]] = {}
        self.drafts: list[Draft] = []
        elements = dom.select(f"{_SUBJECTS},[property],[rel]") if dom.select("[typeof]") else []
        self.cut = len(elements) > MAX_ELEMENTS
        self._subjects: dict[Element | None, Draft] = {}
        # A `rel` without a target waits for the things described inside it: its subject, and its names.
        self._hanging: dict[Element | None, tuple[Draft, list[str]]] = {}
        for element in elements[:MAX_ELEMENTS]:
            self._read(element)
        self.drafts = [draft for draft in self.drafts if draft.types or (draft.id and draft.properties)]

    def _read(self, element: Element) -> None:
        around = enclosing(element, f"{_SUBJECTS},{_HANGING_REL}")
        owner, names = self._subjects.get(around), self._names(element, "property")
        if element.matches(_SUBJECTS):
            subject = Draft(self._names(element, "typeof"), self._address(element, "about"))
            self._subjects[element] = subject
            if names and (element.attr("about") is not None or element.attr("content") is not None):
                # Here the property describes the element's own subject.
                _add(subject, names, self._value(element))
                names = []
            holder, relations = self._hanging.get(around) or (owner, names or self._names(element, "rel"))
            if holder and relations:
                _add(holder, relations, subject)
            else:
                self.drafts.append(subject)
        elif owner and element.matches(_HANGING_REL):
            self._subjects[element] = owner
            if relations := self._names(element, "rel"):
                self._hanging[element] = (owner, relations)
        elif owner and names:
            _add(owner, names, self._value(element))
        elif owner and element.attr("property") is None:
            relations = [name for name in self._names(element, "rel") if name in _LINK_RELATIONS or ":" in name]
            _add(owner, relations, self._address(element))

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
        for written in (element.attr(attribute) or "").split()[:MAX_NAMES]:
            prefix, _, rest = written.rpartition(":")
            if rest.startswith("//"):
                names.append(written)
            elif namespace := self._namespaces(element).get(prefix.lower()):
                names.append(namespace + rest)
        return [compact(name) for name in names if not name.startswith(_OPEN_GRAPH)]

    def _namespaces(self, element: Element) -> dict[str, str]:
        """The prefixes in force at an element. The empty one is `vocab`."""
        unknown = []
        holder: object = element
        while isinstance(holder, Element) and holder not in self._known:
            unknown.append(holder)
            holder = holder.parent
        namespaces = self._known[holder] if isinstance(holder, Element) else {"schema": SCHEMA_ORG, "": ""}
        for below in reversed(unknown):
            if declared := _declared_on(below):
                namespaces = dict(islice((namespaces | declared).items(), MAX_PREFIXES))
            self._known[below] = namespaces
        return namespaces


def _add(subject: Draft, names: list[str], value: str | Element | Draft) -> None:
    for name in names:
        subject.add(name, value)


def _declared_on(element: Element) -> dict[str, str]:
    terms = {name[6:]: element.attr(name) or "" for name in element.attrs if name.startswith("xmlns:")}
    terms |= {prefix.lower(): namespace for prefix, namespace in _PREFIX.findall(element.attr("prefix") or "")}
    if (vocabulary := element.attr("vocab")) is not None:
        terms[""] = vocabulary.strip()
    return {prefix: SCHEMA_ORG if is_schema_org(iri) else iri[:MAX_NAMESPACE] for prefix, iri in terms.items()}
