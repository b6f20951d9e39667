"""From the fetch of a target to what is stored and reported of it."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from knugi.audit import Problem
from knugi.audit.targets import TargetAnswer, judge_target
from knugi.extract import read_page
from knugi.extract.link_list import ASSETS, CANONICAL, HREFLANG
from knugi.models import Product
from knugi.models.links import LinkTarget
from knugi.net.fetch import Fetch
from knugi.net.robots import GOOGLEBOT, Robots
from knugi.net.urls import readable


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


def target_problem(code: str, key: str, answer: TargetAnswer | None, pages: int, example: str) -> Problem:
    """So many `pages` suffer from it, and `example` is the address of one."""
    values = {"count": pages, "page": readable(example)}
    if key:
        values |= {"cause": "" if key[0].isdigit() else key, "status": answer and answer.status}
    return Problem(code, key, values)


def has_pages_on(product: Product, host: str) -> bool:
    return product.pages.current().filter(host__name=host).exists()


def save_answer(targets: QuerySet[LinkTarget], answer: TargetAnswer | None, run_start: datetime) -> None:
    """Call this inside `exclusive()`. An answer that tells nothing leaves what was known."""
    now = timezone.now()
    values: dict[str, Any] = {"checked_at": now}
    if answer:
        since = Coalesce("failing_since", Value(run_start)) if answer.fault or answer.barred else None
        values |= {"answer": list(answer), "failing_since": since}
        if answer.status and not answer.fault:
            values["good_at"] = now
        if not answer.barred:
            values["allowed_at"] = now
    targets.update(**values)
