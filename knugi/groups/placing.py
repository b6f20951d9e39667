"""Deciding each page's automatic group, from its address and its layout."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from knugi.audit.thresholds import GROUP_PAGES
from knugi.groups.url_patterns import patterns_of

MAX_GROUPS = 200
# A layout on this share of a pattern's pages is a template of its own.
LAYOUT_SHARE = 0.1


class Template(NamedTuple):
    pattern: str
    # None for the pattern's main group, which takes every page that no other does.
    layout: int | None = None


@dataclass(slots=True)
class Placed:
    """One page. `place` sets its `template` and its `first_layout`."""

    address: str
    layout: int | None = None
    # The layout by which it is sorted. It is set once, so that a redesign moves no page.
    first_layout: int | None = None
    template: Template | None = None


def place(pages: Sequence[Placed], known: Collection[Template]) -> None:
    """The `known` groups stay. New ones are formed, the largest first, for as long as there is room."""
    by_pattern = defaultdict(list)
    patterns = patterns_of([page.address for page in pages], (template.pattern for template in known))
    for page, pattern in zip(pages, patterns, strict=True):
        by_pattern[pattern].append(page)
    templates = set(known)
    by_size = sorted(by_pattern.items(), key=lambda each: -len(each[1]))
    for pattern, members in by_size:
        _fix_first_layouts(members)
        if len(members) >= GROUP_PAGES and len(templates) < MAX_GROUPS:
            templates.add(Template(pattern))
    for pattern, members in by_size:
        if Template(pattern) in templates:
            templates.update(_other_templates(pattern, members, templates)[: max(0, MAX_GROUPS - len(templates))])
        for page in members:
            choices = (Template(pattern, page.first_layout), Template(pattern))
            page.template = next((each for each in choices if each in templates), page.template)


def _fix_first_layouts(pages: list[Placed]) -> None:
    """A page that is first read after a redesign goes with the older pages that now look like it."""
    pairs = Counter((page.layout, page.first_layout) for page in pages if page.first_layout is not None)
    earlier = {layout: first for (layout, first), _ in reversed(pairs.most_common())}
    for page in pages:
        if page.first_layout is None and page.layout is not None:
            page.first_layout = earlier.get(page.layout, page.layout)


def _other_templates(pattern: str, pages: list[Placed], templates: set[Template]) -> list[Template]:
    """Of the layouts that have a real share and no group yet, all but the commonest."""
    layouts = Counter(page.first_layout for page in pages if page.first_layout is not None)
    least = max(GROUP_PAGES, len(pages) * LAYOUT_SHARE)
    common = [Template(pattern, layout) for layout, count in layouts.most_common() if count >= least]
    return [template for template in common if template not in templates][1:]
