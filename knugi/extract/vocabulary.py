"""Names of types and properties: short when they are schema.org's, however its address was spelled."""

import re

from knugi.extract.facts import NO_VOCABULARY

SCHEMA_ORG = "https://schema.org/"

_SCHEMA_ORG = re.compile(
    r"(?:https?:)?(?://)?(?:(?:www|pending|bib|auto|meta|health-lifesci)\.)?schema\.org(?:[/#]+|$)", re.I
)


def is_schema_org(address: str) -> bool:
    return bool(_SCHEMA_ORG.match(address))


def compact(iri: str) -> str:
    """`http://schema.org/Offer` is `Offer`. Any other IRI stays as it is."""
    prefix = _SCHEMA_ORG.match(iri)
    return iri[prefix.end() :].rstrip("/") if prefix else iri


def type_name(written: str, vocabulary: str) -> str:
    if ":" in written or is_schema_org(written):
        return compact(written)
    return compact((vocabulary or NO_VOCABULARY) + written)


def short_name(name: str) -> str:
    """The last part of a name in any vocabulary."""
    return re.split("[/#:]", name.rstrip("/#"))[-1]
