"""What the links of a whole site show about its pages."""

from collections import defaultdict
from collections.abc import Iterator

from django.utils import timezone

from knugi.audit import Problem
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.extract.link_list import HREFLANG
from knugi.findings.store import FindingBatch, Subject
from knugi.links.graph import PageNode
from knugi.links.positions import Positions
from knugi.links.targets import Targets
from knugi.models import Finding, Run
from knugi.models.sources import Source
from knugi.net.urls import readable

_UNLINKED, _UNRETURNED = "page_unlinked", "hreflang_unreturned"
_LISTED_AS = {"redirect": "sitemap_to_redirect", "noindex": "sitemap_to_noindex"}
_CODES = frozenset({_UNLINKED, _UNRETURNED, *_LISTED_AS.values()})


def update_page_findings(run: Run, targets: Targets, positions: Positions) -> None:
    product, pages = run.product, targets.graph.pages.values()
    knows_all_links = bool(positions.front) and not any(map(_may_have_unread_links, pages))
    once_linked = positions.once_linked()
    problems: defaultdict[PageNode, list[Problem]] = defaultdict(list)
    for page in _unlinked(targets, positions, once_linked) if knows_all_links else ():
        problems[page].append(Problem(_UNLINKED, "", {}))
    for page, problem in (*_unreturned(targets), *_badly_listed(targets)):
        problems[page].append(problem)

    lasting = product.findings.lasting().filter(code__in=_CODES)
    had: defaultdict[int | None, dict[str, object]] = defaultdict(dict)
    for pk, code, values in lasting.values_list("page", "code", "values"):
        had[pk][code] = values
    now = {page.id: {each.code: each.values for each in found} for page, found in problems.items()}
    earlier = product.tasks.filter(kind=run.kind, finished_at__isnull=False).order_by("-finished_at").first()
    linked_at = min((earlier and earlier.finished_at) or run.created_at, run.created_at)
    for batch in batched(page for page in pages if page.is_seen and had.get(page.id) != now.get(page.id)):
        targets.graph.keep_alive()
        with exclusive():
            kept = set(product.pages.current().filter(pk__in=[each.id for each in batch]).values_list("pk", flat=True))
            findings = FindingBatch(lasting.filter(page__in=kept))
            for page in (each for each in batch if each.id in kept):
                found = problems.get(page, [])
                findings.reconcile(
                    Subject(product.pk, Finding.Kind.PAGE, page.id),
                    found,
                    _CODES if page in positions.linked else _CODES - {_UNLINKED},
                    timezone.now(),
                    superseded=() if page.verdict == "indexable" else (_UNLINKED, _UNRETURNED),
                    last_good_at=linked_at,
                    always_so=[each[:2] for each in found if each.code != _UNLINKED or page.id not in once_linked],
                )
            findings.save()


def _may_have_unread_links(page: PageNode) -> bool:
    return page.blocks is None and (
        not page.checked_at or page.verdict in ("indexable", "noindex", "canonical_elsewhere")
    )


def _unlinked(targets: Targets, positions: Positions, once_linked: set[int]) -> Iterator[PageNode]:
    """Where the front page leads nowhere, a script draws the links, or the list is of a few chosen pages."""
    front_leads_on = len(positions.clicks) > len(positions.front)
    for page in targets.graph.pages.values():
        is_cut_off = page.verdict == "indexable" and page not in positions.linked and page not in positions.clicks
        if is_cut_off and (front_leads_on or page.id in once_linked):
            yield page


def _unreturned(targets: Targets) -> Iterator[tuple[PageNode, Problem]]:
    graph = targets.graph
    languages: defaultdict[PageNode, set[str]] = defaultdict(set)
    to_pages = [target for target in graph.targets if target.kind == HREFLANG and target.url in graph.pages]
    for target, users in graph.users(to_pages):
        for page in users:
            languages[page].add(target.url)
    # These have a finding that says why they do not link back.
    lost = graph.product.findings.lasting().filter(code__in=("hreflang_lost", "head_lost", "hreflang_misplaced"))
    explained = set(lost.values_list("page", flat=True)) if languages else ()
    for page, urls in languages.items():
        for other in (graph.pages[url] for url in sorted(urls) if page.verdict == "indexable"):
            is_read = other.verdict == "indexable" and other.blocks is not None and other.id not in explained
            if is_read and page.url not in languages.get(other, ()):
                yield page, Problem(_UNRETURNED, "", {"url": readable(other.url)})
                break


def _badly_listed(targets: Targets) -> Iterator[tuple[PageNode, Problem]]:
    source = Source.of(targets.graph.product)
    if not source.filled_sitemaps:
        return
    for url in source.pages.filter(verdict__in=_LISTED_AS, held=False).values_list("url", flat=True):
        page = targets.graph.pages.get(url)
        if page and page.verdict in _LISTED_AS and page.id not in targets.explained:
            yield page, Problem(_LISTED_AS[page.verdict], "", {})
