"""The sitemaps that robots.txt has come to name, which may list an intruder's pages, and the end of such a flood."""

from contextlib import suppress
from datetime import timedelta
from random import shuffle

from django.utils import timezone

from knugi.db.locking import exclusive
from knugi.hosts.polite import PoliteFetcher, is_in_trouble, unfetched
from knugi.links.lookup import page_ids
from knugi.messages import Refusal
from knugi.models import Run
from knugi.models.sources import Source
from knugi.models.spot_checks import IntruderSign, TamperingState
from knugi.sources.formats import Child, Listed, read_document
from knugi.sources.syncing import start_sync_for, syncs_of
from knugi.spot_checks.sitemap import start_of_sitemap
from knugi.tampering.floods import SOURCE, without_floods
from knugi.tampering.signs import FLOOD, clear, lasting_signs

# While the kept source has a flood, it is read this often, so that its end is heard between run days.
_SYNC_GAP = timedelta(hours=6)


def check_new_sitemaps(run: Run, fetcher: PoliteFetcher) -> None:
    """Read one sitemap that is new, and those that have a flood."""
    product, named = run.product, fetcher.sitemaps_of(run.options["origin"])
    state = TamperingState.of(product)
    flooded = {place for sign in lasting_signs(product).filter(kind=FLOOD) for place in sign.places}
    for url in flooded - {SOURCE, *named}:
        clear(product, FLOOD, url)
    unaccepted = IntruderSign.objects.lasting().unaccepted().filter(product=product, kind=FLOOD)
    watched = {place for sign in unaccepted for place in sign.places} if flooded else set()
    if SOURCE in watched:
        _sync_if_due(run)
    sound = set(named) if state.sitemaps is None else set(state.sitemaps).intersection(named)
    new = [url for url in named if url not in sound and url not in flooded]
    shuffle(new)  # or one that always fails would keep the others waiting
    for url in [*new[:1], *sorted(watched.intersection(named))]:
        if (listed := _listed(url, fetcher)) is not None:
            known = page_ids(product.pk, listed)
            urls = [each for each in listed if each not in known]
            if without_floods(product, fetcher, urls, url) == urls:
                sound.add(url)
    if sorted(sound) != state.sitemaps:
        state.sitemaps = sorted(sound)
        with exclusive():
            state.store("sitemaps")


def _listed(url: str, fetcher: PoliteFetcher, *, may_be_index: bool = True) -> list[str] | None:
    """The pages at its start, or at that of the last sitemap that it names. None when it is at an intruder's site."""
    fetch = start_of_sitemap(url, fetcher)
    if fetch.outcome == "robots_blocked":
        return None
    if is_in_trouble(fetch):
        raise unfetched(fetch)
    pages, children = [], []
    with suppress(Refusal):  # it is cut short, or is no sitemap
        for entry in read_document(fetch.body, base=fetch.final_url, content_type=fetch.content_type):
            if isinstance(entry, Listed):
                pages.append(entry.url)
            elif isinstance(entry, Child):
                children.append(entry.url)
    return _listed(children[-1], fetcher, may_be_index=False) if children and may_be_index else pages


def _sync_if_due(run: Run) -> None:
    since = run.created_at if run.options.get("cause") else timezone.now() - _SYNC_GAP
    with exclusive():
        if not Source.of(run.product).address:
            clear(run.product, FLOOD, SOURCE, is_fixed=False)
        elif not syncs_of(run.product).filter(created_at__gte=since).exists():
            start_sync_for(run, {"run": run.pk})  # so that “Check again” waits for it
