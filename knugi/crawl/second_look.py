"""Fetching a page again before believing a new error, since an empty or slow answer may be a passing glitch."""

from knugi.audit import thresholds
from knugi.audit.codes import CODES
from knugi.crawl.page_state import Judgement
from knugi.models import Finding, Run

# Warnings that a busy moment can cause.
_TRANSIENT_WARNINGS = ("became_slow", "render_failed")


def needs_second_look(judgement: Judgement, run: Run) -> bool:
    """It counts as one of the page's retries. Once a run has confirmed a cause, further pages are believed at once."""
    seen, review = judgement.seen, judgement.review
    if judgement.queued.failures or not run.retries or seen.status is None or not judgement.last_good_at:
        return False
    codes = {code for code, _ in review.regressions if code in _TRANSIENT_WARNINGS or CODES[code].severity == "error"}
    codes.discard("became_blocked")  # that is robots.txt's word, not the page's
    confirmed = Finding.objects.filter(product=run.product_id, resolved_at=None, opened_at__gte=run.created_at)
    enough = thresholds.SECOND_LOOK_PAGES
    if seen.challenge:
        return not run.product.findings.lasting().filter(page=None, code="host_challenged").exists()
    return any(confirmed.filter(state__in=("open", "accepted"), code=code)[:enough].count() < enough for code in codes)
