"""Which further pages a spot check looks at, once its sample has shown a break or a fix."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from django.db.models import Count, Exists, F, OuterRef, QuerySet

from knugi.audit import Problem, thresholds
from knugi.crawl.due import longest_unchecked
from knugi.crawl.host_findings import is_challenged
from knugi.findings.spread import regressions_since, spreads
from knugi.iterables import interleave
from knugi.models import Finding, Page, Run
from knugi.models.pages import Outcome
from knugi.spot_checks.sampling import open_breaks


def further_pages(run: Run, most: int) -> list[int]:
    """The ids of up to `most` pages that the run has not seen. Breaks and fixes share the room."""
    unseen = Page.objects.current().filter(product=run.product_id).exclude(pk__in=run.results.values("page"))
    fixes = chain(_perhaps_fixed(run, unseen, most), _perhaps_let_in(run, unseen, most))
    in_turn = interleave(islice(_perhaps_broken(run, unseen), most), islice(fixes, most))
    return list(dict.fromkeys(in_turn))[:most]


def _perhaps_broken(run: Run, unseen: QuerySet[Page]) -> Iterator[int]:
    """More of each group in which a page has regressed, the largest group first."""
    opened = regressions_since(run.product, run.created_at).filter(page__in=run.results.values("page"))
    groups = {
        group
        for group, severity, *problem in opened.values_list("page__group", "severity", *Problem._fields)
        if severity == Finding.Severity.ERROR or spreads(Problem(*problem))
    }
    if not groups:
        return
    # Only a page that was sound when it was last seen can show a regression.
    sound = unseen.filter(good_at=F("checked_at")).exclude(
        pk__in=open_breaks().filter(product=run.product_id, page__isnull=False).values("page")
    )
    sizes = dict(sound.values_list("group").annotate(Count("pk")))
    seen = Counter(run.results.values_list("page__group", flat=True))
    for group in sorted(groups & sizes.keys(), key=lambda group: -sizes[group]):
        # At random: pages that are neighbours in a list often share a fate that the rest of their group does not.
        others = sound.filter(group=group).order_by("?").values_list("pk", flat=True)
        yield from others[: max(thresholds.FOLLOW_UP_PAGES - seen[group], thresholds.GROUP_PAGES)]


def _perhaps_fixed(run: Run, unseen: QuerySet[Page], most: int) -> Iterator[int]:
    """The other pages of each break that has ended on a page of the sample."""
    of_sample = Finding.objects.filter(page__in=run.results.values("page"))
    ended = of_sample.filter(resolved_at__gte=run.created_at, severity=Finding.Severity.ERROR)
    if ended.exists():
        same = ended.filter(code=OuterRef("code"), key=OuterRef("key"))
        broken = open_breaks().filter(Exists(same), product=run.product_id)
        yield from longest_unchecked(unseen.filter(pk__in=broken.values("page"))).values_list("pk", flat=True)[:most]


def _perhaps_let_in(run: Run, unseen: QuerySet[Page], most: int) -> Iterator[int]:
    """The pages that a firewall had challenged, once it has let the whole sample through."""
    if is_challenged(run.product) and run.done and not run.results.filter(outcome=Outcome.CHALLENGED).exists():
        yield from unseen.filter(outcome=Outcome.CHALLENGED).values_list("pk", flat=True)[:most]
