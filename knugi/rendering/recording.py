"""Storing what rendering showed, and keeping a page that a failing file has emptied from being a second cause."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Exists, F, OuterRef, Q

from knugi.audit import Observation, Problem, Review
from knugi.audit.codes import About, codes_about
from knugi.audit.records import Rendering
from knugi.findings.store import reconcile_product
from knugi.links.checking import save_rendered_assets
from knugi.models import Finding, Page, PageRendering, Screenshot, Task, TaskLine
from knugi.rendering.page_code import record_fingerprints

_LATEST = ["rendered_at", "differences", "sides", "errors", "failed_requests", "failure"]


def leave_to_failing_file(page: Page, seen: Observation, review: Review) -> None:
    """Take a new wrong page out of the review if it lacked a file whose error is open already.

    A file explains nothing once the page, or another of its group, has been rendered sound without it. Where the pages
    break first, it is the file that gets no finding: see `links/target_findings.py`.
    """
    wrong = next((each for each in review.problems if "diagnosis" in each.values), None)
    if not (wrong and seen.rendering and wrong[:2] in review.regressions):
        return
    errors = Finding.objects.open_errors().filter(product=page.product_id, from_first_crawl=False)
    lacked = [url for url, _ in seen.rendering.failed_requests]
    files = errors.filter(page=None, code__in=codes_about(About.ASSET), subject__in=lacked)
    sound = PageRendering.objects.filter(_of_group(page), page__good_at__gte=F("rendered_at"))
    is_explained = any(not sound.filter(failed_requests__icontains=f'"{file.subject}"').exists() for file in files)
    if is_explained and not errors.filter(code=wrong.code).exists():
        review.problems.remove(wrong)
        review.regressions -= {wrong[:2]}


def _of_group(page: Page) -> Q:
    return Q(page__group=page.group_id) if page.group_id else Q(page=page)


def record_renderings(visits: Sequence[tuple[int, Page, Observation]]) -> None:
    """Each visit comes with the id of its run. Call this in the transaction of their results, after the findings."""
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
    of_group = Screenshot.objects.filter(_of_group(page))
    shown = regressions.filter(page=OuterRef("page"), opened_at__lte=OuterRef("taken_at"))
    broken = of_group.filter(is_sound=False)
    broken.exclude(Exists(shown)).delete()
    causes = set(regressions.filter(page=page).values_list("code", "key"))
    if causes:
        is_wanted = not all(broken.filter(Exists(shown.filter(code=code, key=key))).exists() for code, key in causes)
    elif page.verdict == "wrong_page" and page.good_at:  # it was left to a failing file
        is_wanted = False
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
