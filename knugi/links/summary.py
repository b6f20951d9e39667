"""What a product's links screen shows without reading every link."""

from collections import Counter, defaultdict
from heapq import nlargest

from knugi.audit.spelling import site_of
from knugi.db.locking import exclusive
from knugi.extract.link_list import FILES, LINK
from knugi.links.graph import Target
from knugi.links.positions import Positions
from knugi.links.targets import Targets
from knugi.models import Product
from knugi.models.links import LinkSummary
from knugi.net.urls import names_a_file

MOST_HOSTS = 100
MOST_UNLISTED = 1000


def save_summary(targets: Targets, positions: Positions) -> None:
    graph = targets.graph
    hosts: defaultdict[str, Counter[bool]] = defaultdict(Counter)
    unlisted = []
    retired = set(graph.product.pages.filter(retired=True).values_list("url", flat=True))
    for target in graph.targets:
        if target.url in graph.pages:
            continue
        if (site := site_of(target.url)) not in targets.own_sites:
            hosts[site][target.kind in FILES] += 1
        elif target.url not in retired and _may_be_a_page(target, targets) and not positions.leads_to_a_page(target):
            unlisted.append(target)
    summary = LinkSummary(
        product=graph.product,
        targets=len({target.url for target in targets.asked}),
        checked=len({target.url for target in targets.asked if targets.known(target).checked_at}),
        hosts=nlargest(MOST_HOSTS, ((site, n[True], n[False]) for site, n in hosts.items()), lambda row: row[1:]),
        unlisted=[(each.url, each.uses) for each in nlargest(MOST_UNLISTED, unlisted, lambda each: each.uses)],
    )
    with exclusive():
        if Product.objects.filter(pk=graph.product.pk).exists():
            summary.save()


def _may_be_a_page(target: Target, targets: Targets) -> bool:
    if target.kind != LINK or not target.followed:
        return False
    known = targets.known(target)
    if known.checked_at:
        return bool(known.answer and known.answer.html and not (known.answer.fault or known.answer.leads_to))
    return not names_a_file(target.url)
