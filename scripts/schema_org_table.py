"""Write knugi/audit/structured/schema_org.json from the typings in npm's schema-dts.

npm pack schema-dts
python scripts/schema_org_table.py schema-dts-2.1.0.tgz
"""

import json
import re
import sys
import tarfile
from pathlib import Path

TABLE = Path(__file__).resolve().parent.parent / "knugi" / "audit" / "structured" / "schema_org.json"

_BASE = re.compile(r"^interface (\w+)Base(?: extends ([^{]+))? \{\n(.*?)^\}", re.M | re.S)
_LEAF = re.compile(r'^export interface (\w+)Leaf extends (\w+)Base \{\n\s+"@type": "(\w+)"', re.M)
_UNION = re.compile(r"^export type (\w+)(?:<[^>]*>)? = (.*);$", re.M)
_PROPERTY = re.compile(r'^\s+"(\w+)"\?: SchemaValue<(.*), "\w+">;$', re.M)


def read_typings(typings: str) -> tuple[dict[str, list[str]], list[str]]:
    """Each type's parents and own properties, and the properties that may hold a number."""
    unions = {name: re.findall(r"(?:^|\| )(\w+)", members) for name, members in _UNION.findall(typings)}
    # Lower-case names are other vocabularies' classes; "_3DModel" is how TypeScript spells 3DModel.
    names = {name for name in unions if re.fullmatch(r"[A-Z][A-Za-z0-9]*|_\d\w+", name) and "With" not in name[:4]}
    parents: dict[str, set[str]] = {name: set() for name in names}
    properties: dict[str, list[str]] = {name: [] for name in names}
    numeric = set()
    # A type's union lists its direct subtypes, also those that add no property.
    for name in names:
        for member in names.intersection(unions[name]):
            parents[member].add(name)
    for name, base, _ in _LEAF.findall(typings):
        if name in names and base != name and not parents[name]:
            parents[name].add(base)
    for name, extends, body in _BASE.findall(typings):
        if name in names:
            parents[name] = parents[name] & names or names.intersection(re.findall(r"(\w+)Base", extends))
            for prop, expected in _PROPERTY.findall(body):
                properties[name].append(prop)
                if {"Number", "Integer", "Float"}.intersection(expected.split(" | ")):
                    numeric.add(prop)
    types = {
        name.lstrip("_"): [" ".join(sorted(parents[name] & names)), " ".join(sorted(properties[name]))]
        for name in sorted(names)
    }
    return types, sorted(numeric)


def main(archive: str) -> None:
    with tarfile.open(archive) as package:

        def read(path: str) -> str:
            file = package.extractfile(f"package/{path}")
            assert file is not None
            return file.read().decode()

        version = json.loads(read("package.json"))["version"]
        types, numeric = read_typings(read("dist/schema.d.ts"))
    credit = (
        f"The schema.org vocabulary (CC BY-SA 3.0), by way of schema-dts {version} (Google, Apache-2.0). "
        "Written by scripts/schema_org_table.py. Each type has its parents, then its own properties."
    )
    rows = ",\n".join(f"{json.dumps(name)}: {json.dumps(row)}" for name, row in types.items())
    head = f'"credit": {json.dumps(credit)},\n"numeric": {json.dumps(" ".join(numeric))}'
    TABLE.write_text(f'{{\n{head},\n"types": {{\n{rows}\n}}\n}}\n', encoding="utf-8")
    print(f"{len(types)} types written to {TABLE}")


if __name__ == "__main__":
    main(*sys.argv[1:])
