"""The versions of a site's robots.txt, and what changed between them."""

from datetime import datetime
from difflib import unified_diff
from itertools import islice, pairwise
from typing import NamedTuple

from knugi.audit import thresholds
from knugi.db.locking import exclusive
from knugi.hosts.polite import PoliteFetcher
from knugi.messages import Message
from knugi.models import Page, Product, RobotsVersion, Run, Task
from knugi.net.robots import GOOGLEBOT, directives

KEPT_VERSIONS = 20
_SHOWN_LINES = 200


class RobotsChange(NamedTuple):
    """`lines` are those of a unified diff, each starting with +, -, @ or a space."""

    origin: str
    seen_at: datetime
    lines: list[str]
    # How many more lines the diff has.
    left_out: int


def keep_robots(run: Run, fetcher: PoliteFetcher) -> None:
    """Some pages that a new version has come to bar are left in the run's option `newly_barred`."""
    origin = run.options["origin"]
    robots = fetcher.robots_of(f"{origin}/")
    text = robots.text.replace("\0", "")
    versions = run.product.robots_versions.order_by("-pk")
    last = versions.filter(origin=origin).first()
    # Comments may hold the time of the request, and so may an HTML page that is sent in the file's place.
    if last and directives(last.text.encode()) == directives(text.encode()):
        return
    indexable = Page.objects.current().filter(product=run.product_id, verdict="indexable", url__startswith=f"{origin}/")
    barred = (pk for pk, url in indexable.values_list("pk", "url") if not robots.allows(url, GOOGLEBOT))
    run.options["newly_barred"] = list(islice(barred, thresholds.FOLLOW_UP_PAGES))
    with exclusive():
        RobotsVersion.objects.create(product=run.product, origin=origin, text=text)
        versions.filter(pk__in=list(versions.values_list("pk", flat=True)[KEPT_VERSIONS:])).delete()
        if last:
            run.log(Message("%(url)s has changed.", url=f"{origin}/robots.txt"))
            Task.objects.filter(pk=run.pk).update(quiet=False)


def robots_changes(product: Product) -> list[RobotsChange]:
    """The newest first."""
    versions = product.robots_versions.order_by("origin", "pk")
    changes = [
        RobotsChange(new.origin, new.seen_at, *_diff(old.text, new.text))
        for old, new in pairwise(versions)
        if old.origin == new.origin
    ]
    return sorted(changes, key=lambda change: change.seen_at, reverse=True)


def _diff(old: str, new: str) -> tuple[list[str], int]:
    """The diff's first lines, without the two that name the files, and the number of the others."""
    lines = list(unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:]
    return lines[:_SHOWN_LINES], len(lines[_SHOWN_LINES:])
