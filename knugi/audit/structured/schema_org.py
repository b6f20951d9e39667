"""schema.org's types and properties. The table beside this file carries its credit."""

import json
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any


@cache
def _table() -> dict[str, Any]:
    return json.loads(files(__package__).joinpath("schema_org.json").read_bytes())


def is_schema_name(name: str) -> bool:
    """Whether a name claims to be schema.org's. Other vocabularies' names are IRIs."""
    return ":" not in name


def is_type(name: str) -> bool:
    return name in _table()["types"]


@cache
def types_by_lower_case() -> dict[str, str]:
    return {name.lower(): name for name in _table()["types"]}


@lru_cache(maxsize=4096)
def lineage(*types: str) -> frozenset[str]:
    """Those of the types that schema.org has, with all their supertypes."""
    known = [name for name in types if is_type(name)]
    parents = [parent for name in known for parent in _table()["types"][name][0].split()]
    return frozenset(known).union(lineage(*parents) if parents else ())


@lru_cache(maxsize=1024)
def properties_of(*types: str) -> frozenset[str]:
    return frozenset(name for kind in lineage(*types) for name in _table()["types"][kind][1].split())


@cache
def numeric_properties() -> frozenset[str]:
    return frozenset(_table()["numeric"].split())
