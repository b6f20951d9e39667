"""Whether the top file of a site's sitemap can still be read, by its start, and whether it has new pages."""

from itertools import chain

from django.utils import timezone

from knugi.audit import Problem
from knugi.db.locking import exclusive
from knugi.discovery.new_pages import SitemapNews
from knugi.findings.confirm import SecondLook
from knugi.findings.store import close, reconcile_product
from knugi.hosts.polite import PoliteFetcher, unfetched
from knugi.messages import Message, Refusal
from knugi.models import Run, SpotState
from knugi.models.sources import Source
from knugi.net.fetch import Fetch
from knugi.net.urls import readable
from knugi.sources.addresses import is_web, names_document
from knugi.sources.formats.document import read_document
from knugi.sources.formats.entries import Child, Listed

_CODE = "sitemap_broken"
_START_BYTES = 256 * 1024
# These cannot be read from their start alone.
_ARCHIVES = (".xlsx", ".zip")


def check_sitemap(run: Run, fetcher: PoliteFetcher) -> None:
    """A sitemap that was never seen to work is no break."""
    source, state = Source.of(run.product), SpotState.objects.filter(product=run.product_id)
    lasting = run.product.findings.lasting().filter(page=None)
    url = _top_file(source, run.options["origin"], fetcher)
    known = lasting.filter(code=_CODE)
    if not url:
        close(known)
        return
    has_worked = source.filled_sitemaps and url in (source.address, *source.filled_sitemaps)
    has_worked = has_worked or state.filter(sitemap_read_for=source.address).exists()
    problems = _problems(top := start_of_sitemap(url, fetcher))
    is_sound = not problems
    if problems and not known.exists():
        if not has_worked or lasting.filter(code="source_unreadable").exists():
            return
        second_look = SecondLook(run.product, run.retries)
        problems = second_look.settle(problems, lambda: _problems(start_of_sitemap(url, fetcher)), list, fetcher.sleep)
    with exclusive():
        if not problems:
            state.update(sitemap_read_for=source.address)
        reconcile_product(run.product.pk, known, problems, [_CODE], timezone.now())
    if is_sound:
        SitemapNews(run, source, fetcher).add(top, is_cut=len(top.body) >= _START_BYTES)


def _top_file(source: Source, origin: str, fetcher: PoliteFetcher) -> str:
    """The kept source, or the first sitemap that robots.txt names, or one that the last sync found."""
    if is_web(source.address) and names_document(source.address) and not source.address.endswith(_ARCHIVES):
        return source.address
    return next(chain(fetcher.sitemaps_of(origin), filter(is_web, source.filled_sitemaps)), "")


def start_of_sitemap(url: str, fetcher: PoliteFetcher) -> Fetch:
    return fetcher.get(url, _START_BYTES, truncate=True)


def _problems(fetch: Fetch) -> list[Problem]:
    if fetch.is_inconclusive:
        raise unfetched(fetch)
    fault = _why_unreadable(fetch) if fetch.ok else unfetched(fetch).message
    # Without a key, it stays one finding when the sitemap is mended by giving it another address.
    return [Problem(_CODE, "", {"reason": fault.dump()})] if fault else []


def _why_unreadable(fetch: Fetch) -> Message | None:
    try:
        entries = read_document(fetch.body, base=fetch.final_url, content_type=fetch.content_type)
        if any(isinstance(entry, Listed | Child) for entry in entries):
            return None
        reason = Message("It lists nothing.")
    except Refusal as refusal:
        reason = refusal.message
    return Message("%(url)s: %(reason)s", url=readable(fetch.url), reason=reason)
