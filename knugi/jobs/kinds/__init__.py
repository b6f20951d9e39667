"""A module for each kind of job. Its `KIND` names the options, and its `perform` does a task's work."""

from importlib import import_module

from knugi.jobs.kinds.base import Kind, Option
from knugi.models.jobs import KINDS


def kind_of(name: str) -> Kind:
    kind: Kind = import_module(f"{__name__}.{name}").KIND
    return kind


def all_options() -> dict[str, Option]:
    """Kinds that share an option share its name and meaning."""
    return {name: option for kind in KINDS for name, option in kind_of(kind).options.items()}
