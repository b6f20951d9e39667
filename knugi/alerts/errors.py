"""What a product's errors have to tell now."""

from datetime import datetime
from typing import Any

from django.db.models import Exists, Q, QuerySet

from knugi.alerts.causes import read_causes
from knugi.alerts.content import EXAMPLES, Example, Item, Section, section_of
from knugi.alerts.progress import is_crawling
from knugi.alerts.rules import CauseUpdate, update_for
from knugi.audit.codes import CODES, About, advice, sentence, title
from knugi.db.bulk import batched
from knugi.findings.causes import by_harm
from knugi.findings.stakes import Stake, stakes
from knugi.findings.wording import Description, count_words, describe
from knugi.messages import Message
from knugi.models import Finding, Page, Product
from knugi.models.alerts import ToldCause, same_cause
from knugi.models.findings import RECENT, UNALERTED_ERRORS, UNALERTED_FIXES, Alerting
from knugi.redirects.scheduling import has_rows_waiting

# The kinds of section.
_BREAKS = ("new", "first", "grown", "still")
_ENDINGS = ("fixed", "closed")


def rows_with_news() -> list[QuerySet]:
    """A product that has a row in none of these has nothing to tell."""
    has_ended = Q(open__gt=0) & ~Exists(Finding.objects.open_errors().filter(same_cause()))
    return [
        Finding.objects.filter(UNALERTED_ERRORS),
        Finding.objects.filter(UNALERTED_FIXES),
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
        causes = read_causes(product, records, now)
        crawling = crawling or is_crawling(product, now)
        updates = []
        self._known: list[int] = []
        self._over: list[int] = []
        # The records of causes that a person has accepted or lowered.
        self._dismissed: list[ToldCause] = []
        for (code, key), cause in causes.items():
            told = records.get((code, key)) or ToldCause(product=product, code=code, key=key)
            about = CODES[code].about if code in CODES else None
            if about == About.REDIRECT_ROW:
                may_grow = has_rows_waiting(product, now)
            else:  # a crawl adds nothing to what Google or the browser has seen
                may_grow = crawling and about not in (About.GOOGLE, About.VISIT)
            update = update_for(cause, told, now, may_grow)
            if update and not (update.counts or cause.open):
                self._dismissed.append(told)
            elif update:
                updates.append(update)
                self._known += update.covers
            if told.open:
                self._known += cause.uncovered
            if (update and "fixed" in update.counts) or not (cause.fixed_at or told.flapping):
                self._over += cause.ended
        self.told = [update.told for update in updates]
        self.sections = [
            _section(kind, chosen, now)
            for kind in (*_BREAKS, *_ENDINGS)
            if (chosen := [update for update in updates if kind in update.counts])
        ]

    def __bool__(self) -> bool:
        return bool(self.told or self._dismissed or self._known or self._over)

    def mark(self) -> None:
        """Call it inside `exclusive()`. Someone may have accepted or reopened an error since it was read."""
        for ids in batched(self._known, 5000):
            Finding.objects.filter(pk__in=ids).exclude(alerting=Alerting.OVER).update(alerting=Alerting.KNOWN)
        for ids in batched(self._over, 5000):
            Finding.objects.filter(pk__in=ids).exclude(state=Finding.State.OPEN).update(alerting=Alerting.OVER)
        # Without a record, an accept can be undone as silently as it was made.
        for ids in batched(told.pk for told in self._dismissed):
            ToldCause.objects.filter(pk__in=ids).delete()
        # An error that was lowered is news again if it spreads into one later.
        for told in self._dismissed:
            known = self._product.findings.filter(code=told.code, key=told.key, alerting=Alerting.KNOWN)
            known.lasting().exclude(severity=Finding.Severity.ERROR).update(alerting=Alerting.UNTOLD)


def _section(kind: str, updates: list[CauseUpdate], now: datetime) -> Section:
    at_stake = _stakes(kind, updates, now)

    def harm(update: CauseUpdate) -> tuple[Any, ...]:
        cause = update.cause
        pages = max([update.counts[kind], *cause.pointing.values()])
        return by_harm(
            cause.code, cause.key, Finding.Severity.ERROR, pages, stake=at_stake.get((cause.code, cause.key))
        )

    def item(update: CauseUpdate) -> Item:
        told = _item(kind, update, now)
        if kind in _BREAKS and (stake := at_stake.get((update.cause.code, update.cause.key))):
            told["notes"].insert(0, stake.words.dump())
        return told

    updates = sorted(updates, key=harm)
    section = section_of(kind, updates, lambda update: update.counts[kind], item)
    section["open"] = sum(update.cause.open for update in updates)
    section["mid_crawl"] = kind == "new" and any(update.told.mid_crawl for update in updates)
    return section


def _stakes(kind: str, updates: list[CauseUpdate], now: datetime) -> dict[tuple[str, ...], Stake]:
    """By code and key, of the findings that a section of this kind tells of."""
    told = {"first": Q(from_first_crawl=True), "new": Q(from_first_crawl=False) & _lately(now)}.get(kind, Q())
    findings = Finding.objects.filter(
        told & Q(state=Finding.State.OPEN) if kind in _BREAKS else UNALERTED_FIXES,
        product=updates[0].told.product_id,
        code__in={update.cause.code for update in updates},
    )
    return {key[1:]: stake for key, stake in stakes(findings, ("product", "code", "key")).items()}


def _lately(now: datetime) -> Q:
    return Q(opened_at__gte=now - RECENT) | UNALERTED_ERRORS


def _item(kind: str, update: CauseUpdate, now: datetime) -> Item:
    cause = update.cause
    item = Item(
        code=cause.code,
        key=cause.key,
        title=title(cause.code, cause.key).dump(),
        count=update.counts[kind],
        amount=count_words(cause.code, cause.subject_kind, update.counts[kind]).dump(),
        examples=_examples(kind, update),
        open=cause.open,
        mid_crawl=kind == "new" and update.told.mid_crawl,
        flapping=update.told.flapping,
        notes=[note.dump() for note in update.notes if kind in ("new", "still")],
    )
    if kind == "closed" and cause.closure:
        item["notes"].append(cause.closure.reason.dump())
    if kind in _BREAKS:
        item["advice"] = advice(cause.code, cause.key).dump()
    if kind == "first":
        untold = Q(from_first_crawl=True, pk__lte=max(cause.first)) & UNALERTED_ERRORS
        _add_description(item, update, _open_findings(update).filter(untold))
    elif kind == "new":
        lately = _lately(now) if cause.reach else Q()
        _add_description(item, update, _open_findings(update).filter(lately, from_first_crawl=False))
    return item


def _add_description(item: Item, update: CauseUpdate, findings: QuerySet[Finding]) -> None:
    """As the inbox tells it, so the reach includes the pages on which the cause is only a warning.

    The count is taken from the same reading, since a crawl may have recorded more meanwhile. A count so far includes
    the warnings, which the end of the crawl has yet to weigh.
    """
    if not (description := _describe(findings)):
        return
    item["title"], item["headline"] = description.title.dump(), description.headline.dump()
    item["window"] = description.window().dump()
    may_have_warnings = description.findings != item["count"] and not item["mid_crawl"]
    warnings = findings.exclude(severity=Finding.Severity.ERROR).count() if may_have_warnings else 0
    item["count"] = description.findings - warnings
    item["open"] = max(item["open"], item["count"])
    if warnings:
        item["notes"].append(Message("Of these, only warnings: %(count)s.", count=warnings).dump())
    # The before and after are those of the first page that the message names.
    page = Page.objects.filter(product=update.told.product_id, url__in=[each["url"] for each in item["examples"][:1]])
    if named := _describe(_open_findings(update).filter(page__in=page)):
        item["differences"] = [(field.dump(), before, after) for field, before, after in named.differences]


def _describe(findings: QuerySet[Finding]) -> Description | None:
    return next(iter(describe(findings).values()), None)


def _open_findings(update: CauseUpdate) -> QuerySet[Finding]:
    cause = update.cause
    return Finding.objects.in_states(Finding.State.OPEN).filter(
        product=update.told.product_id, code=cause.code, key=cause.key
    )


def _examples(kind: str, update: CauseUpdate) -> list[Example]:
    """Of a break, the pages that have not been named before come first: key pages and the widest targets lead."""
    cause = update.cause
    tiers = {
        "new": [cause.new, cause.recent + cause.uncovered or ([] if cause.new else cause.old)],
        "first": [cause.first],
        "fixed": [list(cause.fixed.values())],
        "closed": [],
    }.get(kind, [update.covers])
    ordered = (sorted(tier, key=lambda pk: (pk not in cause.urgent, -cause.pointing[pk], pk)) for tier in tiers)
    ids = [pk for tier in ordered for pk in tier][:EXAMPLES]
    found = Finding.objects.select_related("page").in_bulk(ids)
    findings = [found[pk] for pk in ids if pk in found]
    if kind in _ENDINGS:
        return [Example(url=each.url) for each in findings]
    return [Example(url=each.url, detail=sentence(each.code, each.key, each.values).dump()) for each in findings]
