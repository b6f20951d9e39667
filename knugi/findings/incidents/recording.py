"""Bringing the stored incidents up to date with the findings, whoever has changed those."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from typing import Any

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from knugi.db.bulk import batched, update_rows
from knugi.db.locking import exclusive
from knugi.findings.incidents.grouping import assign_incidents
from knugi.findings.incidents.states import STATE_FIELDS, read_states
from knugi.messages import Message
from knugi.models import Finding, Incident, IncidentState, Product
from knugi.models.findings import LAST_CHANGE
from knugi.models.incidents import IncidentCursor
from knugi.tasks.faults import contained
from knugi.timing.days import day_span
from knugi.totals.days import finish_days


def record_all_incidents(*, recount: bool = False) -> None:
    """Of the products that need it, whatever becomes of the others. With none, this costs two small queries."""
    newest, kept = _newest_change(), Product.objects.kept()
    reached = "incident_cursor__last_change"
    behind = dict(kept.exclude(incident_cursor__last_change__gte=newest).values_list("pk", reached))
    cursors = {pk: cursor for pk, cursor in behind.items() if cursor is not None}
    due = behind.keys() - cursors.keys() if newest else set()
    if cursors:
        changes = _changed_after(min(cursors.values())).values_list("product", "last_change")
        due |= {pk for pk, change in changes if change > cursors.get(pk, change)}
        with exclusive():
            quiet = IncidentCursor.objects.filter(product__in=cursors.keys() - due, last_change__lt=newest)
            quiet.update(last_change=newest)
    if recount:
        due.update(_outdated(Incident.objects.all()).values_list("product", flat=True))
    for product in kept.filter(pk__in=due).select_related("schedule"):
        with contained(product, Message("Recording incidents")):
            record_incidents(product, recount=recount)


@contextmanager
def recording_incidents(findings: QuerySet[Finding]) -> Iterator[None]:
    """Wrap a person's change to these findings. Reopening and regrading leave no time behind to date them by later."""
    products = list(Product.objects.filter(pk__in=findings.values("product")).select_related("schedule"))
    for product in products:
        finish_days(product)
        record_incidents(product)
    yield
    for product in products:
        record_incidents(product)


def record_incidents(product: Product, *, recount: bool = False) -> None:
    """The cost follows the incidents that have changed. `recount` also looks for findings that were deleted.

    A month that has ended since the last call is completed first, by the times on the findings. So the first call
    fills in all earlier months. Any number of workers may do this at once.
    """
    now, cursor = timezone.now(), IncidentCursor.objects.filter(product=product).first()
    # The finding that changed last may have been deleted.
    newest, this_month = max(_newest_change(), cursor.last_change if cursor else 0), _month_of(product, now)
    changed = product.findings.all()
    if cursor:  # without the sum, SQLite would rather walk all of the product's findings
        changed = _changed_after(cursor.last_change).alias(owner=F("product") + 0).filter(owner=product.pk)
    rows = list(changed.exclude(incident=None, severity=Finding.Severity.NOTICE).values_list("pk", "incident"))
    ids = {incident for _pk, incident in rows if incident}
    ids |= assign_incidents([pk for pk, incident in rows if not incident])
    if recount:
        ids.update(_outdated(product.incidents.all()).values_list("pk", flat=True))
    for batch in batched(sorted(ids), 200):
        incidents = list(Incident.objects.filter(pk__in=batch))
        first = _month_of(product, min((each.found_at for each in incidents), default=now))
        for month, end in _months_between(product, max(first, cursor.month) if cursor else first, this_month):
            states = read_states([each for each in incidents if each.found_at < end], month, end)
            _store(product, newest, states)
            ended = {each.incident for each in states if each.incident.ended_at}
            incidents = [each for each in incidents if each not in ended]
        _store(product, newest, read_states(incidents, this_month))
    if not cursor or (cursor.last_change, cursor.month) != (newest, this_month):
        with exclusive():
            if _is_current(product, newest):
                IncidentCursor(product_id=product.pk, last_change=newest, month=this_month).save()


def recount_states(incident_ids: Iterable[int]) -> None:
    """Count each stored month of these incidents again, ended ones too. Call this inside `exclusive()`."""
    for ids in batched(incident_ids, 200):
        stored = IncidentState.objects.filter(incident__in=ids)
        for product in Product.objects.filter(pk__in=stored.values("incident__product")).select_related("schedule"):
            own = stored.filter(incident__product=product)
            months = set(own.values_list("month", flat=True))
            ends = dict(_months_between(product, min(months), _month_of(product, timezone.now())))
            for month in sorted(months):
                incidents = list(Incident.objects.filter(pk__in=own.filter(month=month).values("incident")))
                _save(read_states(incidents, month, ends.get(month), again=True))


def _months_between(product: Product, month: date, this_month: date) -> Iterator[tuple[date, datetime]]:
    """Each that has ended, with its end."""
    while month < this_month:
        following = (month + timedelta(days=31)).replace(day=1)
        yield month, day_span(following, product.schedule.zone)[0]
        month = following


def _newest_change() -> int:
    return next(iter(_changed_after(0).reverse().values_list("last_change", flat=True)[:1]), 0)


def _changed_after(number: int) -> Any:
    findings: Any = Finding.objects.annotate(last_change=LAST_CHANGE)
    return findings.filter(last_change__gt=number).order_by("last_change")


def _month_of(product: Product, moment: datetime) -> date:
    return product.schedule.today(moment).replace(day=1)


def _outdated(incidents: QuerySet[Incident]) -> QuerySet[Incident]:
    """Those that have lost findings along with their pages, and those of which only a sample had been seen."""
    sampled = IncidentState.objects.filter(incident=OuterRef("pk"), sample_of__isnull=False, open__gt=0).as_of(date.max)
    own = Finding.objects.filter(incident=OuterRef("pk")).values("incident").annotate(n=Count("*")).values("n")
    lasting = incidents.filter(ended_at=None).alias(present=Coalesce(Subquery(own), 0))
    return lasting.filter(Q(present__lt=F("size") - F("deleted")) | Exists(sampled))


def _store(product: Product, newest: int, states: list[IncidentState]) -> None:
    if states:
        with exclusive():
            if _is_current(product, newest):
                update_rows([each.incident for each in states], ["last_good_at", "broken_by", "ended_at", "deleted"])
                _save(states)


def _save(states: list[IncidentState]) -> None:
    IncidentState.objects.bulk_create(
        states, update_conflicts=True, unique_fields=["incident", "month"], update_fields=STATE_FIELDS
    )


def _is_current(product: Product, newest: int) -> bool:
    """False once the product is deleted, or another worker has stored what it read later."""
    overtaken = IncidentCursor.objects.filter(product=product, last_change__gt=newest)
    return Product.objects.kept().filter(pk=product.pk).exists() and not overtaken.exists()
