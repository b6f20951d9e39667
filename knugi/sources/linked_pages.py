"""Pages that the product's pages link to, and that are not in its list."""

from typing import Any, NamedTuple

from django.utils import timezone

from knugi.db.locking import exclusive
from knugi.extract.link_list import LINK
from knugi.hosts.polite import PoliteFetcher
from knugi.links.checking import ask_for, save_answer_of
from knugi.links.graph import NOTHING_KNOWN
from knugi.links.lookup import page_ids
from knugi.links.site import known_of
from knugi.links.summary import may_be_a_page
from knugi.messages import Message
from knugi.models import Product, Task
from knugi.models.links import LinkSummary
from knugi.models.sources import Source
from knugi.net.patterns import Patterns
from knugi.sources.pages import add_pages
from knugi.tasks.work import Work


class LinkedPage(NamedTuple):
    url: str
    links: int
    # It has answered as a page. Otherwise it has yet to be checked.
    is_live: bool


def linked_pages(product: Product) -> list[LinkedPage]:
    """As of the last run, without those that are known to be dead. The product's patterns apply."""
    found = dict(LinkSummary.objects.filter(product=product).values_list("unlisted", flat=True).first() or [])
    source, listed, known = Source.of(product), page_ids(product.pk, found), known_of(product.pk, found)
    patterns = Patterns(source.include, source.exclude)
    return [
        LinkedPage(url, links, bool(known.get(url, NOTHING_KNOWN).answer))
        for url, links in sorted(found.items(), key=lambda row: (-row[1], row[0]))
        if url not in listed and patterns.allows(url) and may_be_a_page(url, known.get(url, NOTHING_KNOWN))
    ]


def add_linked_pages(product: Product, owner: Any = None) -> tuple[int, Task | None]:
    """Returns how many were added at once, and the task that checks the others and adds those that answer."""
    pages = linked_pages(product)
    added = add_pages(product, (page.url for page in pages if page.is_live))
    if all(page.is_live for page in pages):
        return added, None
    with exclusive():
        tasks = Task.objects.live().filter(product=product, kind=Task.Kind.LINKED)
        return added, tasks.first() or Task.objects.create(product=product, kind=Task.Kind.LINKED, owner=owner)


def check_and_add(work: Work) -> None:
    """What has answered is added even when the task stops early."""
    if not (product := work.task.product):
        return
    unchecked = [page.url for page in linked_pages(product) if not page.is_live]
    try:
        with PoliteFetcher(work.heartbeat, product, work.sleep) as fetcher:
            for done, url in enumerate(unchecked):
                work.progress(done, len(unchecked))
                answer = ask_for(LINK, url, product, fetcher)
                with work.transaction():
                    save_answer_of(product.pk, url, answer, timezone.now())
    finally:
        added = add_pages(product, (page.url for page in linked_pages(product) if page.is_live))
    work.task.done = work.task.total = len(unchecked)
    left = max(0, len(unchecked) - added)
    work.task.note(
        "added",
        Message(
            "Pages added: %(added)s. Left out, since they did not answer as pages: %(left)s.", added=added, left=left
        ),
    )
