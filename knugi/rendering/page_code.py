"""What a crawl does for the browser check: it notes when a page's code changes, and asks before it calls a tag lost."""

import re
import threading
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing, suppress
from functools import cached_property
from typing import NamedTuple
from zlib import crc32

from cachetools import TTLCache

from knugi.audit.records import Observation
from knugi.db.clock import Clock
from knugi.extract import PageFacts
from knugi.extract.facts import HEADER
from knugi.hosts.client import PoliteClient, make_client
from knugi.models import Host, Page, Product
from knugi.models.browser_checks import BrowserCheck, PageFingerprint
from knugi.net.budget import Budget, OverBudget
from knugi.net.fetch import Fetch
from knugi.rendering import limits
from knugi.rendering.installation import CannotStart, has_browser_check, what_to_install
from knugi.rendering.visiting import VisitRequests, visit_page

_ELEMENT = re.compile(
    rb"<(?:(script|style)\b([^>]*+)>?((?:[^<]++|<(?!/\1))*+)(?:</\1)?|(link|base|html|body)\b([^>]*+))", re.I
)
_ATTRIBUTE = re.compile(
    rb"""\b(?:src|href|rel|type|media|integrity|crossorigin|style|onload|hidden|disabled|defer|async)\b"""
    rb"""(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|\S*+))?""",
    re.I,
)
# What may differ at each request: a time in an address, a script's data, and a generated name in a style.
_TIME = re.compile(rb"(?<=[?=])\d{8,}")
_DATA = re.compile(rb""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|[\d\s,.:-]++""")
_GENERATED = re.compile(rb"\b(?=[a-zA-Z_]*+\d)\w{5,}+")
_OF_CACHES = (f"{HEADER}cache-control", f"{HEADER}vary")

# By task, its budget for asking about tags, and what the browser has answered for each group.
_asked: TTLCache[Hashable, tuple[Budget, dict[Hashable, list[str]]]] = TTLCache(1000, limits.CACHE_SECONDS)
_lock = threading.Lock()


def fingerprint(body: bytes, facts: PageFacts) -> int:
    """Of a page's scripts, styles and headers. It is a sum, so one edit moves those of all pages by the same amount."""
    named = facts.get("named", {}).items()
    headers = (f"{name}{value}".encode() for name, value in named if name.startswith(HEADER) and name not in _OF_CACHES)
    return sum(map(crc32, {*headers, *_code_in(body)}))


def _code_in(body: bytes) -> Iterator[bytes]:
    for name, attributes, content, other, its_attributes in _ELEMENT.findall(body):
        tag = _TIME.sub(b"", b"".join(_ATTRIBUTE.findall(attributes or its_attributes)))
        if name.lower() == b"style":
            yield tag + _GENERATED.sub(b"", content)
        elif name and not re.search(rb"type=.?(?:application/[\w+]*json|text/[\w-]*(?:template|html))", tag):
            yield tag + _DATA.sub(b"", content)
        elif other and (other.lower() != b"link" or re.search(rb"stylesheet|modulepreload|onload", tag)):
            yield tag


class _Known(NamedTuple):
    group: int | None
    fingerprint: int | None
    tags: list[str] | None
    lost_tags: list[str] | None


class PageCode:
    """For a product without the browser check it does nothing."""

    def __init__(self, product: Product, client: PoliteClient) -> None:
        self._product, self._client = product, client
        self._known: dict[str, _Known] = {}

    @cached_property
    def _is_wanted(self) -> bool:
        return has_browser_check(self._product)

    def prepare(self, urls: Sequence[str]) -> None:
        """This alone needs the database."""
        if not self._is_wanted:
            return
        if not self._known:
            self._clock = Clock()
            self._scripted: defaultdict[int | None, set[str]] = defaultdict(set)
            checks = BrowserCheck.objects.filter(product=self._product.pk)
            for group, tags in checks.values_list("page__group", "sound__scripted_tags"):
                self._scripted[group].update(tags or ())
        pages = Page.objects.filter(product=self._product.pk, url__in=urls)
        columns = "url", "group", "fingerprint__value", "facts__data__tags", "memory__was__tags"
        self._known |= {url: _Known(*known) for url, *known in pages.values_list(*columns)}

    def read(self, host: Host, url: str, fetch: Fetch, facts: PageFacts, seen: Observation) -> None:
        """Gives `seen` a fingerprint that is new, and `facts` the page's former tags that its scripts now load."""
        if not (known := self._known.get(url)):
            return
        if (value := fingerprint(fetch.body, facts)) != known.fingerprint:
            seen.fingerprint = value, None if known.fingerprint is None else value - known.fingerprint
        sent, loaded = {*facts.get("tags", ())}, self._scripted[known.group]
        if {*(known.tags or ())} - sent - loaded:
            loaded = loaded.union(self._ask_browser(host, fetch, known.group))
        if kept := loaded & {*(known.tags or ()), *(known.lost_tags or ())}:
            facts["tags"] = sorted(sent | kept)

    def _ask_browser(self, host: Host, fetch: Fetch, group: int | None) -> list[str]:
        """Once for each group in a run, outside the budget of a spot check."""
        task = self._client.task
        with _lock:
            budget, answers = _asked.setdefault(task, (Budget(limits.REQUESTS), {}))
        if group not in answers and not what_to_install():
            answers[group] = []
            with closing(make_client()) as client, suppress(CannotStart, OverBudget):
                polite = PoliteClient(task, client, self._product, self._client.interval, self._clock)
                if visit := visit_page(
                    fetch, VisitRequests(polite, host, fetch.final_url, budget, task), self._product
                ):
                    answers[group] = visit.scripted_tags
        return answers.get(group, [])


def record_fingerprints(pages: Sequence[tuple[Page, Observation]]) -> None:
    rows = [
        PageFingerprint(page=page, product_id=page.product_id, value=seen.fingerprint[0], change=seen.fingerprint[1])
        for page, seen in pages
        if seen.fingerprint
    ]
    changing = ["value", "change"]
    PageFingerprint.objects.bulk_create(rows, update_conflicts=True, unique_fields=["page"], update_fields=changing)
