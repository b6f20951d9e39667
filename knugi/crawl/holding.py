"""Holding back the findings of pages that links led to, until `discovery/` has seen that the pages are to be watched.

A page on trial may be no page at all. A discovered one that breaks may be a tag or a last page that is simply gone.
"""

from collections.abc import Collection, Sequence

from knugi.audit import Problem
from knugi.audit.codes import CODES
from knugi.audit.codes.code import ERROR, About
from knugi.crawl.page_state import Judgement
from knugi.db.bulk import insert_without_ids
from knugi.models.discovery import HeldProblems


def hold_back(judgements: Sequence[Judgement]) -> dict[int, Collection[tuple[str, str]]]:
    """By page, the code and key of each problem that it has stored. Call this inside `exclusive()`."""
    if not (found := {each.page.pk: each for each in judgements if each.page.on_trial or each.page.discovered}):
        return {}
    earlier, rows = HeldProblems.objects.in_bulk(found), []
    for pk, each in found.items():
        row = earlier.get(pk) or HeldProblems(
            page_id=pk,
            product_id=each.page.product_id,
            problems=[],
            seen_at=each.seen.checked_at,
            last_good_at=each.last_good_at,
        )
        causes = each.review.regressions | {(code, key) for code, key, _ in row.problems}
        row.problems = [problem for problem in each.review.problems if problem[:2] in causes]
        if each.page.on_trial or (each.page.may_leave and any(map(_may_be_alerted, row.problems))):
            rows.append(row)
    if earlier:
        HeldProblems.objects.filter(pk__in=earlier).delete()
    insert_without_ids(rows)
    return {row.pk: {problem[:2] for problem in row.problems} for row in rows}


def _may_be_alerted(problem: Problem) -> bool:
    code = CODES[problem.code]
    return code.severity == ERROR or code.spreads or code.about == About.REDIRECT
