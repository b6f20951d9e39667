"""Writes the tables of docs/reference/ that come from the code. Run it with `make reference`.

A table stands between `<!-- generated: NAME -->` and `<!-- end -->`. What a code, a threshold or a variable means is
the comment above it in the source, and what an option means is its help.
"""

import argparse
import ast
import os
import re
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from itertools import takewhile
from pathlib import Path

import django
from django.core.management import get_commands, load_command_class

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted((ROOT / "docs/reference").glob("*.md"))
_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
# Their options are Django's.
_DJANGOS = {"makemessages", "shell"}


def up_to_date(page: str) -> str:
    return _GENERATED.sub(lambda found: f"{found[1]}\n{TABLES[found[2]]()}\n{found[3]}", page)


def _table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    heads = list(heads)
    lines = [heads, ["---"] * len(heads), *([cell.replace("|", r"\|") for cell in row] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _comment_above(path: Path, line: int) -> str:
    above = (each.strip() for each in reversed(path.read_text(encoding="utf-8").splitlines()[: line - 1]))
    return " ".join(each.removeprefix("# ") for each in reversed(list(takewhile(lambda each: each[:2] == "# ", above))))


def _meaning(path: Path, line: int) -> str:
    if not (comment := _comment_above(path, line)):
        raise ValueError(f"{path}:{line} needs a comment above it, for the reference")
    return comment


def _tree(path: Path) -> ast.Module:
    return ast.parse(path.read_text(encoding="utf-8"))


def codes() -> str:
    from knugi.audit.codes import CODES

    sections = []
    for path in sorted((ROOT / "knugi/audit/codes").glob("[a-z]*.py")):
        module, names = _tree(path), vars(import_module(f"knugi.audit.codes.{path.stem}"))
        rows = []
        for statement in module.body:
            if isinstance(statement, ast.Assign | ast.AnnAssign) and isinstance(statement.value, ast.Dict):
                for key, value in zip(statement.value.keys, statement.value.values, strict=True):
                    if key and isinstance(value, ast.Call) and ast.unparse(value.func) != "Message":
                        name = key.value if isinstance(key, ast.Constant) else names[ast.unparse(key)]
                        severity = CODES[name].severity + (" *" if CODES[name].spreads else "")
                        rows.append((f"`{name}`", severity, _meaning(path, key.lineno)))
        if rows:
            heading = (ast.get_docstring(module) or "").splitlines()[0].rstrip(".")
            sections.append(f"## {heading}\n\n{_table(['Code', 'Severity', 'Raised when'], rows)}")
    return "\n".join(sections)


def thresholds() -> str:
    """Numbers without a comment of their own share the row of the one before."""
    rows: list[list[str]] = []
    for path in sorted(ROOT.glob("knugi/**/thresholds.py")):
        for statement in _tree(path).body:
            if isinstance(statement, ast.Assign):
                number = f"`{ast.unparse(statement)}`"
                if comment := _comment_above(path, statement.lineno):
                    rows.append([number, comment])
                else:
                    rows[-1][0] += f", {number}"
    return _table(["Threshold", "Meaning"], rows)


def variables() -> str:
    rows = [
        (f"`{name}`", *_meaning(path, line).split(" Default: "))
        for path in (ROOT / "knugi/config.py", ROOT / "knugi/settings.py")
        for line, text in enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
        for name in re.findall(r'\.get\("(KNUGI_\w+)"', text)
    ]
    return _table(["Variable", "Meaning", "Default"], sorted(rows))


def commands() -> str:
    sections = []
    for name in sorted(name for name, app in get_commands().items() if app == "knugi"):
        command, parser = load_command_class("knugi", name), argparse.ArgumentParser()
        if name not in _DJANGOS:
            command.add_arguments(parser)
        sections.append(f"### {name}\n\n{command.help}\n")
        # An option that several actions share is listed once, with all of them.
        actions: dict[tuple[str, str], list[str]] = {}
        for action, argument, meaning in _arguments(parser):
            actions.setdefault((argument, meaning), []).append(action)
        if any(any(each) for each in actions.values()):
            rows = [(", ".join(each), *argument) for argument, each in actions.items()]
            sections.append(_table(["Action", "Argument", "Meaning"], rows))
        elif actions:
            sections.append(_table(["Argument", "Meaning"], actions))
    return "\n".join(sections)


def _arguments(parser: argparse.ArgumentParser, action: str = "") -> Iterator[tuple[str, str, str]]:
    for each in parser._actions:
        if isinstance(each, argparse._SubParsersAction):
            for name, inner in each.choices.items():
                yield from list(_arguments(inner, name)) or [(name, "", "")]
        elif not isinstance(each, argparse._HelpAction) and each.help != argparse.SUPPRESS:
            value = "|".join(map(str, each.choices)) if each.choices else each.metavar or each.dest.upper()
            written = f"{', '.join(each.option_strings)} {'' if each.nargs == 0 else value}".strip()
            yield action, f"`{written}`", (each.help or "").replace("%%", "%")


TABLES: dict[str, Callable[[], str]] = {each.__name__: each for each in (codes, thresholds, variables, commands)}

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    for page in PAGES:
        page.write_text(up_to_date(page.read_text(encoding="utf-8")), encoding="utf-8")
