"""What links show about pages: languages that do not name each other, and what a sitemap should not list."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from knugi.audit import Problem
from knugi.audit.changes import HREFLANG as HREFLANG_CHANGE
from knugi.audit.codes import Explains, codes_where
from knugi.audit.spelling import same_url
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.extract.link_list import HREFLANG
from knugi.findings.store import FindingBatch, Subject
from knugi.links.graph import Part, read_pages
from knugi.links.recent import Recent
from knugi.links.site import Site
from knugi.models import Change, Finding, Page
from knugi.models.sources import Source
from knugi.net.urls import readable

_UNRETURNED = "hreflang_unreturned"
_LISTED_AS = {"redirect": "sitemap_to_redirect", "noindex": "sitemap_to_noindex"}
_LOST_LANGUAGES = codes_where(lambda code: code.explains is Explains.NO_LINK_BACK)


class PageFindings:
    """`add` the parts of the whole site, or those of the recent pages. Then `update` once."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._problems: dict[int, Problem] = {}

    def add(self, part: Part) -> None:
        named = defaultdict(list)
        for other, users in part.users([each for each in part.targets if each.kind == HREFLANG and each.page]):
            for page in users:
                if page.verdict == "indexable" and page.id != other.page:
                    named[page].append(other)
        if not named:
            return
        languages = _languages({other.page for others in named.values() for other in others if other.page})
        for page, others in named.items():
            for other in sorted(others, key=lambda each: each.url):
                urls = languages.get(other.page)
                if urls is not None and page.url not in urls and not any(same_url(page.url, url) for url in urls):
                    self._problems[page.id] = Problem(_UNRETURNED, "", {"url": readable(other.url)})
                    break

    def update(self, recent: Recent | None = None) -> None:
        site, among = self._site, None
        if recent:
            naming = self._naming_changed_pages(recent)
            for part in site.parts(naming):
                self.add(part)
            among = naming.union(recent.ids)
        pages = (
            [site.product.pages.all()] if among is None else [Page.objects.filter(pk__in=ids) for ids in batched(among)]
        )
        if (source := Source.of(site.product)).filled_sitemaps:
            for some in pages:
                listed = source.pages.filter(pk__in=some, verdict__in=_LISTED_AS, unlisted_at=None)
                for page in read_pages(list(listed.values_list("pk", flat=True))):
                    if page.verdict in _LISTED_AS and not page.is_explained:
                        self._problems[page.id] = Problem(_LISTED_AS[page.verdict], "", {})
        codes = (_UNRETURNED, *_LISTED_AS.values())
        had = {
            pk: Problem(code, "", values)
            for findings in lasting_on_pages(site, codes, among)
            for pk, code, values in findings.values_list("page", "code", "values")
        }
        changed = (pk for pk in had.keys() | self._problems.keys() if had.get(pk) != self._problems.get(pk))
        reconcile_pages(site, changed, self._problems, codes, of_indexable=[_UNRETURNED])

    def _naming_changed_pages(self, recent: Recent) -> set[int]:
        """The other pages whose hreflang links may have gained or lost their link back."""
        changes = Change.objects.filter(result__in=recent.results, field__startswith=HREFLANG_CHANGE)
        urls = set(changes.values_list("page__url", flat=True))
        urls.update(page.url for page in recent.turned if recent.earlier_verdicts.get(page.id))
        naming = self._unreturned_by(recent.left)
        for part in self._site.parts_pointing_at(urls):
            targets = [target for target in part.targets if target.kind == HREFLANG]
            naming |= {page.id for _, users in part.users(targets) for page in users}
        return naming.difference(recent.ids)

    def _unreturned_by(self, urls: Iterable[str]) -> set[int]:
        """The pages whose finding says that one of these does not link back."""
        named = set(map(readable, urls))
        findings = lasting_on_pages(self._site, [_UNRETURNED])[0].values_list("page", "values") if named else ()
        return {pk for pk, values in findings if values["url"] in named}


def _languages(page_ids: Iterable[int]) -> dict[int | None, set[str]]:
    """The addresses that each names as its other languages, for those that can be expected to."""
    explained = Finding.objects.lasting().filter(page=OuterRef("pk"), code__in=_LOST_LANGUAGES)
    pages = Page.objects.filter(~Exists(explained), verdict="indexable").exclude(links=None)
    return {
        pk: {url for urls in (hreflang or {}).values() for url in urls}
        for ids in batched(page_ids)
        for pk, hreflang in pages.filter(pk__in=ids).values_list("pk", "facts__data__hreflang")
    }


def lasting_on_pages(site: Site, codes: Collection[str], among: Iterable[int] | None = None) -> list[QuerySet[Finding]]:
    """Of the whole site, or `among` some pages."""
    findings = Finding.objects.filter(code__in=codes)
    if among is not None:
        return [findings.lasting().filter(page__in=ids) for ids in batched(among)]
    return [findings.in_states(Finding.State.OPEN, Finding.State.ACCEPTED).filter(product=site.product)]


def reconcile_pages(
    site: Site,
    page_ids: Iterable[int],
    problems: Mapping[int, Problem],
    judged: Collection[str],
    *,
    of_indexable: Collection[str],
    last_good_at: Mapping[int, datetime] | None = None,
) -> None:
    """Only the problem of a page with a `last_good_at` is a regression. A page that was not seen is left as it is."""
    for pages in batched(page for page in read_pages(page_ids) if page.is_seen):
        site.keep_alive()
        with exclusive():
            kept = set(Page.objects.current().filter(pk__in=[each.id for each in pages]).values_list("pk", flat=True))
            findings = FindingBatch(Finding.objects.filter(page__in=kept, code__in={*judged, *of_indexable}))
            for page in (each for each in pages if each.id in kept):
                found = [problems[page.id]] if page.id in problems else []
                good_at = (last_good_at or {}).get(page.id)
                findings.reconcile(
                    Subject(site.product.pk, Finding.Kind.PAGE, page.id),
                    found,
                    judged,
                    timezone.now(),
                    superseded=() if page.verdict == "indexable" else of_indexable,
                    last_good_at=good_at,
                    always_so=() if good_at else [each[:2] for each in found],
                )
            findings.save()
