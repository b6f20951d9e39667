"""Storing what a browser check saw. Call this inside a transaction of its task."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Min

from knugi.audit import Problem
from knugi.browser_checks.planning import FRONT, VISIT_CODES, Template
from knugi.findings.store import FindingBatch, Subject, close
from knugi.models import Change, Finding, Page, Product, SpotState
from knugi.models.browser_checks import BrowserCheck, PageFingerprint
from knugi.rendering.visit import Visit

_MOST_CHANGES = 50
_MOST_ERRORS = 150
_MOST_NEW_ERRORS = 3
# Words with a digit, such as line numbers and the addresses of builds.
_VARYING = re.compile(r"\S*\d\S*")


class Look(NamedTuple):
    """`problems` is None when the visit tells nothing. Those that are `further` came after the template first broke."""

    template: Template
    page: Page
    visit: Visit
    at: datetime
    problems: list[Problem] | None
    further: Sequence[Problem] = ()
    # It tells nothing because a file fails or pages render empty, which has a finding of its own.
    has_other_cause: bool = False
    stands_for_group: bool = True
    fingerprint: int | None = None
    # A page that a script has come to lead on from, unlike the rest of its group, and where to.
    moved: tuple[Page, str] | None = None


def record(product: Product, templates: list[Template], looks: list[Look]) -> None:
    checks = product.browser_checks
    checks.exclude(pk__in=[each.check.pk for each in templates if each.check.pk]).delete()
    watched = set(Page.objects.current().filter(pk__in=[each.page.pk for each in looks]).values_list("pk", flat=True))
    for look in looks:
        check = look.template.check
        # A user may have deleted either page meanwhile.
        if look.page.pk in watched and (not check.pk or checks.filter(pk=check.pk).exists()):
            _note_changes_seen(look.template)
            if look.moved:
                _record_change(look.moved[0], "refresh", look.moved[1], look.at)
            if look.stands_for_group:
                _record(look)
            check.save()
    findings = product.findings.filter(code__in=VISIT_CODES)
    close(findings.filter(page__isnull=False, page__browser_check=None))
    # The spot check that came before could not know of these.
    if last_good_at := findings.open_errors().aggregate(at=Min("last_good_at"))["at"]:
        SpotState.objects.filter(product=product, seen_well_at__gt=last_good_at).update(seen_well_at=last_good_at)


def _note_changes_seen(template: Template) -> None:
    """A change that is undone may come again."""
    check = template.check
    kept = [change for change in check.changes if -change not in template.changes]
    check.changes = [*template.changes, *kept][:_MOST_CHANGES]
    pages = {"page": check.page} if template.key == FRONT else {"page__group": template.key}
    PageFingerprint.objects.filter(product=check.product, change__isnull=False, **pages).update(change=None)


def _record(look: Look) -> None:
    check, visit = look.template.check, look.visit
    is_same_page = check.page == look.page
    check.page, check.visited_at, check.fingerprint = look.page, look.at, look.fingerprint
    if look.problems is None:
        return
    _record_findings(look)
    if visit.failure:
        return
    check.files = _files(check, visit, look.template.changed_files)
    if not look.problems:
        _record_errors(check, look, is_news=is_same_page and bool(check.sound))
        check.sound, check.sound_at, check.sound_screenshot = visit.stored(), look.at, visit.screenshot
        check.broken, check.broken_at, check.broken_screenshot = None, None, b""
    elif not check.broken or _outgrown(look):
        check.broken, check.broken_at, check.broken_screenshot = visit.stored(), look.at, visit.screenshot


def _outgrown(look: Look) -> set[str]:
    """The accepted codes of which there is more than was accepted."""
    accepted = {each.code for each in look.template.findings if each.state == Finding.State.ACCEPTED}
    return accepted & {each.code for each in look.further}


def _record_findings(look: Look) -> None:
    """A page that fails to open shows no fix, and one with another break shows none for certain."""
    problems = look.problems or []
    seen = {"browser_failed"} if look.visit.failure else VISIT_CODES
    hidden = seen - {"browser_failed"} if problems else ()
    if look.page.findings.lasting().filter(code="meta_refresh").exists():  # rendering has told of it
        problems = [each for each in problems if each.code != "script_moves_on"]
    findings = FindingBatch(look.page.findings.filter(code__in=VISIT_CODES))
    findings.reconcile(
        Subject.page(look.page),
        problems,
        seen,
        look.at,
        superseded=hidden,
        outgrown=_outgrown(look),
        last_good_at=look.template.check.sound_at,
    )
    findings.save()


def _files(check: BrowserCheck, visit: Visit, changed: dict[str, int]) -> dict[str, list[int]]:
    """A file that has changed again between its check and the visit differs at each request."""
    files = defaultdict(list)
    for url, digest in visit.digests.items():
        files[url.partition("?")[0]].append(digest)
    volatile = {path for url, digest in changed.items() if digest not in files.get(path := url.partition("?")[0], ())}
    return {path: [] if path in volatile or check.files.get(path) == [] else digests for path, digests in files.items()}


def _record_errors(check: BrowserCheck, look: Look, *, is_news: bool) -> None:
    """A new one that has harmed nothing is a change."""
    visit = look.visit
    errors = {_VARYING.sub("*", each): each for each in (*visit.errors, *(message for *_, message in visit.refused))}
    new = [error for kind, error in errors.items() if is_news and kind not in check.errors]
    check.errors = list(dict.fromkeys([*errors, *check.errors]))[:_MOST_ERRORS]
    for error in new[:_MOST_NEW_ERRORS]:
        _record_change(look.page, "script_error", error, look.at)


def _record_change(page: Page, field: str, after: str, at: datetime) -> None:
    """A change belongs to a result, so it goes with the page's last."""
    if result := page.results.order_by("pk").last():
        Change.objects.create(
            product_id=page.product_id, page=page, result=result, seen_at=at, field=field, after=after
        )
