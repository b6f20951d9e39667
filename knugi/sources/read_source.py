"""Reading whatever an import was given: a file's content, a storage address or a web address."""

from dataclasses import dataclass

from django.conf import settings

from knugi.hosts.polite import PoliteFetcher
from knugi.messages import Message, Refusal
from knugi.models import Product, Task
from knugi.net.urls import normalise
from knugi.sources.addresses import is_web
from knugi.sources.collector import TooMany, UrlCollector
from knugi.sources.formats import MAX_BYTES
from knugi.sources.web import WebSource
from knugi.storage import read_bytes


@dataclass(frozen=True)
class SourceSpec:
    """`follow_links` is as for `WebSource`."""

    address: str = ""
    name: str = ""  # of the file that `data` came from
    data: bytes | None = None
    column: str = ""
    follow_links: bool | None = None
    confined: bool = True


def read_source(collector: UrlCollector, product: Product, origin: SourceSpec) -> Refusal | None:
    """Fill the collector, or refuse. Returns what broke the source off, if its first part is still worth adding."""
    broken = None
    work = collector.work
    # Only a pass waits for a site that restarts. A person would rather hear at once that an address fails.
    with PoliteFetcher(
        work.heartbeat, product, work.sleep, waits_for=lambda url: work.task.trigger == Task.Trigger.CRON
    ) as fetcher:
        web = WebSource(collector, fetcher, follow_links=origin.follow_links)
        children: list[str] = []
        try:
            if is_web(origin.address):
                web.read(normalise(origin.address), children, origin.column)
            else:
                media_type = "text/csv" if (origin.name or origin.address).lower().endswith(".csv") else ""
                collector.document(_content(origin), children, column=origin.column, content_type=media_type)
        except Refusal as refusal:
            if isinstance(refusal, TooMany) or not (collector.found_urls or children):
                if collector.mentions:
                    _check_patterns(collector)
                raise
            broken = refusal
            collector.mark_partial(refusal.message)
        web.sitemaps.read(children)
    if collector.mentions:
        _check_patterns(collector)
        return broken
    if collector.outcome.failed:
        raise Refusal("No URL was found, and %(count)s sitemaps could not be read.", count=collector.outcome.failed)
    raise broken or Refusal("The source lists no URL.")


def _check_patterns(collector: UrlCollector) -> None:
    """An include pattern that matches nothing is most likely mistyped."""
    unmatched = [] if collector.outcome.start_page else collector.unmatched_patterns
    if unmatched and len(unmatched) == len(collector.patterns.include):
        raise Refusal(
            "No URL in the source matches an include pattern (%(patterns)s), so nothing was added.",
            patterns=", ".join(pattern.text for pattern in unmatched),
        )
    for pattern in unmatched:
        collector.note(Message("No URL matches the include pattern “%(pattern)s”.", pattern=pattern.text))


def _content(origin: SourceSpec) -> bytes:
    if origin.data is not None:
        return origin.data
    return read_bytes(origin.address, settings.DATA_DIR, limit=MAX_BYTES, confined=origin.confined)
