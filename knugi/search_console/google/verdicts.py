"""What follows from Google's answers about pages and sitemaps."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from knugi.audit.codes import About, codes_about
from knugi.audit.records import MAX_KEY, Problem
from knugi.audit.spelling import same_url
from knugi.extract.text import tidy
from knugi.findings.spread import Group, answering, raise_to_errors, widespread_groups
from knugi.findings.store import FindingBatch, Subject, close, reconcile_product
from knugi.messages import Message
from knugi.models import Finding, Page, Product
from knugi.models.google import Inspection
from knugi.net.urls import origin_of, readable
from knugi.search_console.google import thresholds
from knugi.search_console.google.client import Sitemap

REFUSED, FAILED, DROPPED = BREAKS = ("google_refused", "google_failed", "google_dropped")
OVERRULED = "google_canonical"
PAGE_CODES = (*BREAKS, OVERRULED)
# Knugi's verdicts on a page in which it sees no fault, or which it has not been able to see.
FAULTLESS = ("indexable", "unknown", "")

_BY_ROBOTS_TXT = Message("blocked by robots.txt")
# What went wrong for each `pageFetchState`. INTERNAL_CRAWL_ERROR is Google's own fault, and says nothing of the page.
_FETCH_FAULTS = {
    "BLOCKED_ROBOTS_TXT": (REFUSED, _BY_ROBOTS_TXT),
    "ACCESS_DENIED": (REFUSED, Message("asked for a password (401)")),
    "ACCESS_FORBIDDEN": (REFUSED, Message("access forbidden (403)")),
    "BLOCKED_4XX": (REFUSED, Message("refused with a 4xx status")),
    "NOT_FOUND": (FAILED, Message("not found (404)")),
    "SOFT_404": (FAILED, Message("taken for a “not found” page (soft 404)")),
    "SERVER_ERROR": (FAILED, Message("server error (5xx)")),
    "REDIRECT_ERROR": (FAILED, Message("invalid redirect")),
    "INVALID_URL": (FAILED, Message("invalid address")),
}
_OWN_FAULTS = codes_about(About.FAILURE, About.WRONG_PAGE, About.INDEXING, About.ROBOTS_TXT, About.REDIRECT)
_OUTAGES = codes_about(About.OUTAGE) | {"short_outage"}
# What Knugi sees of the whole site when it asks as Googlebot, and of a whole group when it opens a page in a browser.
_AS_GOOGLEBOT = ("googlebot_refused", "googlebot_redirected", "googlebot_noindex")
_IN_BROWSER = ("browser_blank", "browser_text_lost", "script_sends_away", "script_moves_on")
# A fault may have begun this long before Knugi saw it, where no earlier sight of the page says more.
_UNSEEN_START = timedelta(hours=1)


def fault_of(said: Inspection, url: str) -> tuple[str, Message] | None:
    """The code of what Google's answer shows, and the reason in a few words."""
    if said.robots_state == "DISALLOWED":
        return REFUSED, _BY_ROBOTS_TXT
    if said.fetch_state in _FETCH_FAULTS:
        return _FETCH_FAULTS[said.fetch_state]
    if said.indexing_state.startswith("BLOCKED_"):
        return DROPPED, Message("excluded by noindex")
    if said.chosen_canonical and not same_url(said.chosen_canonical, said.declared_canonical or url):
        return OVERRULED, Message("another canonical was chosen")
    if said.verdict in ("NEUTRAL", "FAIL") and said.fetch_state != "INTERNAL_CRAWL_ERROR":
        return DROPPED, Message("%(key)s", key=said.coverage) if said.coverage else Message("not indexed")
    return None


def is_sound(said: Inspection, url: str) -> bool:
    fault = fault_of(said, url)
    return said.verdict == "PASS" and not (fault and fault[0] in BREAKS)


def google_findings(product: Product) -> QuerySet[Finding]:
    """Those about pages that last."""
    return product.findings.lasting().filter(code__in=PAGE_CODES)


def sample_start() -> datetime:
    """A finding that was opened before this is no part of what befalls a sample now."""
    return timezone.now() - timedelta(days=thresholds.SAMPLE_DAYS)


def newly_faulted(product: Product, answers: dict[int, Inspection]) -> list[int]:
    """The ids of the pages for which these answers may open a finding of a break."""
    pages = product.pages.filter(pk__in=answers, verdict__in=FAULTLESS)
    pages = pages.exclude(pk__in=google_findings(product).filter(code__in=BREAKS).values("page"))
    rows = pages.values_list("pk", "url", "inspection__sound_at")
    return [pk for pk, url, sound_at in rows if _is_break(answers[pk], url, sound_at)]


def _is_break(said: Inspection, url: str, sound_at: datetime | None) -> bool:
    """Only a crawl since the last sound one counts. Google leaves many pages out, so one that it never had is none."""
    fault = fault_of(said, url)
    if not (fault and fault[0] in BREAKS and said.crawled_at):
        return False
    return said.crawled_at > sound_at if sound_at else fault[0] != DROPPED


