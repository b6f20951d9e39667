"""The browser check of a comparison: one page of each group, opened on production and on staging."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress

from knugi.audit import Problem
from knugi.browser_checks.judging import SiteContext, judge, moves_on
from knugi.browser_checks.thresholds import COMPARED_GROUPS
from knugi.comparisons.mirror import Mirror
from knugi.comparisons.sampling import SampledPage
from knugi.findings.confirm import SecondLook
from knugi.messages import Message, Refusal
from knugi.models import Product
from knugi.net.urls import is_front_page, origin_of
from knugi.rendering.visit import Visit
from knugi.rendering.visiting import Visitor
from knugi.tasks.work import Work

_UNSEEN = Message("The browser could not tell what a visitor would see on staging.")
_UNSEEN_ON_PRODUCTION = Message("The browser could not tell what a visitor would see on production.")


class BrowserComparison:
    def __init__(self, work: Work, mirror: Mirror, product: Product, on_staging: Product) -> None:
        self.advice: Message | None = None  # why there is no browser
        self.unread: dict[str, Message] = {}
        self.opened: Counter[int | None] = Counter()  # by group
        self._work, self._mirror, self._product, self._on_staging = work, mirror, product, on_staging
        self._second_look = SecondLook(product, retries=1)

    def breaks(self, pages: list[SampledPage], failing_files: Collection[str]) -> Iterator[tuple[SampledPage, Problem]]:
        """`pages` are the HTML pages that both sites show, and `failing_files` those that are a break already."""
        groups: dict[object, list[SampledPage]] = {}
        for page in pages:
            key = page.url if is_front_page(page.url, self._product.address) else page.group
            groups.setdefault(key, []).append(page)
        chosen = list(groups.values())[:COMPARED_GROUPS]
        with Visitor(self._work, self._product) as production, Visitor(self._work, self._on_staging) as self._staging:
            sound = {page: visit for page, *_ in chosen if (visit := self._on_production(production, page))}
            showing = Counter(piece for visit in sound.values() for piece in visit.pieces)
            site = SiteContext({piece for piece, count in showing.items() if count > 1}, failing_files)
            for page, *others in chosen:
                if page in sound:
                    self.opened[page.group] += 1
                    yield from ((page, problem) for problem in self._problems(page, others, sound[page], site))
            self.advice = production.advice

    def _on_production(self, production: Visitor, page: SampledPage) -> Visit | None:
        """A sound visit. A group that has always kept the browser out must not shut the gate for good."""
        visit = _open(production, page.url)
        seen_before = self._product.browser_checks.filter(page__group=page.group, sound__isnull=False)
        if not (visit or production.advice) or (visit and visit.was_kept_out and seen_before.exists()):
            self.unread[page.url] = _UNSEEN_ON_PRODUCTION
        return visit if visit and not visit.failure else None

    def _problems(self, page: SampledPage, others: list[SampledPage], sound: Visit, site: SiteContext) -> list[Problem]:
        def look(*, is_second: bool = False) -> tuple[Visit | None, list[Problem] | None]:
            if is_second:
                self._staging.forget_files()
            visit = self._as_if_live(page, with_posts=sound.with_posts or is_second)
            return visit, judge(sound, visit, site) if visit else None

        visit, problems = self._second_look.settle(
            look(), lambda: look(is_second=True), lambda each: each[1] or (), self._work.sleep
        )
        if problems is None and not (visit and any(url in site.failing_files for url, _ in visit.failed)):
            self.unread[page.url] = _UNSEEN
        if problems and problems[0].code == "script_moves_on":
            second = self._as_if_live(others[0]) if others else None
            return problems if second and moves_on(second) else []
        return problems or []

    def _as_if_live(self, page: SampledPage, *, with_posts: bool = False) -> Visit | None:
        """A file at production's address is refused only while the page is at another origin."""
        if not (visit := _open(self._staging, self._mirror.to_staging(page.url), with_posts=with_posts)):
            return None
        cross_origin = [
            each
            for each in visit.refused
            if each[1].startswith(f"{self._mirror.production}/") and origin_of(visit.url) != self._mirror.production
        ]
        visit.refused = [each for each in visit.refused if each not in cross_origin]
        visit.denied += [[url, "refused"] for _, url, _ in cross_origin]
        live = Visit(**json.loads(self._mirror.to_production(json.dumps(visit.stored()))), errors=visit.errors)
        # The messages name staging's addresses, at which the fault can be seen.
        live.refused = [[*each[:2], message] for each, (*_, message) in zip(live.refused, visit.refused, strict=True)]
        return live


def _open(visitor: Visitor, url: str, *, with_posts: bool = False) -> Visit | None:
    with suppress(Refusal):
        if not visitor.advice and (fetch := visitor.get_page(url)).ok:
            return visitor.attempt(fetch, with_posts=with_posts)
    return None
