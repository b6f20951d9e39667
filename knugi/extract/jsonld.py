"""JSON-LD, read without fetching any context."""

import json
import re
from collections import ChainMap, Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from knugi.extract.dom import Dom
from knugi.extract.drafts import MAX_NAMESPACE, MAX_TYPES, Draft
from knugi.extract.facts import IgnoredBlock, JsonError
from knugi.extract.text import MAX_NAME, MAX_URL, resolve, tidy
from knugi.extract.vocabulary import SCHEMA_ORG, compact, is_schema_org, type_name

MAX_ERRORS = 5
MAX_KEYS = 50_000
EXCERPT_REACH = 30

# schema.org's own context defines these.
_SCHEMA_TERMS = {"id": "@id", "type": "@type", "schema": SCHEMA_ORG}
_UP_TO_CONSTANT = re.compile(r'(?:"(?:[^"\\]|\\.)*+"|[^"NI])*+')
_BLANK = re.compile(r"[\s\ufeff\u200b]*")
_JSON_START = re.compile(r'[\s\["]*\{')


class _RepeatedKey(Exception):
    """Its argument is the key."""


class Context(NamedTuple):
    base: str
    vocabulary: str
    terms: Mapping[str, str]
    mixed: bool = False  # whether it includes a remote context other than schema.org's

    def extended(self, declared: Any) -> "Context":
        base, vocabulary, mixed = self.base, self.vocabulary, self.mixed
        terms: dict[str, str] = {}
        for entry in _listed(declared):
            if isinstance(entry, str) and is_schema_org(entry.strip()):
                vocabulary = SCHEMA_ORG
                terms |= _SCHEMA_TERMS
            elif isinstance(entry, str) and entry:
                vocabulary, mixed = vocabulary or entry[:MAX_NAMESPACE].rstrip("/") + "/", True
            elif isinstance(entry, dict):
                for term, meaning in entry.items():
                    if isinstance(iri := meaning.get("@id") if isinstance(meaning, dict) else meaning, str):
                        terms[term] = SCHEMA_ORG if is_schema_org(iri) and not compact(iri) else iri[:MAX_NAMESPACE]
        if "@base" in terms:
            base = resolve(base, terms["@base"])[:MAX_URL] or base
        inherited: Any = self.terms
        vocabulary = terms.get("@vocab", vocabulary)
        return Context(base, vocabulary, ChainMap(terms, inherited) if inherited else terms, mixed)

    def expand(self, written: str) -> str:
        name = self.terms.get(written, written)
        if ":" not in name:
            return name
        prefix, _, rest = name.partition(":")
        return self.terms[prefix] + rest if prefix in self.terms else name


class JsonLd:
    """The top-level items of a page's blocks, and the faults of the blocks that give none."""

    def __init__(self, dom: Dom, base: str) -> None:
        self.drafts: list[Draft] = []
        self.errors: list[JsonError] = []
        self.ignored: list[IgnoredBlock] = []
        self.cut = False
        self._keys_left = MAX_KEYS
        scripts = dom.select('script[type*="ld+json" i]')
        blocks = [script.text for script in scripts if _media_type(script.attr("type")) == "application/ld+json"]
        for number, block in enumerate(blocks, 1):
            if _BLANK.fullmatch(block):  # a place that a script fills, or a template with nothing to say
                continue
            try:
                data = _parse(block)
                if any(isinstance(member, str) and _JSON_START.match(member) for member in _listed(data)):
                    self.ignored.append(IgnoredBlock(block=number, reason="encoded_twice", key=""))
                self._add_top_level(data, Context(base, "", {}))
            except _RepeatedKey as repeated:
                key = tidy(repeated.args[0], MAX_NAME)
                self.ignored.append(IgnoredBlock(block=number, reason="repeated_key", key=key))
            except json.JSONDecodeError as error:
                if len(self.errors) < MAX_ERRORS:
                    excerpt = tidy(block[max(error.pos - EXCERPT_REACH, 0) : error.pos + EXCERPT_REACH])
                    self.errors.append(JsonError(block=number, line=error.lineno, column=error.colno, excerpt=excerpt))
            except RecursionError:
                self.cut = True

    def _add_top_level(self, data: Any, context: Context) -> None:
        for value in self._values(data, context):
            if isinstance(value, Draft) and (value.types or value.properties):
                self.drafts.append(value)

    def _values(self, data: Any, context: Context) -> Iterator[str | Draft]:
        if isinstance(data, str):
            yield data
        elif isinstance(data, bool):
            yield "true" if data else "false"
        elif isinstance(data, list):
            for member in data:
                yield from self._values(member, context)
        elif isinstance(data, dict):
            if "@context" in data:
                context = context.extended(data["@context"])
            for wrapper in ("@value", "@list", "@set"):
                if wrapper in data:
                    yield from self._values(data[wrapper], context)
                    return
            draft = self._draft(data, context)
            if draft.types or draft.id or draft.properties:
                yield draft

    def _draft(self, data: dict[str, Any], context: Context) -> Draft:
        draft = Draft([], mixed=context.mixed)
        self._keys_left -= len(data)
        if self._keys_left < 0:
            self.cut = True
            return draft
        for key, value in data.items():
            # Beside "@type", a "type" is a property of the author's own.
            name = key if f"@{key}" in data else context.expand(key)
            if not name.startswith("@"):
                values = [value] if isinstance(value, str) else list(self._values(value, context))
                if values:
                    draft.properties.setdefault(compact(name), []).extend(values)
            elif name == "@type":
                written = [entry.strip() for entry in _listed(value)[: MAX_TYPES + 1] if isinstance(entry, str)]
                draft.types += [type_name(context.expand(entry), context.vocabulary) for entry in written if entry]
            elif name == "@id" and isinstance(value, str) and value:
                draft.id = value if value.startswith("_:") else resolve(context.base, value) or value
            elif name in ("@graph", "@included"):
                self._add_top_level(value, context)
            elif name == "@reverse" and isinstance(value, dict):
                self._add_reversed(draft, value, context)
        return draft

    def _add_reversed(self, draft: Draft, properties: dict[str, Any], context: Context) -> None:
        for key, value in properties.items():
            for subject in self._values(value, context):
                if isinstance(subject, Draft):
                    subject.add(compact(context.expand(key)), draft)
                    self.drafts.append(subject)


def _parse(block: str) -> Any:
    """Numbers stay as they were written. Python accepts NaN and Infinity, which JSON does not."""

    def refuse(constant: str) -> None:
        before = _UP_TO_CONSTANT.match(block)
        raise json.JSONDecodeError(constant, block, before.end() if before else 0)

    repeated: list[str] = []

    def to_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(members := dict(pairs)) < len(pairs):
            repeated.append(Counter(key for key, _ in pairs).most_common(1)[0][0])
        return members

    data = json.loads(block, parse_int=str, parse_float=str, parse_constant=refuse, object_pairs_hook=to_object)
    if repeated:  # only now, so that a block which is no JSON at all is reported as that
        raise _RepeatedKey(repeated[0])
    return data


def _media_type(attribute: str | None) -> str:
    return (attribute or "").partition(";")[0].strip().lower()


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
