"""What a product's errors have to tell now."""

from datetime import datetime

from django.db.models import Exists, Q, QuerySet

from knugi.alerts.causes import CauseState, read_causes
from knugi.alerts.content import EXAMPLES, Example, Item, Section, section_of
from knugi.alerts.progress import is_crawling
from knugi.alerts.rules import CauseUpdate, update_for
from knugi.audit.codes import advice, sentence, title
from knugi.audit.codes.redirects import REDIRECTS
from knugi.db.bulk import batched
from knugi.findings.wording import Incident, describe
from knugi.models import Finding, Page, Product
from knugi.models.alerts import ToldCause, same_cause, told_as_ended
from knugi.models.findings import RECENT, REMOVED, STILL_REMOVED, UNALERTED_ERRORS, UNALERTED_FIXES, Alerting
from knugi.redirects.scheduling import has_rows_waiting

_BREAKS = ("new", "left")
_ENDINGS = ("fixed", "closed")


def rows_with_news() -> list[QuerySet]:
    """A product that has a row in none of these has nothing to tell."""
    still_open = Exists(Finding.objects.open_errors().filter(same_cause()))
    has_ended = Q(open__gt=0) & ~Q(code=REMOVED) & ~still_open
    return [
        Finding.objects.filter(UNALERTED_ERRORS),
        Finding.objects.filter(UNALERTED_FIXES).exclude(STILL_REMOVED),
        ToldCause.objects.filter(Q(mid_crawl=True) | Q(flapping=True) | has_ended, is_notice=False),
    ]


def pass_over_errors(products: QuerySet[Product]) -> None:
    """Their errors so far are history: only the fixes of those that are open will be news."""
    findings = Finding.objects.filter(product__in=products)
    findings.filter(UNALERTED_ERRORS, state=Finding.State.OPEN).update(alerting=Alerting.KNOWN)
    for ended in (UNALERTED_ERRORS, UNALERTED_FIXES):
        findings.filter(ended).update(alerting=Alerting.OVER)
    ToldCause.objects.filter(product__in=products).delete()


class ErrorNews:
    """Making one only reads. `told` are the records that change when its `sections` are sent."""

    def __init__(self, product: Product, now: datetime) -> None:
        self._product = product
        records = {(each.code, each.key): each for each in ToldCause.objects.filter(product=product, is_notice=False)}
        # Asked before and after, so that a run which starts or ends meanwhile does not pass for a whole count.
        crawling = is_crawling(product, now)
        causes = read_causes(product, now)
        crawling = crawling or is_crawling(product, now)
        updates = []
        self._known: list[int] = []
        self._over: list[int] = []
        for code, key in sorted(causes.keys() | records.keys()):
            cause = causes.get((code, key)) or CauseState(code, key)
            told = records.get((code, key)) or ToldCause(product=product, code=code, key=key)
            counts = {}
            counting = has_rows_waiting(product, now) if code in REDIRECTS else crawling
            if update := update_for(cause, told, now, counting):
                updates.append(update)
                counts = update.counts
                self._known += cause.first + (cause.new if counts.keys() & _BREAKS else [])
            if "fixed" in counts or not (cause.fixed_at or told.flapping):
                self._over += cause.ended
        self.told = [update.told for update in updates]
        self.sections = [
            _section(kind, chosen, now)
            for kind in (*_BREAKS, "first", *_ENDINGS)
            if (chosen := [update for update in updates if kind in update.counts])
        ]

    def __bool__(self) -> bool:
        return bool(self.told or self._over)

    def mark(self) -> None:
        """Call it inside `exclusive()`, once `told` is saved. Someone may have accepted or reopened an error since."""
        for ids in batched(self._known, 5000):
            Finding.objects.filter(pk__in=ids).exclude(alerting=Alerting.OVER).update(alerting=Alerting.KNOWN)
        for ids in batched(self._over, 5000):
            Finding.objects.filter(pk__in=ids).exclude(state=Finding.State.OPEN).update(alerting=Alerting.OVER)
        # An error that was lowered is news again if it is raised after its cause was told as over.
        for codes in batched({told.code for told in self.told if not told.open}):
            lowered = self._product.findings.filter(
                told_as_ended(),
                state=Finding.State.OPEN,
                severity__in=(Finding.Severity.WARNING, Finding.Severity.NOTICE),
                code__in=codes,
                alerting=Alerting.KNOWN,
            )
            lowered.update(alerting=Alerting.UNTOLD)


def _section(kind: str, updates: list[CauseUpdate], now: datetime) -> Section:
    section = section_of(kind, updates, lambda update: update.counts[kind], lambda update: _item(kind, update, now))
    section["open"] = sum(update.cause.open for update in updates)
    section["mid_crawl"] = kind in _BREAKS and any(update.told.mid_crawl for update in updates)
    return section


def _item(kind: str, update: CauseUpdate, now: datetime) -> Item:
    cause = update.cause
    item = Item(
        code=cause.code,
        key=cause.key,
        title=title(cause.code, cause.key).dump(),
        count=update.counts[kind],
        examples=_examples(kind, cause),
        open=cause.open,
        mid_crawl=kind in _BREAKS and update.told.mid_crawl,
        flapping=update.told.flapping,
        notes=[note.dump() for note in update.notes if kind in _BREAKS],
    )
    if kind not in _ENDINGS:
        item["advice"] = advice(cause.code, cause.key).dump()
    if incident := _incident(kind, update, now):
        item["title"], item["headline"] = incident.title.dump(), incident.headline.dump()
        item["window"] = incident.window().dump()
        # The before and after are those of the first page that the message names.
        if item["examples"] and (named := _first_named(update, item["examples"][0])):
            item["differences"] = [(field.dump(), before, after) for field, before, after in named.differences]
    return item


def _incident(kind: str, update: CauseUpdate, now: datetime) -> Incident | None:
    """As the inbox tells it, so the reach includes the pages on which the cause is only a warning."""
    if kind not in ("new", "first"):
        return None
    findings = _open_findings(update).filter(from_first_crawl=kind == "first")
    if kind == "new" and update.cause.reach:
        findings = findings.filter(Q(opened_at__gte=now - RECENT) | UNALERTED_ERRORS)
    return next(iter(describe(findings).values()), None)


def _first_named(update: CauseUpdate, example: Example) -> Incident | None:
    page = Page.objects.filter(product=update.told.product_id, url=example["url"])
    return next(iter(describe(_open_findings(update).filter(page__in=page)).values()), None)


def _open_findings(update: CauseUpdate) -> QuerySet[Finding]:
    cause = update.cause
    return Finding.objects.filter(
        product=update.told.product_id, code=cause.code, key=cause.key, state=Finding.State.OPEN
    )


def _examples(kind: str, cause: CauseState) -> list[Example]:
    """Of a break, the pages that have not been named before come first."""
    broken = [*sorted(cause.new), *sorted(cause.recent)] or sorted(cause.old)
    ids = {"first": sorted(cause.first), "fixed": sorted(cause.fixed.values()), "closed": []}.get(kind, broken)
    found = Finding.objects.select_related("page").in_bulk(ids[:EXAMPLES])
    findings = [found[pk] for pk in ids[:EXAMPLES] if pk in found]
    if kind in _ENDINGS:
        return [Example(url=each.url) for each in findings]
    return [Example(url=each.url, detail=sentence(each.code, each.key, each.values).dump()) for each in findings]
