"""Storing a map, having it checked, keeping it and dropping it. The command, the console and the shell start here."""

from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext_noop

from knugi.audit.codes.redirects import NOT_SEEN
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.findings.store import close
from knugi.history import record
from knugi.messages import Message, Refusal
from knugi.models import AppSettings, Finding, Product, Task
from knugi.models.redirects import RedirectMap, RedirectRow
from knugi.models.tasks import TaskQuerySet
from knugi.net.urls import origin_of
from knugi.redirects.map_findings import findings_of
from knugi.redirects.reading import read_map
from knugi.tasks.ending import cancel

# Besides the kept one, a product's latest maps stay with their results.
RECENT_MAPS = 5
# A pipeline that names its pages expects a quick verdict, and redirects are mostly lost together.
ROWS_BESIDE_NAMED_PAGES = 25


def add_map(product: Product, name: str, data: bytes, encoding: str = "") -> RedirectMap:
    """Read a file and store its rows. A redirect that the kept map has too is known to have worked, if it has."""
    rows = read_map(data, product.address, encoding)
    worked = RedirectRow.objects.of_kept_map(product).exclude(good_at=None).values_list("old", "new", "good_at")
    good_at = {(old, new): at for old, new, at in worked}
    with exclusive():
        redirect_map = product.redirect_maps.create(name="".join(filter(str.isprintable, name))[-255:])
    for batch in batched(rows, 2000):
        for row in batch:
            row.map, row.good_at = redirect_map, None if row.fault else good_at.get((row.old, row.new))
        with exclusive():
            RedirectRow.objects.bulk_create(batch)
    for older in product.redirect_maps.filter(is_kept=False).order_by("-pk")[RECENT_MAPS:]:
        with exclusive():
            if not older.tasks.live().exists():
                RedirectMap.objects.filter(pk=older.pk, is_kept=False).delete()
    return redirect_map


def start_check(redirect_map: RedirectMap, owner: Any = None) -> Task:
    """Queue a check of every row, in place of any that is under way."""
    with exclusive():
        _cancel_checks(redirect_map, Message("Another check of the map took its place."))
        return queue_check(redirect_map, {}, owner=owner)


def check_after_deploy(product: Product, *, names_pages: bool, trigger: str = Task.Trigger.MANUAL) -> Task:
    """Queue a check of the kept map, in place of any that an earlier deploy began."""
    limit = ROWS_BESIDE_NAMED_PAGES if names_pages else AppSettings.load().cap
    with exclusive():
        kept = _kept_map(product)
        for task in deploy_checks(product).live():
            if task.options["limit"] is None or (limit and task.options["limit"] > limit):
                limit = task.options["limit"]  # the earlier deploy's verdict rests on the new check too
            cancel(task, Message("Another check of the map took its place."))
        return queue_check(kept, {"deploy": True, "limit": limit}, trigger=trigger)


def check_rows_of(product: Product, findings: QuerySet[Finding], owner: Any = None) -> Task:
    """Queue a check of the kept map's rows that these findings are about. One row is enough for a host."""
    kept = _kept_map(product)
    rows = list(kept.rows.filter(old__in=findings.values("subject")).values_list("pk", flat=True))
    for origin in findings.filter(code__in=NOT_SEEN).exclude(key="").values_list("subject", flat=True):
        rows += kept.rows.readable().at(origin).values_list("pk", flat=True)[:1]
    return queue_check(kept, {"rows": rows}, owner=owner)


def _kept_map(product: Product) -> RedirectMap:
    if not (kept := product.redirect_maps.filter(is_kept=True).first()):
        raise Refusal("%(product)s keeps no redirect map.", product=product.name)
    return kept


def deploy_checks(product: Product) -> TaskQuerySet[Task]:
    return Task.objects.filter(product=product, kind=Task.Kind.REDIRECTS, options__deploy=True)


def queue_check(redirect_map: RedirectMap, options: dict[str, Any], **fields: Any) -> Task:
    """`options` may narrow it to some `rows`, to those due `since` a time or to a `limit`, and bound its `seconds`."""
    options = options | {"map": redirect_map.pk}
    return Task.objects.create(kind=Task.Kind.REDIRECTS, product=redirect_map.product, options=options, **fields)


def keep_map(redirect_map: RedirectMap) -> None:
    """Replace the product's kept map. The findings of old addresses and hosts that both list go on."""
    product = redirect_map.product
    with exclusive():
        if former := product.redirect_maps.filter(is_kept=True).first():
            _release(former)
        product.redirect_maps.filter(pk=redirect_map.pk).update(is_kept=True)
        record(product, Message("Kept a redirect map"), after={gettext_noop("File"): redirect_map.name})
    redirect_map.is_kept = True
    pairs = list(redirect_map.rows.readable().values_list("old", "new"))
    listed = {old for old, _ in pairs} | {origin_of(url) for pair in pairs for url in pair}
    unlisted = [pk for pk, old in findings_of(product).values_list("pk", "subject") if old not in listed]
    for ids in batched(unlisted):
        close(Finding.objects.filter(pk__in=ids))


def drop_map(product: Product) -> None:
    """Stop checking the kept map. Its findings are closed."""
    with exclusive():
        _release(kept := _kept_map(product))
        record(product, Message("Stopped keeping the redirect map"), {gettext_noop("File"): kept.name})
    close(findings_of(product))


def _release(kept: RedirectMap) -> None:
    _cancel_checks(kept, Message("The map is no longer kept."))
    RedirectMap.objects.filter(pk=kept.pk).update(is_kept=False)


def _cancel_checks(redirect_map: RedirectMap, reason: Message) -> None:
    for task in redirect_map.tasks.live():
        cancel(task, reason)
