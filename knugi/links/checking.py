"""From the fetch of a target to what is stored and reported of it."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from django.db.models import QuerySet, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from knugi.audit import Problem
from knugi.audit.targets import TargetAnswer, judge_target, target_causes
from knugi.db.bulk import batched
from knugi.extract import read_page
from knugi.extract.link_list import ASSETS, CANONICAL, HREFLANG, SCRIPT, Link, pack
from knugi.hosts.polite import PoliteFetcher
from knugi.links.lookup import read_links
from knugi.links.storing import new_links, save_links, stored_links
from knugi.models import Page, Product
from knugi.models.links import LinkTarget
from knugi.net.fetch import Fetch
from knugi.net.robots import GOOGLEBOT, Robots
from knugi.net.url_variants import path_hash
from knugi.net.urls import host_of, readable


def answer_of(kind: str, fetch: Fetch, robots: Robots | None, *, own: bool) -> TargetAnswer | None:
    """`robots` are the rules of the target's origin."""
    answer = judge_target(kind, fetch, own=own)
    if kind in ASSETS and robots and not robots.allows(fetch.url, GOOGLEBOT):
        return (answer or TargetAnswer())._replace(barred=True)
    if kind in ASSETS and fetch.outcome == "robots_blocked":  # only Knugi is barred
        return answer or TargetAnswer()
    if answer and answer.html and kind in (CANONICAL, HREFLANG):
        return answer._replace(noindex=read_page(fetch.final_url, fetch.headers, fetch.body).facts["noindex"])
    return answer


def ask_for(kind: str, url: str, product: Product, fetcher: PoliteFetcher) -> TargetAnswer | None:
    """Outside the queue. Refuses when its host is down."""
    robots = fetcher.robots_of(url)
    return answer_of(kind, fetcher.get_target(url), robots, own=has_pages_on(product, host_of(url)))


def problems_of(kind: str, answer: TargetAnswer | None) -> list[Problem]:
    """Those that the answer would bring on the product's own site, without their values."""
    return [Problem(code, key, {}) for code, key in target_causes(kind, answer, outside=False)] if answer else []


def target_problem(code: str, key: str, answer: TargetAnswer | None, pages: int, example: str) -> Problem:
    """So many `pages` suffer from it, and `example` is the address of one."""
    values = {"count": pages, "page": readable(example)}
    if key:
        values |= {"cause": "" if key[0].isdigit() else key, "status": answer and answer.status}
    return Problem(code, key, values)


def has_pages_on(product: Product, host: str) -> bool:
    return product.pages.current().filter(host__name=host).exists()


def target_ids(product_id: int, urls: Iterable[str]) -> dict[str, int]:
    """New addresses get a row. Call this inside `exclusive()`."""
    ids: dict[str, int] = {}
    for batch in batched(urls):
        rows = [LinkTarget(product_id=product_id, url=url) for url in batch]
        LinkTarget.objects.bulk_create(rows, ignore_conflicts=True)
        ids |= LinkTarget.objects.filter(product=product_id, url__in=batch).values_list("url", "pk")
    return ids


def save_answer(targets: QuerySet[LinkTarget], answer: TargetAnswer | None, run_start: datetime) -> None:
    """Call this inside `exclusive()`. An answer that tells nothing leaves what was known."""
    now = timezone.now()
    values: dict[str, Any] = {"checked_at": now}
    if answer:
        since = Coalesce("failing_since", Value(run_start)) if answer.fault or answer.barred else None
        destination = path_hash(answer.leads_to) if answer.leads_to else None
        values |= {"answer": list(answer), "failing_since": since, "destination": destination}
        if answer.status and not answer.fault:
            values["good_at"] = now
        if not answer.barred:
            values["allowed_at"] = now
    targets.update(**values)


def save_answer_of(product_id: int, url: str, answer: TargetAnswer | None, run_start: datetime) -> None:
    """Of an address that may have no row yet. Call this inside `exclusive()`."""
    save_answer(LinkTarget.objects.filter(pk__in=target_ids(product_id, [url]).values()), answer, run_start)


def save_rendered_assets(page: Page, answers: Mapping[str, TargetAnswer], at: datetime) -> None:
    """What a browser got for a page's stylesheets and scripts. Call this after the page's links are saved.

    Only a failure and the end of one are stored. A page that came out empty keeps its old links, so it is given the
    files that failed.
    """
    if not answers:
        return
    rows = LinkTarget.objects.filter(product=page.product_id)
    failing = set(rows.filter(url__in=answers).exclude(failing_since=None).values_list("url", flat=True))
    broken = [url for url, answer in answers.items() if answer.fault]
    target_ids(page.product_id, set(broken) - failing)
    for row in rows.filter(url__in=failing.union(broken)) if failing or broken else ():
        # A browser does not ask what robots.txt allows Googlebot.
        answer = answers[row.url]._replace(barred=bool(row.answer and TargetAnswer(*row.answer).barred))
        save_answer(rows.filter(pk=row.pk), answer._replace(still_used=bool(answer.fault)), at)
    if broken and (stored := stored_links([page.pk]).get(page.pk)):
        links = read_links(page.product_id, [stored])[0]
        if unknown := [Link(SCRIPT, url) for url in sorted(set(broken) - {link.url for link in links})]:
            save_links([*filter(None, [new_links(page, pack(links + unknown), stored, at, comparable=True)])])
