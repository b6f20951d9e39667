"""Which part of Search Console is a product's. A site here is a host or a folder, as an address that ends in `/`."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from knugi.audit.spelling import site_of
from knugi.messages import Refusal
from knugi.net.urls import host_of, normalise, origin_of, target_of

_DOMAIN = "sc-domain:"
# A filter of the API has room for 4,096 characters.
_MOST_SITES = 20


def folder_of(address: str) -> str:
    """The site that begins at an address, such as https://example.com/shop/ for its /shop or /shop/index.html."""
    folder, _, name = address.partition("?")[0].rpartition("/")
    return f"{folder}/{name}/" if name and "." not in name else f"{folder}/"


def sites_of(address: str, urls: Iterable[str], others: Iterable[str]) -> list[str]:
    """A product's sites, the main one first: of those on the host of its `address`, that with the most pages.

    Pages outside the address bring their hosts in, unless one of the `others`, which are not its own, is on that host.
    """
    own, taken = address and folder_of(address), set(map(site_of, others))
    inside = re.compile(pattern_of([own])) if own else None
    pages = Counter({own: 0} if own else {})
    for url in urls:
        if inside and inside.match(url):
            pages[origin_of(url) + target_of(own)] += 1
        elif site_of(url) not in taken:
            pages[origin_of(url) + "/"] += 1
    sites = [site for site, _ in pages.most_common(_MOST_SITES)]
    return sorted(dict.fromkeys([*sites, own]), key=lambda site: site_of(site) != site_of(own)) if own else sites


def pattern_of(sites: Sequence[str]) -> str:
    """Matches their addresses under either scheme, with or without www. Python and Google's RE2 read it alike."""
    places = dict.fromkeys(re.escape(site_of(site) + target_of(site)[:-1]) for site in sites)
    return rf"^https?://(www\.)?({'|'.join(places)})([/?#]|$)"


@lru_cache
def spelled(name: str) -> str:
    """A property's name in one spelling, for comparing."""
    name = name.strip()
    try:
        if name.lower().startswith(_DOMAIN):
            return _DOMAIN + host_of(normalise(f"https://{name[len(_DOMAIN) :]}"))
        return normalise(name).removesuffix("/") + "/"
    except Refusal:
        raise Refusal("Name a property as https://example.com/ or as sc-domain:example.com.") from None


def covers(name: str, url: str) -> bool:
    name = spelled(name)
    if name.startswith(_DOMAIN):
        return f".{host_of(url)}".endswith("." + name.removeprefix(_DOMAIN))
    return url.startswith(name)


def is_within(name: str, sites: Sequence[str]) -> bool:
    """Whether the property holds nothing but addresses of these sites."""
    return bool(re.match(pattern_of(sites), spelled(name)))


def best_property(names: Iterable[str], sites: Sequence[str]) -> str:
    """Of those that cover the main site, the one that covers the most sites, and then the narrowest. "" if none."""

    def fit(name: str) -> tuple[int, bool, int]:
        return sum(covers(name, site) for site in sites), not name.startswith(_DOMAIN), len(name)

    return max((name for name in names if covers(name, sites[0])), key=fit, default="")
