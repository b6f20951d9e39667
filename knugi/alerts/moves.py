"""Large moves of a site's addresses: the one change that does not wait for the digest."""

from datetime import datetime, timedelta

from django.db.models import CharField, Exists, OuterRef, QuerySet
from django.db.models.functions import Cast

from knugi.alerts.content import EXAMPLES, Example, Item, section_of
from knugi.findings.wording.window import window_words
from knugi.messages import Message
from knugi.models import Product, SiteChange
from knugi.models.alerts import ToldCause
from knugi.net.urls import readable
from knugi.site_changes.items import MOVED
from knugi.site_changes.reading import Told, examples, large_moves

_CODE = "addresses_moved"
# A move that has not grown for this long is left to the digest.
_FRESH = timedelta(days=3)


def untold_moves(now: datetime) -> QuerySet[SiteChange]:
    """Of any size. A product that has none of them has nothing to tell."""
    told = ToldCause.objects.filter(product=OuterRef("product"), code=_CODE, key=Cast(OuterRef("pk"), CharField()))
    return SiteChange.objects.filter(~Exists(told), grown_at__gte=now - _FRESH, items__field=MOVED)


class MoveNews:
    """Making one only reads. `since` is when someone began to listen: whatever came before is passed over."""

    def __init__(self, product: Product, since: datetime, now: datetime) -> None:
        untold = set(untold_moves(now).filter(product=product).values_list("pk", flat=True))
        moves = [move for move in large_moves(product, since) if move.id in untold] if untold else []
        self.told = [
            ToldCause(product=product, is_notice=True, code=_CODE, key=str(move.id), told_at=now) for move in moves
        ]
        section = section_of("changed", moves, lambda move: move.moved, lambda move: _item(product, move))
        self.sections = [section] if moves else []

    def __bool__(self) -> bool:
        return bool(self.told)

    def mark(self) -> None:
        """The records in `told` are all that is kept."""


def _item(product: Product, move: Told) -> Item:
    return Item(
        code=_CODE,
        key=str(move.id),
        title=Message("Many addresses have moved").dump(),
        count=move.moved,
        examples=[_example(url, target) for url, target in examples(move, EXAMPLES)],
        headline=move.headline.dump(),
        window=window_words(move.last_good_at, move.seen_at, product.schedule.zone).dump(),
        notes=[Message("The old addresses redirect to the new ones, so this is no error if it was meant.").dump()],
        path=move.url,
    )


def _example(url: str, target: str) -> Example:
    if not target:
        return Example(url=url)
    return Example(url=url, detail=Message("New address: %(url)s", url=readable(target)).dump())
