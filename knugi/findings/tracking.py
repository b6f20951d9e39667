"""Accepts and their undoing, for the history of who changed what."""

from django.db.models import Count, QuerySet
from django.utils.translation import gettext_noop

from knugi.audit.codes import title
from knugi.history import NAMED, first_few, record
from knugi.messages import Message
from knugi.models import AcceptedCode, Finding, Product
from knugi.net.urls import readable

_PERMISSION = "knugi.view_finding"


def record_accepts(findings: QuerySet[Finding], *, accepted: bool) -> None:
    """An entry for each product, with the first few causes and addresses. Call it before the findings are updated."""
    for product_id, count in findings.order_by("product_id").values_list("product").annotate(count=Count("*")):
        own = findings.filter(product=product_id)
        causes = [title(*cause) for cause in own.order_by("code", "key").values_list("code", "key").distinct()]
        places = own.order_by("page_id", "subject").values_list("page__url", "subject").distinct()
        urls = [readable(url or subject) for url, subject in places[:NAMED]]
        values = {
            gettext_noop("causes"): first_few(causes, len(causes)),
            gettext_noop("pages"): first_few(urls, places.count()),
        }
        product = Product.objects.get(pk=product_id)
        if accepted:
            record(product, Message("Accepted findings: %(count)s", count=count), after=values, permission=_PERMISSION)
        else:
            record(product, Message("Reopened findings: %(count)s", count=count), values, permission=_PERMISSION)


def record_standing_accept(standing: AcceptedCode, *, undone: bool = False) -> None:
    cause = title(standing.code, standing.key or "…")
    made = Message("Accepted “%(cause)s” from now on", cause=cause)
    ended = Message("Stopped accepting “%(cause)s”", cause=cause)
    record(standing, ended if undone else made, permission=_PERMISSION)
