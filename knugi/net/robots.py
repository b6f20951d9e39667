"""robots.txt, as RFC 9309 reads it."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from w3lib.encoding import read_bom

from knugi.net.fetch import Fetch
from knugi.net.identity import ANONYMOUS, ROBOTS_TOKEN, Identity
from knugi.net.robots_rules import Rules
from knugi.net.urls import target_of

if TYPE_CHECKING:
    from knugi.net.client import Client

GOOGLEBOT = "Googlebot"
MAX_ROBOTS_BYTES = 500 * 1024
MAX_CRAWL_DELAY = 60.0

# The misspellings are those that Google forgives, and it forgives a missing colon too.
_FIELDS = {
    **dict.fromkeys([b"user-agent", b"useragent", b"user agent"], "agent"),
    **dict.fromkeys([b"disallow", b"dissallow", b"dissalow", b"disalow", b"diasllow", b"disallaw"], "disallow"),
    **dict.fromkeys([b"sitemap", b"site-map"], "sitemap"),
    b"allow": "allow",
    b"crawl-delay": "delay",
}
_LINE = re.compile(rb"(%b)(?:\s*:(.*)|\s+(\S+)$)" % b"|".join(_FIELDS), re.IGNORECASE)
_AGENT = re.compile(rb"\*(?!\S)|[\w-]+")
_SECONDS = re.compile(rb"[0-9]*\.?[0-9]+")

Record = tuple[str, bytes]  # a line's field and value
Group = list[tuple[bytes, bool]]  # each rule's pattern, and whether it allows


class Robots:
    """One origin's robots.txt. Made without `parse`, it allows everything."""

    def __init__(self) -> None:
        self.text = ""
        self.crawl_delay = 0.0
        self.sitemaps: list[str] = []
        self._groups: dict[str, list[Group]] = {}
        self._rules: dict[str, Rules] = {}

    @classmethod
    def parse(cls, body: bytes) -> "Robots":
        records = directives(body)
        robots = cls()
        robots.text = body.decode(read_bom(body)[0] or "utf-8", errors="replace").removeprefix("\ufeff")
        robots._groups = _groups(records)
        robots.crawl_delay = _crawl_delay(records, robots._name_for(ROBOTS_TOKEN))
        sitemaps = (value.decode(errors="replace") for field, value in records if field == "sitemap" and value)
        robots.sitemaps = list(dict.fromkeys(sitemaps))
        return robots

    def allows(self, url: str, agent: str = ROBOTS_TOKEN) -> bool:
        """Whether the crawler with that product token may fetch a normalised URL."""
        if agent not in self._rules:
            rules = [rule for group in self._groups.get(self._name_for(agent), []) for rule in group]
            self._rules[agent] = Rules([*rules, *_index_folders(rules)] if agent == GOOGLEBOT else rules)
        target = target_of(url)
        return target == "/robots.txt" or self._rules[agent].allows(target)

    def _name_for(self, agent: str) -> str:
        return agent.lower() if agent.lower() in self._groups else "*"


def _index_folders(rules: Group) -> Iterator[tuple[bytes, bool]]:
    """To Google, allowing a folder's index.htm or index.html also allows the folder's own address."""
    for pattern, allows in rules:
        folder, slash, name = pattern.rpartition(b"/")
        if allows and slash and name.startswith(b"index.htm"):
            yield folder + b"/$", True


def _groups(records: list[Record]) -> dict[str, list[Group]]:
    """The groups that name each crawler. Only a rule ends a run of User-agent lines."""
    groups: dict[str, list[Group]] = defaultdict(list)
    group: Group = []
    for field, value in records:
        if field == "agent":
            if group:
                group = []
            named = groups[_agent(value)]
            if not named or named[-1] is not group:
                named.append(group)
        elif field in ("allow", "disallow"):
            group.append((value, field == "allow"))
    return dict(groups)


def _crawl_delay(records: list[Record], name: str) -> float:
    """A delay is no rule and so ends no group, but it is meant only for the crawlers named just above it."""
    longest, ours, naming = 0.0, False, False
    for field, value in records:
        if field == "agent":
            ours = (ours and naming) or _agent(value) == name
        elif field == "delay" and ours and (seconds := _SECONDS.match(value)):
            longest = max(longest, float(seconds[0]))
        if field != "sitemap":
            naming = field == "agent"
    return min(longest, MAX_CRAWL_DELAY)


def _agent(value: bytes) -> str:
    token = _AGENT.match(value)
    return token[0].decode().lower() if token else ""


def directives(body: bytes) -> list[Record]:
    """All that the file tells a crawler, without its comments and its layout."""
    return list(_records(body))


def _records(body: bytes) -> Iterator[Record]:
    """Each known field with its value. Values stay bytes, since a rule in Shift_JIS names a path in Shift_JIS."""
    cut = len(body) > MAX_ROBOTS_BYTES
    body = body[: MAX_ROBOTS_BYTES + 1]
    if encoding := read_bom(body)[0]:
        body = body.decode(encoding, errors="ignore").encode()
    lines = body.splitlines()
    if cut and not body.endswith((b"\n", b"\r")):
        lines.pop()  # the start of a rule would match more than the whole
    for line in lines:
        if found := _LINE.match(line.removeprefix(codecs.BOM_UTF8).partition(b"#")[0].strip()):
            yield _FIELDS[found[1].lower()], (found[2] or found[3] or b"").strip()


def read_robots(client: "Client", origin: str, identity: Identity = ANONYMOUS) -> tuple[Robots | None, Fetch]:
    """An origin's robots.txt, or None when it cannot be had and so nothing may be crawled; and how asking went."""
    fetch = client.get(f"{origin}/robots.txt", identity, max_bytes=MAX_ROBOTS_BYTES + 1, truncate=True)
    if fetch.ok:
        return Robots.parse(fetch.body), fetch
    if fetch.outcome == "robots_blocked":  # the file is at a shunned site
        return Robots() if fetch.redirects else Robots.parse(f"User-agent: {ROBOTS_TOKEN}\nDisallow: /".encode()), fetch
    if fetch.challenge:
        return None, fetch
    status = fetch.final_status or 0
    # A redirect that leads nowhere counts as a missing file (RFC 9309, 2.3.1.2).
    missing = (300 <= status < 500 and status != 429) or (fetch.outcome == "address_blocked" and bool(fetch.redirects))
    return Robots() if missing else None, fetch
