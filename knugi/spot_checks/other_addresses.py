"""Whether a site's `http://` address, and the other of its `www.` and its bare name, still redirect as they did."""

import re

from django.utils import timezone

from knugi.audit import Problem
from knugi.db.locking import exclusive
from knugi.findings.confirm import SecondLook
from knugi.findings.store import close, reconcile_product
from knugi.hosts.polite import PoliteFetcher, unfetched
from knugi.messages import Message
from knugi.models import Run, SpotState
from knugi.net.fetch import Fetch
from knugi.net.urls import bare_host_of, host_of, origin_of, readable
from knugi.tampering.views import domain_of

_CODE = "site_redirect_lost"
# A name with a dot and a top-level domain, which an IP address lacks.
_DOMAIN = re.compile(r".+\.[a-z][a-z0-9-]*")


def other_addresses(origin: str) -> list[str]:
    """The front pages by which visitors also reach the site at this origin."""
    host = host_of(origin)
    if not _DOMAIN.fullmatch(host):
        return []
    others = [f"http://{host}/"] if origin == f"https://{host}" else []
    if host.startswith("www.") and _DOMAIN.fullmatch(host.removeprefix("www.")):
        others.append(origin.replace("://www.", "://", 1) + "/")
    elif host == domain_of(origin):  # nobody expects a www. before shop.example.com
        others.append(origin.replace("://", "://www.", 1) + "/")
    return others


def check_other_addresses(run: Run, fetcher: PoliteFetcher) -> None:
    origin = run.options["origin"]
    urls = other_addresses(origin)
    close(run.product.findings.filter(page=None, code=_CODE).exclude(key__in=urls))
    for url in urls:
        _check(run, url, origin, fetcher)


def _check(run: Run, url: str, origin: str, fetcher: PoliteFetcher) -> None:
    """An address that never redirected is no break, and nor is one that has come to lead to the site itself."""
    state = SpotState.objects.get(product=run.product_id)
    known = run.product.findings.lasting().filter(page=None, code=_CODE, key=url)
    before = state.redirects.get(url)

    def problems_of(fetch: Fetch) -> list[Problem]:
        if not before or _destination(fetch) in (before, origin):
            return []
        return [Problem(_CODE, url, {"url": url, "before": before, "reason": _instead(fetch).dump()})]

    fetch = _follow(url, origin, fetcher)
    if not known.exists():
        second_look = SecondLook(run.product, run.retries)
        fetch = second_look.settle(fetch, lambda: _follow(url, origin, fetcher), problems_of, fetcher.sleep)
    if fetch.is_inconclusive:
        return
    problems = problems_of(fetch)
    with exclusive():
        if not problems and (destination := _destination(fetch)):
            state.redirects[url] = destination
            state.save(update_fields=["redirects"])
        reconcile_product(run.product.pk, known, problems, [_CODE], timezone.now())


def _follow(url: str, origin: str, fetcher: PoliteFetcher) -> Fetch:
    """Only from one of the site's other addresses to the next. Where they lead in the end is not fetched."""

    def is_another_address(target: str) -> bool:
        return origin_of(target) != origin and bare_host_of(target) == bare_host_of(url)

    return fetcher.get(url, 1, truncate=True, allow=is_another_address)


def _destination(fetch: Fetch) -> str | None:
    """The other origin that it redirects to."""
    arrives = not fetch.cause and origin_of(fetch.final_url) != origin_of(fetch.url)
    return origin_of(fetch.final_url) if arrives else None


def _instead(fetch: Fetch) -> Message:
    if _destination(fetch):
        return Message("It now redirects to %(url)s.", url=readable(fetch.final_url))
    return Message("It now answers by itself.") if fetch.ok else unfetched(fetch).message
