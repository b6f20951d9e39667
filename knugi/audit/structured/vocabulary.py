"""Types and properties that schema.org does not have."""

from collections.abc import Iterator

from knugi.audit.records import Problem
from knugi.audit.structured.graph import Fault, Graph, Node
from knugi.audit.structured.rich_rules import RULES
from knugi.audit.structured.schema_org import is_schema_name, is_type, lineage, properties_of, types_by_lower_case
from knugi.extract.vocabulary import short_name


def vocabulary_faults(graph: Graph) -> Iterator[Fault]:
    for node in graph.nodes:
        unknown = [name for name in node.types if not is_type(name)]
        for name in unknown:
            if is_schema_name(name):
                if not node.mixed:
                    yield Fault(
                        Problem("type_unknown", name, _miscased(name, types_by_lower_case().get(name.lower()))), node
                    )
            elif "data-vocabulary.org" in name:
                yield Fault(Problem("rich_result_retired", "data-vocabulary.org", {}), node)
            elif not node.kinds and not lineage(short_name(name)).isdisjoint(RULES):
                yield Fault(Problem("vocabulary_missing", short_name(name), {}), node)
        # A Role repeats the property that holds it.
        if node.types and not unknown and not node.mixed and "Role" not in node.kinds:
            yield from _unknown_properties(node)


def _unknown_properties(node: Node) -> Iterator[Fault]:
    known = properties_of(*node.types)
    for name in node.properties:
        # An action's "query-input" describes its "query".
        if name not in known and is_schema_name(name) and not name.endswith(("-input", "-output")):
            proper = next((other for other in known if other.lower() == name.lower()), None)
            yield Fault(Problem("property_unknown", f"{node.label}.{name}", _miscased(name, proper)), node, name)


def _miscased(written: str, proper: str | None) -> dict[str, str]:
    """The values that make a finding say that only the letter case is wrong."""
    return {"written": written, "proper": proper} if proper else {}
