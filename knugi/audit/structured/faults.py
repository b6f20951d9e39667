"""A problem in structured data, with its place."""

from typing import NamedTuple

from knugi.audit.records import Problem
from knugi.audit.structured.graph import Node


class Fault(NamedTuple):
    problem: Problem
    node: Node
    name: str = ""  # the property at fault, or the path that is missing; "" for the node itself
    value: str | None = None  # the one value at fault
