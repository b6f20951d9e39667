"""Which products need a person, and why."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from django.db.models import Count, QuerySet

from knugi.alerts.undelivered import FailingChannel
from knugi.console_links import admin_url
from knugi.dashboard.standings import Standing
from knugi.findings.causes import in_tray
from knugi.messages import Message
from knugi.models import Finding, Product, Task
from knugi.models.alerts import Channel


class Reason(NamedTuple):
    """`url` is the screen on which to deal with it. It `is_urgent` when something broke, or a break may go untold."""

    words: Message
    url: str
    is_urgent: bool = False


class Attention(NamedTuple):
    product: Product
    reasons: list[Reason]

    @property
    def is_urgent(self) -> bool:
        return any(reason.is_urgent for reason in self.reasons)


def needing_attention(
    rows: list[Standing],
    user: Any,
    findings: QuerySet[Finding],
    failed_imports: Collection[int],
    failing_channels: list[FailingChannel],
) -> list[Attention]:
    """The urgent first, and among them those with the most new errors. `findings` are those that the user may see."""
    new = dict(
        in_tray(findings, "new").filter(severity=Finding.Severity.ERROR).values_list("product").annotate(Count("pk"))
    )
    untold = {name for each in failing_channels for name in each.products}
    importing = set(Task.objects.live().filter(kind=Task.Kind.IMPORT).values_list("product", flat=True))
    confirms_clients = user.is_superuser and Channel.objects.exclude(client="").exists()

    def reasons(row: Standing) -> Iterator[Reason]:
        product, pk = row.product, row.product.pk
        overview, inbox = admin_url("product", pk), admin_url("inbox", product_id=pk)
        schedule = admin_url("schedule", product_id=pk) if user.is_superuser else overview
        if pk in new:
            yield Reason(Message("New errors: %(count)s", count=f"{new[pk]:,}"), inbox, True)
        elif row.errors:
            yield Reason(Message("Errors still open: %(count)s", count=f"{row.errors:,}"), inbox)
        if row.missed_day:
            yield Reason(Message("Missed its run day"), schedule, True)
        if pk in failed_imports:
            yield Reason(Message("Import failed"), overview, True)
        elif not (row.pages or pk in importing):
            yield Reason(Message("No pages"), overview)
        if product.name in untold:
            yield Reason(Message("Alerts not delivered"), admin_url("alerts", product_id=pk), True)
        if product.schedule.enabled and not product.schedule.days:
            yield Reason(Message("No run days"), schedule)
        if confirms_clients and product.client != product.confirmed_client:
            yield Reason(Message("Confirm the client"), admin_url("knugi_product_change", pk), True)

    found = [Attention(row.product, own) for row in rows if (own := list(reasons(row)))]
    return sorted(found, key=lambda each: (not each.is_urgent, -new.get(each.product.pk, 0), each.product.pk))
