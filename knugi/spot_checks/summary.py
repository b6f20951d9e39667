"""The lines of `cron.log` about spot checks. A quiet one has none."""

from collections.abc import Sequence

from knugi.messages import Message
from knugi.models import Run
from knugi.spot_checks.sampling import open_breaks


def spot_check_lines(runs: Sequence[Run]) -> list[Message]:
    eventful = Run.objects.filter(pk__in=[run.pk for run in runs], quiet=False).select_related("product")
    return [
        Message(
            "%(product)s: spot check of %(pages)s pages (run %(id)s), %(errors)s new errors open",
            product=run.product.name,
            pages=run.done,
            id=run.pk,
            errors=open_breaks().filter(product=run.product_id).count(),
        )
        for run in eventful.order_by("product_id")
    ]
