"""The signs of an intruder, kept as the evidence of one finding for each product."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import Truncator

from knugi.audit import Problem
from knugi.audit.codes.tampering import TAMPERED
from knugi.audit.spelling import site_of
from knugi.db.locking import exclusive
from knugi.extract.text import tidy
from knugi.findings.confirm import SecondLook
from knugi.findings.store import close, reconcile_product
from knugi.messages import Message
from knugi.models import Finding, Product, Run
from knugi.models.spot_checks import IntruderSign
from knugi.net.urls import defanged, readable, target_of

# The kinds of sign. Those that the browser finds are apart, since only it can see them end.
SEARCH, LINKS, TITLES, FLOOD, CLOAKING = "search", "links", IntruderSign.TITLES, "flood", "cloaking"
BROWSER_SEARCH, BROWSER_LINKS, BROWSER_SCRIPT = ("browser_search", "browser_links", "browser_script")
MOST_PLACES = 3
_MOST_SITES = 200
_LONGEST_QUOTE = 60


class Sign(NamedTuple):
    """A sign is seen at the address `place`, and leads to the outside `urls`. `IntruderSign` explains the rest."""

    kind: str
    place: str
    evidence: Message
    urls: Sequence[str] = ()
    marks: Sequence[str] = ()
    memo: str = ""


def quoted(text: str) -> str:
    """An intruder's words or address, short and unclickable."""
    return defanged(Truncator(tidy(readable(text))).chars(_LONGEST_QUOTE, "…"))


def path_of(url: str) -> str:
    """Evidence names no whole address of the site, since a click from a mail could be sent on to the intruder."""
    return Truncator(readable(target_of(url))).chars(_LONGEST_QUOTE, "…")


def lasting_signs(product: Product) -> QuerySet[IntruderSign]:
    return IntruderSign.objects.lasting().filter(product=product).order_by("pk")


def accepted_marks(product: Product, kind: str) -> set[str]:
    signs = IntruderSign.objects.lasting().accepted().filter(product=product, kind=kind)
    return {mark for marks in signs.values_list("marks", flat=True) for mark in marks}


def report(product: Product, sign: Sign) -> None:
    """Add a sign to the open finding. Beside an accepted one it opens another, unless that very thing was accepted."""
    sites = list(dict.fromkeys(map(site_of, sign.urls)))
    marks = sign.marks or sites
    with exclusive():
        if not accepted_marks(product, sign.kind).issuperset(marks):
            if (accepted := _finding(product).filter(state=Finding.State.ACCEPTED, accepted_by=None)).exists():
                lasting_signs(product).update(was_accepted=True)
                close(accepted)
            row = lasting_signs(product).filter(kind=sign.kind, was_accepted=False).first()
            row = row or IntruderSign(product=product, kind=sign.kind)
            if len(row.places) < MOST_PLACES:
                row.places.setdefault(sign.place, sign.memo)
            if next(iter(row.places)) == sign.place:
                row.evidence = sign.evidence.dump()
            row.sites, row.marks = latest(row.sites, sites, _MOST_SITES), latest(row.marks, marks, _MOST_SITES)
            row.save()
        _reconcile(product)


def clear(product: Product, kind: str, place: str, *, is_fixed: bool = True) -> None:
    """The address was seen without this kind of sign, or else is no longer looked at for it."""
    showing = lasting_signs(product).filter(kind=kind)
    if not any(place in sign.places for sign in showing.all()):
        return
    with exclusive():
        for sign in showing.all():
            if sign.places.pop(place, None) is not None and not sign.places:
                sign.was_accepted = IntruderSign.objects.accepted().filter(pk=sign.pk).exists()
                sign.ended_at = timezone.now()
            sign.save()
        if not (is_fixed or lasting_signs(product).filter(was_accepted=False).exists()):
            close(_finding(product))
        _reconcile(product)


def confirmed(
    run: Run, sign: Sign | None, again: Callable[[], Sign | None], sleep: Callable[[float], None]
) -> Sign | None:
    """The first sign of its kind counts only if a second look agrees. It then has the addresses of both."""
    if sign and lasting_signs(run.product).filter(kind=sign.kind).exists():
        return sign
    look = SecondLook(run.product, run.retries)
    believed = look.settle(sign, again, lambda each: [Problem(TAMPERED, "", {})] if each else [], sleep)
    return sign and believed and believed._replace(urls=[*sign.urls, *believed.urls])


def conclude(product: Product, kind: str, place: str, sign: Sign | None) -> None:
    """What one look at that address has shown."""
    if sign:
        report(product, sign)
    else:
        clear(product, kind, place)


def latest(kept: Iterable[str], new: Iterable[str], most: int) -> list[str]:
    """Each once, with the new ones first."""
    return list(dict.fromkeys([*new, *kept]))[:most]


def _finding(product: Product) -> QuerySet[Finding]:
    return product.findings.lasting().filter(page=None, code=TAMPERED)


def _reconcile(product: Product) -> None:
    told = [Message.load(sign.evidence) for sign in lasting_signs(product).filter(was_accepted=False)]
    problems = [Problem(TAMPERED, "", {"evidence": reduce(_joined, told).dump()})] if told else []
    reconcile_product(product.pk, _finding(product), problems, [TAMPERED], timezone.now())


def _joined(first: Message, second: Message) -> Message:
    return Message("%(first)s %(second)s", first=first, second=second)
