"""Holding a page's subjects to the rules of their rich results."""

from knugi.audit.records import Problem
from knugi.audit.structured.formats import FORMATS
from knugi.audit.structured.graph import Fault, Graph, Node, roots_of
from knugi.audit.structured.rich_rules import NOT_INHERITING, RATINGS, RETIRED, REVIEWED, RULES, Rule
from knugi.audit.structured.schema_org import lineage

MIN_CRUMBS = 2
# Through these a page says what it is about. Through any other property it only mentions something.
_SUBJECT_PROPERTIES = ("mainEntity", "breadcrumb")
# What these hold is some other page's subject, and makes up for nothing that this page has lost.
_LISTING_PROPERTIES = ("item", "itemListElement", "hasPart", "isRelatedTo", "isSimilarTo", "citation")


class RichResults:
    def __init__(self, graph: Graph) -> None:
        self.faults: list[Fault] = []
        self.types: set[str] = set()  # the rich results that the page is marked up for
        self.mentioned: set[str] = set()  # those of items that are complete, but nested in another
        self.subjects: list[Node] = []  # the items that the page is about
        self._graph = graph
        self._checked: set[tuple[Node, Rule]] = set()
        self._formed: set[tuple[Node, str]] = set()
        self._parts: set[Node] = set()
        listed = {target for node in graph.nodes for name, target in node.links() if name in _LISTING_PROPERTIES}
        own = self._own()
        subjects = own.union(filter(_stands_alone, graph.top_level))
        # What may turn out to be part of another subject, such as a rating, comes last: a part needs less.
        for node in sorted(graph.nodes, key=lambda node: (not node.kinds.isdisjoint(RATINGS), node not in own)):
            if node in subjects and node not in self._parts:
                found = self._check_subject(node)
                if node in own or node not in listed:
                    self.types |= found
                    self.subjects.append(node)
        top_level = set(graph.top_level)
        for node in graph.nodes:
            if node not in subjects and node not in self._parts and node not in listed:
                complete = [name for name, rule in _rules_for(node) if not _unmet(node, rule, node)]
                (self.types if node in top_level else self.mentioned).update(complete)

    def _own(self) -> set[Node]:
        """What the page is about: the items that are part of no other, and those that it names as its subject."""
        graph = self._graph
        roots = set(roots_of(graph.top_level, graph.nodes))
        named: set[Node] = set()
        for node in graph.top_level:
            if "WebPage" in node.kinds:
                named.update(node.nodes("about"))
            elif "BreadcrumbList" in node.kinds:
                named.update(node.nodes("itemListElement.item"))
        own = roots | named.intersection(graph.top_level)
        for node in graph.nodes:
            if "ProfilePage" not in node.kinds and ("WebPage" in node.kinds or node in roots):
                own.update(part for name in _SUBJECT_PROPERTIES for part in node.nodes(name))
        return own

    def _check_subject(self, node: Node) -> set[str]:
        """Returns the rich results that it is marked up for."""
        rules, found = _rules_for(node), set()
        for name, rule in rules:
            path = next(kind for kind in node.types if name in lineage(kind))
            self._check(node, rule, path, node)
            if name == "BreadcrumbList" and 0 < len(node.values("itemListElement")) < MIN_CRUMBS:
                self.faults.append(Fault(Problem("breadcrumb_short", "", {}), node))
            else:
                found.add(name)
        if REVIEWED.applies(node):
            self._check(node, REVIEWED, path if rules else node.label, node)
        for name, applies in RETIRED.items():
            if name.partition(".")[0] in node.kinds and applies(node):
                self.faults.append(Fault(Problem("rich_result_retired", name, {}), node))
        return found

    def _check(self, node: Node, rule: Rule, path: str, holder: Node) -> None:
        if (node, rule) in self._checked:
            return
        self._checked.add((node, rule))
        if rule.gives:
            self.types.add(rule.gives)
        for first, *others in _unmet(node, rule, holder):
            values = {"others": ", ".join(others)} if others and rule is not REVIEWED else {}
            if written := next((name for name in node.properties if name.lower() == first.lower()), None):
                values = {"written": written}
            self.faults.append(Fault(Problem("property_missing", f"{path}.{first}", values), node, first))
        for place, form in rule.formats.items():
            self._check_form(node, place, form, path)
        for name, rules in rule.parts.items():
            for value in node.values(name):
                # A text, where a thing with properties is needed, has none of them.
                part = value if isinstance(value, Node) else Node()
                self._parts.add(part)
                start = len(self.faults)
                self._check(part, next(rule for rule in rules if rule.applies(part)), f"{path}.{name}", node)
                if isinstance(value, str):
                    self.faults[start:] = [Fault(fault.problem, node, name, value) for fault in self.faults[start:]]

    def _check_form(self, node: Node, place: str, form: str, path: str) -> None:
        above, _, name = place.rpartition(".")
        for owner in node.nodes(above) if above else [node]:
            if (owner, name) in self._formed:
                continue
            self._formed.add((owner, name))
            for value in owner.values(name):
                if isinstance(value, str) and not FORMATS[form](value, owner):
                    problem = Problem("property_malformed", f"{path}.{place}", {"value": value, "form": form})
                    self.faults.append(Fault(problem, owner, name, value))
                elif isinstance(value, Node) and form != "author":
                    problem = Problem("property_malformed", f"{path}.{place}", {"value": value.label, "form": form})
                    self.faults.append(Fault(problem, owner, name))


def _unmet(node: Node, rule: Rule, holder: Node) -> list[list[str]]:
    """For each requirement that is not met, the paths that would have met it."""
    unmet = []
    for requirement in rule.required:
        paths = requirement.split("|")
        if not any(node.has(path) for path in paths):
            waiver = rule.waived.get(paths[0])
            if not (waiver and waiver(node, holder)):
                unmet.append(paths)
    return unmet


def _rules_for(node: Node) -> list[tuple[str, Rule]]:
    kinds = lineage(*(name for name in node.types if NOT_INHERITING.isdisjoint(lineage(name))))
    return [(name, rule) for name, rule in RULES.items() if name in kinds and rule.applies(node)]


def _stands_alone(node: Node) -> bool:
    """Whether a top-level item that others refer to is marked up for a rich result of its own."""
    if "Article" in node.kinds or "mainEntityOfPage" in node.properties:
        return True
    return any(name in node.properties for _, rule in _rules_for(node) for name in rule.parts)
