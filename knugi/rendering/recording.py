"""Storing what rendering showed. Call this in the transaction that stores the pages' results, after their findings."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Exists, OuterRef

from knugi.audit import Observation, Problem
from knugi.audit.records import Rendering
from knugi.findings.store import reconcile_product
from knugi.links.checking import save_rendered_assets
from knugi.models import Finding, Page, PageRendering, Screenshot, Task, TaskLine
from knugi.rendering.page_code import record_fingerprints

_LATEST = ["rendered_at", "differences", "sides", "errors", "failed_requests", "failure"]


def record_renderings(visits: Sequence[tuple[int, Page, Observation]]) -> None:
    """Each visit comes with the id of its run."""
    record_fingerprints([(page, seen) for _, page, seen in visits])
    rows = []
    for _, page, seen in visits:
        if rendering := seen.rendering:
            values = {name: getattr(rendering, name) for name in _LATEST[1:]}
            rows.append(PageRendering(page=page, rendered_at=seen.checked_at, differed_at=None, **values))
            if rendering.differences:
                rows[-1].differed_at = seen.checked_at
            save_rendered_assets(page, rendering.assets, seen.checked_at)
            if rendering.screenshot:
                _keep_screenshot(page, seen.checked_at, rendering)
    for differs, fields in ((True, [*_LATEST, "differed_at"]), (False, _LATEST)):
        some = [row for row in rows if bool(row.differed_at) == differs]
        PageRendering.objects.bulk_create(some, update_conflicts=True, unique_fields=["page"], update_fields=fields)
    for run, page, seen in {each[0]: each for each in visits if each[2].rendering or each[2].what_to_install}.values():
        _report_installation(run, page, seen)


def _keep_screenshot(page: Page, at: datetime, rendering: Rendering) -> None:
    """A group keeps a screenshot of each open regression, and its last one of a sound page from before those."""
    regressions = Finding.objects.filter(state=Finding.State.OPEN, last_good_at__isnull=False)
    of_group = Screenshot.objects.filter(**({"page__group": page.group_id} if page.group_id else {"page": page}))
    shown = regressions.filter(page=OuterRef("page"), opened_at__lte=OuterRef("taken_at"))
    broken = of_group.filter(is_sound=False)
    broken.exclude(Exists(shown)).delete()
    causes = set(regressions.filter(page=page).values_list("code", "key"))
    if causes:
        is_wanted = not all(broken.filter(Exists(shown.filter(code=code, key=key))).exists() for code, key in causes)
    else:
        earlier = of_group.filter(is_sound=True, with_images=rendering.with_images)
        if is_wanted := not (broken.exists() and earlier.exists()):
            earlier.delete()
    if is_wanted:
        Screenshot.objects.create(
            page=page, taken_at=at, is_sound=not causes, image=rendering.screenshot, with_images=rendering.with_images
        )


def _report_installation(run_id: int, page: Page, seen: Observation) -> None:
    problems = []
    if advice := seen.what_to_install:
        problems.append(Problem("render_unavailable", "", {"advice": advice.dump()}))
        if not any(
            line == advice.dump() for line in TaskLine.objects.filter(task=run_id).values_list("message", flat=True)
        ):
            Task(pk=run_id).log(advice)
    known = Finding.objects.filter(product=page.product_id, page=None, code="render_unavailable")
    reconcile_product(page.product_id, known, problems, ["render_unavailable"], seen.checked_at, first=True)