def record_answers(product: Product, answers: dict[int, Inspection]) -> None:
    """Store Google's answers, by the id of their page, and judge them. Call this inside `exclusive()`."""
    now, findings = timezone.now(), FindingBatch(google_findings(product))
    earlier = Inspection.objects.in_bulk(answers)
    for page in product.pages.current().filter(pk__in=answers).only("product", "url", "verdict", "group"):
        said, last = answers[page.pk], earlier.get(page.pk)
        if last and last.crawled_at and said.crawled_at and said.crawled_at < last.crawled_at:
            said, last.inspected_at = last, said.inspected_at  # an answer from before the last one is no news
        said.page, said.sound_at = page, last.sound_at if last else None
        if is_sound(said, page.url):
            said.sound_at = said.crawled_at or said.sound_at or said.inspected_at
        said.save()
        _judge(product, said, findings, now)
    findings.save()
    _raise_most_of_a_sample(product)


def _judge(product: Product, said: Inspection, findings: FindingBatch, now: datetime) -> None:
    page, subject = said.page, Subject.page(said.page)
    code, reason = fault_of(said, page.url) or ("", None)
    judged = PAGE_CODES if is_sound(said, page.url) else ()
    if page.verdict not in FAULTLESS and (page.verdict, code) != ("canonical_elsewhere", OVERRULED):
        findings.reconcile(subject, [], judged, now, superseded=() if judged else PAGE_CODES)
        return
    is_regression = bool(said.sound_at and said.crawled_at and said.crawled_at > said.sound_at)
    is_break = _is_break(said, page.url, said.sound_at)
    problems = []
    if code == OVERRULED:
        declared = said.declared_canonical or page.url
        problems = [Problem(code, "", {"chosen": readable(said.chosen_canonical), "declared": readable(declared)})]
    elif reason and said.crawled_at and is_break and not _has_seen_fault(product, page, code, said.crawled_at):
        problems = [Problem(code, "", {"day": str(product.schedule.today(said.crawled_at)), "reason": reason.dump()})]
    superseded = PAGE_CODES if problems and not judged else ()
    findings.reconcile(
        subject, problems, judged, now, superseded=superseded, first=not is_regression, last_good_at=said.sound_at
    )


def _has_seen_fault(product: Product, page: Page, code: str, moment: datetime) -> bool:
    """Whether Knugi has told a fault of its own that explains what Google met at that moment."""
    began = Q(last_good_at__lte=moment) | Q(last_good_at=None, opened_at__lte=moment + _UNSEEN_START)
    spanning = began & Q(resolved_at__gte=moment)
    if page.findings.filter(spanning, code__in=_OWN_FAULTS).exists():
        return True
    wider = Q(code__in=_AS_GOOGLEBOT)
    if code != REFUSED:
        wider |= Q(Q(page__group=page.group_id) if page.group_id else Q(page=page), code__in=_IN_BROWSER)
    if product.findings.filter(wider, spanning | Q(state=Finding.State.OPEN), accepted_at=None).exists():
        return True
    outages = product.findings.filter(page=None, subject=f"{origin_of(page.url)}/", code__in=_OUTAGES)
    return outages.filter(spanning | Q(resolved_at=None, code__in=codes_about(About.OUTAGE))).exists()


def _raise_most_of_a_sample(product: Product) -> None:
    """Among the pages that Google had indexed. Those that it lost one by one, long ago, count on neither side."""
    breaks = google_findings(product).filter(code__in=BREAKS, state=Finding.State.OPEN, last_good_at__isnull=False)
    hits = list(breaks.filter(opened_at__gte=sample_start()).values_list("pk", "page__group"))
    if not hits:
        return
    sample = product.pages.current().filter(
        verdict__in=FAULTLESS, inspection__sound_at__isnull=False, inspection__inspected_at__gte=sample_start()
    )
    sample = sample.exclude(pk__in=breaks.filter(opened_at__lt=sample_start()).values("page"))
    seen: Counter[Group] = Counter(sample.values_list("group", flat=True))
    hit: Counter[Group] = Counter(group for _, group in hits)
    groups = widespread_groups(hit, seen, site=answering(product).count())
    raise_to_errors(product, (pk for pk, group in hits if group in groups))


def judge_sitemaps(product: Product, sitemaps: Sequence[Sitemap], *, first: bool) -> None:
    """Call this inside `exclusive()`."""
    now = timezone.now()
    overdue = now - timedelta(days=thresholds.SITEMAP_PATIENCE_DAYS)
    listed = {tidy(readable(each.url), MAX_KEY): each for each in sitemaps}
    problems = [
        Problem("google_sitemap", key, {})
        for key, each in listed.items()
        if each.errors or (not each.downloaded_at and (each.submitted_at or now) < overdue)
    ]
    known = product.findings.filter(page=None, code="google_sitemap")
    close(known.exclude(key__in=listed))
    reconcile_product(product.pk, known, problems, ["google_sitemap"], now, first=first)
