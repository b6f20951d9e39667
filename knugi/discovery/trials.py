"""A linked address joins the product on trial. Its first crawl shows whether it stays, or is left out and deleted."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from datetime import timedelta
from functools import cached_property

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from knugi.audit import Problem
from knugi.audit.memory import Memory
from knugi.audit.spelling import same_page
from knugi.audit.thresholds import LEAST_TEXT
from knugi.db.bulk import batched, update_rows
from knugi.db.locking import exclusive
from knugi.discovery import thresholds
from knugi.discovery.addresses import likeness
from knugi.discovery.scope import Scope
from knugi.extract.link_list import LINK, Link
from knugi.findings.store import FindingBatch, Subject
from knugi.links.lookup import page_ids, read_links
from knugi.links.storing import note_list_changes, stored_links
from knugi.links.summary import is_numbered_page
from knugi.models import Facts, Finding, Page, Result, Run
from knugi.models.discovery import HeldProblems, LeftOut, Reason
from knugi.models.pages import GOOD_ANSWER, Outcome
from knugi.models.texts import TextVersion
from knugi.net.urls import is_front_page
from knugi.sources.retirement import retire

_AT_ONCE = 100


def open_held(held: QuerySet[HeldProblems]) -> None:
    """Make findings of the problems of pages that stay, as of the crawl that saw them."""
    for ids in batched(list(held.values_list("pk", flat=True))):
        with exclusive():
            rows = HeldProblems.objects.filter(pk__in=ids)
            findings = FindingBatch(Finding.objects.filter(page__in=ids))
            for row in rows.filter(page__retired=False).select_related("page"):
                problems, good_at = [Problem(*each) for each in row.problems], row.last_good_at
                findings.reconcile(
                    Subject.page(row.page), problems, (), row.seen_at, first=not good_at, last_good_at=good_at
                )
            findings.save()
            rows.delete()


def end_trials(scope: Scope, keep_alive: Callable[[], None]) -> list[str]:
    """Of the pages that have been crawled. Returns the addresses that those which are left out lead to."""
    crawled = Page.objects.current().filter(on_trial=True, held_problems__product=scope.product, queued=None)
    further: list[str] = []
    for ids in batched(list(crawled.order_by("pk").values_list("pk", flat=True)), _AT_ONCE):
        keep_alive()
        further += _Trials(scope, crawled.filter(pk__in=ids)).end()
    return further


class _Trials:
    def __init__(self, scope: Scope, pages: QuerySet[Page]) -> None:
        self._scope, self._product, self._rows = scope, scope.product, pages
        self._pages = list(pages.select_related("facts", "text").order_by("pk"))
        ids = [page.pk for page in self._pages]
        self._results = {result.page_id: result for result in Result.objects.filter(page__in=ids).order_by("pk")}
        self._stored = stored_links(ids)
        links = zip(self._stored, read_links(self._product.pk, list(self._stored.values())), strict=True)
        self._links = {pk: [link for link in of_page if link.kind == LINK] for pk, of_page in links}
        versions = TextVersion.objects.filter(page__in=ids).order_by("seen_at")
        self._texts = {version.page_id: version.text for version in versions}

    def end(self) -> list[str]:
        left_out = {}
        for page in self._pages:
            if verdict := self._why_not(page):
                left_out[page.pk] = self._row(page, *verdict)
            elif page.discovered:
                own = [Link(LINK, url, link.text) for url, link in self._own_links(page)]
                page.likeness = likeness(page.url, f"{page.title}\n{self._texts.get(page.pk, '')}", own)
            page.on_trial = False
        with exclusive():
            # A source may have listed one of them meanwhile.
            ids = set(self._rows.values_list("pk", flat=True))
            kept = [page for page in self._pages if page.pk in ids and page.pk not in left_out]
            rows = [row for pk, row in left_out.items() if pk in ids]
            update_rows(kept, ["on_trial", "likeness"])
            open_held(HeldProblems.objects.filter(page__in=kept))
            self._product.left_out.filter(url__in=[page.url for page in self._pages]).delete()
            LeftOut.objects.bulk_create(rows)
            _take_out(ids.intersection(left_out))
            again = self._without_their_canonical({row.url for row in rows})
        return [*again, *(url for row in rows for url in row.links)]

    def _why_not(self, page: Page) -> tuple[str, str] | None:
        """The reason to leave it out, and the address that stands for it, if one does."""
        scope, facts, result = self._scope, page.facts.data if page.facts else {}, self._results.get(page.pk)
        if page.outcome == Outcome.ROBOTS_BLOCKED or (page.verdict == "blocked" and not self._product.ignore_robots):
            return Reason.ROBOTS, ""
        if result and result.redirects and (target := scope.own_spelling(result.final_url)) != page.url:
            return Reason.REDIRECT, target
        if not facts or page.verdict in ("http_error", "unreachable", "wrong_page", "unknown"):
            return Reason.FAILED, ""
        if not facts["html"]:
            return Reason.NOT_HTML, ""
        if facts["refresh"]:
            return Reason.REDIRECT, scope.own_spelling(facts["refresh"])
        if (facts["noindex"] or page.verdict == "noindex") and not self._is_closed_to_search:
            return Reason.NOINDEX, ""
        if self._stands_for(canonical := scope.own_spelling(facts["canonical"]), page):
            return Reason.CANONICAL, canonical
        if not scope.patterns.allows(page.url):
            return Reason.PATTERNS, ""
        return (Reason.COPY, original) if (original := self._original_of(page)) else None

    def _stands_for(self, canonical: str, page: Page) -> bool:
        """A page is watched itself when its canonical cannot be, or when it names the front page by mistake."""
        if canonical in ("", page.url) or not self._scope.patterns.allows(canonical):
            return False
        if is_front_page(canonical, self._product.address) and "?" not in page.url and not is_numbered_page(page.url):
            return self._product.pages.filter(url=canonical, title=page.title).exists()
        return not self._product.left_out.filter(url=canonical).exists()

    def _without_their_canonical(self, urls: Collection[str]) -> list[str]:
        """Pages that gave way to one of these addresses, which has now been left out too, get another trial."""
        rows = self._product.left_out.filter(reason=Reason.CANONICAL).values_list("url", "links") if urls else []
        again = [url for url, links in rows if links[0] in urls]
        for some in batched(again):
            self._product.left_out.filter(url__in=some).update(until=timezone.now())
        return again

    @cached_property
    def _is_closed_to_search(self) -> bool:
        """Whether the front page has always been noindex, as on a site that is not launched yet."""
        urls = [self._scope.state.start, *self._scope.roots.values()]
        fronts = self._product.pages.filter(url__in=urls, verdict="noindex").values_list("memory", flat=True)
        return any(not Memory.load(memory).indexable for memory in fronts)

    def _original_of(self, page: Page) -> str:
        """An earlier address with the same title, text and links. A mere query may be passed on in the links."""
        if not (hasattr(page, "text") and page.pk in self._stored):
            return ""
        is_variant = "?" in page.url and not is_numbered_page(page.url)
        for url, targets in self._alike.get((page.title, bytes(page.text.pieces)), ()):
            if url == page.url:
                break
            is_its_base = is_variant and url == page.url.partition("?")[0]
            if is_its_base or (page.text.prose >= LEAST_TEXT and targets == bytes(self._stored[page.pk].targets)):
                return url
        return ""

    @cached_property
    def _alike(self) -> dict[tuple[str, bytes], list[tuple[str, bytes]]]:
        """By title and text, each address with its links, the watched first. Next to no text proves nothing."""
        texts = [page.text.fingerprint for page in self._pages if hasattr(page, "text")]
        pages = self._product.pages.current().titled(*{page.title for page in self._pages})
        telling = Q(text__prose__gte=LEAST_TEXT) | Q(url__in={page.url.partition("?")[0] for page in self._pages})
        pages = pages.filter(telling, text__fingerprint__in=texts, verdict="indexable").order_by("on_trial", "pk")
        alike = defaultdict(list)
        for title, pieces, url, targets in pages.values_list("title", "text__pieces", "url", "links__targets"):
            alike[title, bytes(pieces)].append((url, bytes(targets or b"")))
        return alike

    def _own_links(self, page: Page) -> list[tuple[str, Link]]:
        followed = (link for link in self._links.get(page.pk, ()) if not link.nofollow)
        return [(url, link) for link in followed if (url := self._scope.own(link.url))]

    def _row(self, page: Page, reason: str, target: str) -> LeftOut:
        is_passed_through = self._is_passed_through(page, reason)
        own = [url for url, _ in self._own_links(page)] if is_passed_through else []
        links = list(dict.fromkeys(url for url in (target, *own) if url and url != page.url))
        earlier = self._product.left_out.filter(url=page.url, led_on=True)
        new = set(links).difference(page_ids(self._product.pk, links))
        led_on = bool(new) or same_page(page.url, target) or earlier.exists()
        is_missing = reason == Reason.FAILED and 400 <= (page.status or 0) < 429
        if (reason == Reason.FAILED and not is_missing) or (is_passed_through and led_on and self._scope.state.start):
            span = timedelta(hours=thresholds.LEFT_OUT_HOURS)
        else:
            is_brief = is_missing or reason == Reason.NOINDEX
            span = timedelta(days=thresholds.LEFT_OUT_BRIEFLY_DAYS if is_brief else thresholds.LEFT_OUT_DAYS)
        now = timezone.now()
        return LeftOut(
            product=self._product,
            url=page.url,
            reason=reason,
            links=links,
            led_on=led_on,
            read_at=now,
            until=now + span,
        )

    def _is_passed_through(self, page: Page, reason: str) -> bool:
        """Whether its links are followed all the same, since they may be the only way to some pages."""
        if reason == Reason.PATTERNS:
            return True
        if (
            reason not in (Reason.NOINDEX, Reason.CANONICAL)
            or not page.facts
            or "nofollow" in page.facts.data["robots"]
        ):
            return False
        return is_numbered_page(page.url) or (reason == Reason.NOINDEX and bool(self._scope.state.start))


def _take_out(ids: set[int]) -> None:
    """A page that was back from retirement has a history to keep, and is retired again."""
    earlier = Result.objects.filter(page__in=ids, checked_at__lt=F("page__held_problems__seen_at"))
    returned = set(earlier.values_list("page", flat=True))
    HeldProblems.objects.filter(page__in=returned).delete()
    Page.objects.filter(pk__in=returned).update(on_trial=False)
    retire(returned)
    _delete(ids - returned)


def _delete(ids: Collection[int]) -> None:
    """With their results, so that they do not count among a run's failed pages either."""
    results = Result.objects.filter(page__in=ids)
    facts = list(results.values_list("facts", flat=True))
    for run, count in Counter(results.exclude(GOOD_ANSWER).values_list("run", flat=True)).items():
        Run.objects.filter(pk=run).update(broken=F("broken") - count)
    note_list_changes(pages := Page.objects.filter(pk__in=ids))
    pages.delete()
    Facts.forget(facts)
