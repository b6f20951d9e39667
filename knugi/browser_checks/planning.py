"""Which pages a browser check opens. No query reads all the pages of a product."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Count, Min, QuerySet

from knugi.audit.codes import About, codes_about
from knugi.audit.targets import TargetAnswer
from knugi.models import Finding, Page, Product, Run
from knugi.models.browser_checks import BrowserCheck, PageFingerprint
from knugi.spot_checks.sampling import front_pages, site_origin

# In the place of a group's id.
FRONT = -1
VISIT_CODES = codes_about(About.VISIT)
# The verdicts of a page that shows its own content, the best first.
_SHOWN = ("indexable", "noindex", "canonical_elsewhere")
_MOST_CHANGES = 500


@dataclass
class Template:
    """The front page, a group by its id, or the pages of no group, with the reasons to open one of its pages."""

    key: int | None
    check: BrowserCheck  # not yet saved before its first visit
    findings: list[Finding] = field(default_factory=list)  # the lasting ones of the browser check
    is_due: bool = False
    # The new digests of files that it loads, by address.
    changed_files: dict[str, int] = field(default_factory=dict)
    # Each change of fingerprints that has not been looked into, with the id of a page that shows it.
    changes: dict[int, int] = field(default_factory=dict)
    # Two pages share one of those, so it is not just that they differ at each request.
    has_shared_change: bool = False

    @property
    def open_codes(self) -> set[str]:
        return {each.code for each in self.findings if each.state == Finding.State.OPEN}

    @property
    def awaits_fix(self) -> bool:
        """The finding may have been made part of another cause. An accepted one waits for nothing."""
        return bool(self.open_codes or (self.check.broken and not self.findings))

    @property
    def has_changed(self) -> bool:
        return bool(self.changed_files or self.changes)

    def other_pages(self) -> QuerySet[Page]:
        pages = Page.objects.none() if self.key == FRONT else _shown_pages(self.check.product, self.key)
        return pages.exclude(pk=self.check.page_id).filter(browser_check=None)


def plan(run: Run, now: datetime, *, everything: bool) -> list[Template]:
    """All of the product's templates: the front page, and then the longest unvisited."""
    product = run.product
    origin = site_origin(product)
    fronts = front_pages(product, [origin] if origin else []).exclude(good_at=None).select_related("product")
    # Of `/` and `/index.html`, one often leads to the other.
    front = min(fronts, key=lambda page: (page.verdict != "indexable", page.pk), default=None)
    templates = _templates(product, front)
    today = product.schedule.start_of_today(now)
    by_page = {each.check.page_id: each for each in templates.values()}
    for finding in product.findings.lasting().filter(page__in=by_page, code__in=VISIT_CODES):
        by_page[finding.page_id or 0].findings.append(finding)
    for each in templates.values():
        each.is_due = everything or not each.check.visited_at or each.check.visited_at < today
    _add_changed_files(run, list(templates.values()))
    _add_changes(product, templates, front)
    return sorted(
        templates.values(),
        key=lambda each: (each.key != FRONT, each.check.visited_at or datetime.min.replace(tzinfo=now.tzinfo)),
    )


def _shown_pages(product: Product, group: int | None) -> QuerySet[Page]:
    """The pages that were seen last come first. A page without a title is seldom HTML."""
    pages = Page.objects.current().filter(product=product, group=group, verdict__in=_SHOWN).exclude(title="")
    return pages.order_by("-checked_at")


def _templates(product: Product, front: Page | None) -> dict[int | None, Template]:
    """A check goes with its page into another group. The broken ones are the first to keep their place."""
    templates: dict[int | None, Template] = {}
    checks = product.browser_checks.select_related("page").defer("sound_screenshot", "broken_screenshot")
    for check in sorted(checks, key=lambda check: (not check.broken, check.page.retired, check.pk)):
        key = FRONT if check.page == front else check.page.group_id
        templates.setdefault(key, Template(key, check))
    if front and FRONT not in templates:
        templates[FRONT] = Template(FRONT, BrowserCheck(product=product, page=front))
    for key in (*product.page_groups.values_list("pk", flat=True), None):
        if key not in templates:
            pages = _shown_pages(product, key).exclude(pk=front.pk if front else 0)
            if page := pages.filter(verdict=_SHOWN[0]).first() or pages.first():
                templates[key] = Template(key, BrowserCheck(product=product, page=page))
    return templates


def can_stand_for(template: Template) -> bool:
    """Whether its page was still a page of its own at its last crawl. The front page may redirect."""
    page = template.check.page
    return not page.retired and (page.verdict in _SHOWN or (template.key == FRONT and page.verdict == "redirect"))


def _add_changed_files(run: Run, templates: list[Template]) -> None:
    """By what the link checks have seen of them since each one's last visit."""
    visited = [(each, at) for each in templates if (at := each.check.visited_at)]
    if not (since := min((at for each, at in visited if not each.is_due), default=None)):
        return
    targets = run.product.link_targets.filter(checked_at__gt=since, answer__isnull=False)
    for url, checked_at, answer in targets.values_list("url", "checked_at", "answer").iterator():
        if digest := TargetAnswer(*answer or ()).digest:
            for each, visited_at in visited:
                known = each.check.files.get(url.partition("?")[0])
                if known and digest not in known and checked_at and checked_at > visited_at:
                    each.changed_files[url] = digest


def _add_changes(product: Product, templates: dict[int | None, Template], front: Page | None) -> None:
    changed = PageFingerprint.objects.filter(product=product, change__isnull=False)
    front_id = front.pk if front else 0
    of_groups = changed.exclude(page=front_id).values_list("page__group", "change").annotate(Min("page"), n=Count("*"))
    rows = [
        *((FRONT, change, front_id, 1) for change in changed.filter(page=front_id).values_list("change", flat=True)),
        *of_groups.order_by("-n")[:_MOST_CHANGES],
    ]
    pages: Counter[int] = Counter(change for each in templates.values() for change in each.check.changes)
    by_key = defaultdict(list)
    for key, change, page, count in rows:
        pages[change] += count
        by_key[key].append((change, page))
    for key, each in templates.items():
        each.changes = {change: page for change, page in by_key[key] if change not in each.check.changes}
        each.has_shared_change = any(pages[change] > 1 for change in each.changes)
