"""A page's parts: the tags of its head, its headers, its forms, the hosts that it loads from, and its button to buy.

Whatever may differ at each request, such as a token, a nonce or a time, is written as `*`.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

from stringzilla import contains
from turbohtml import Element

from knugi.extract.dom import Dom
from knugi.extract.facts import HEADER, IN_STOCK, LINK_TAG, META, SOLD_OUT, Headers, PageFacts
from knugi.extract.link_list import FILES, LINK, SCRIPT
from knugi.extract.robots import AGENTS
from knugi.extract.text import MAX_NAME, resolve, tidy
from knugi.net.urls import origin_of

MAX_PARTS = 100  # tags and headers
MAX_VALUES = 10  # of one name
MAX_FORMS = 20
MAX_HOSTS = 50
# In characters. A longer text is a sentence, and no label.
MAX_LABEL = 40

_Links = Sequence[tuple[str, str, str, bool]]

# These have fields of their own, or are the business of the link checks, or only make a page load sooner.
_OTHER_METAS = {"description", *AGENTS}
_OTHER_LINKS = re.compile("canonical|stylesheet|preload|prefetch|preconnect|prerender|next|prev")
_BINDING_HEADERS = {
    *("content-security-policy", "content-security-policy-report-only", "strict-transport-security"),
    *("x-frame-options", "x-content-type-options", "referrer-policy", "permissions-policy"),
    *("cross-origin-opener-policy", "cross-origin-embedder-policy", "cross-origin-resource-policy"),
    *("access-control-allow-origin", "content-language", "content-disposition", "cache-control", "vary"),
}
_WORDED = re.compile(r"(?:og|twitter|product):|keywords$|author$|generator$|theme-color$|.*verif")
_PASSING = re.compile(
    "token|nonce|[cx]srf|session|request|trac(?:e|ing)|baggage|visitor|(?<!vali)date|time|modified|revised|expir"
)
_STAMP = re.compile(r"\d\d:\d\d:\d\d|(?<![\w+/.-])(?=[a-z_+/.-]*+\d)[\w+/.-]{6,}+=*|[\w+/]{20,}+=*", re.I | re.A)
# A cache counts an age down, and a policy names the page's nonce, its scripts' hashes and where to report this view.
_PASSING_IN_HEADER = re.compile(r"(?<='nonce-)[^']+|(?<='sha\d{3}-)[^']+|(?<=report-uri )[^;]+|(?<=report-to )[^;]+")
_AGE = re.compile(r"(?<==)\d+")
_QUERY = re.compile(r"[?#;]")
_ID = re.compile(r"(?<=/)(?:\d++|(?=[^/\d]*+\d)[^/.]{10,}+|[^/.]{32,}+)(?=[/.]|$)")
_CONTROLS = "button,textarea,select,input:not([type=hidden i])"
_FORM_SERVICE = re.compile(
    r"(?<![a-z])forms?(?![a-z])|(?:hs|type|jot|cognito|mail|paper)forms?\b|form(?:run|zu|stack|bridge|ok|assembly)"
    r"|tally\.so|wufoo|marketo|pardot|tayori|calendly|buy-button|klaviyo|mailchimp|disqus|giscus|utteranc"
    r"|cse\.google|docsearch|algolia"
)
_PLAYERS = re.compile("youtube|vimeo|googletagmanager|doubleclick|/maps")
_BUY = re.compile(
    r"add to (?:cart|bag|basket)|buy (?:it )?now|(?:カート|かご|カゴ)[にへ](?:入れる|追加)|購入(?:する|手続き)"
)
# A text that has none of these has no such button.
_OF_BUYING = ("add to ", "buy ", "入れる", "追加", "購入")
_SOLD_OUT = ("sold out", "soldout", "out of stock", "売り切れ", "品切", "在庫切れ", "在庫なし", "完売", "入荷待ち")


def read_named(dom: Dom | None, headers: Headers, base: str) -> dict[str, str]:
    """By the names of their changes. A tag counts wherever it is, since one stray element ends the head."""
    found: dict[str, set[str]] = {}
    sent = (_header(name, value) for key, value in headers if (name := key.lower()) in _BINDING_HEADERS)
    for name, value in (*sent, *(_tags(dom, base) if dom else ())):
        if value:
            found.setdefault(name, set()).add(value)
    return {name: " | ".join(sorted(found[name])[:MAX_VALUES]) for name in sorted(found)[:MAX_PARTS]}


def _tags(dom: Dom, base: str) -> Iterator[tuple[str, str]]:
    for meta in dom.select("meta[content]"):
        content = meta.attr("content") or ""
        if name := meta.attr("name") or meta.attr("property"):
            yield _meta(name[:MAX_NAME], tidy(content))
        elif (name := (meta.attr("http-equiv") or "").lower()) in _BINDING_HEADERS:
            yield _header(name, content)
    for link in dom.select("link[rel][href]"):
        relation = (link.attr("rel") or "").lower().replace("shortcut", "")
        if not (_OTHER_LINKS.search(relation) or link.attr("hreflang")):
            yield LINK_TAG + tidy(relation, MAX_NAME), _address(base, link.attr("href") or "")


@lru_cache(maxsize=1024)
def _meta(name: str, value: str) -> tuple[str, str]:
    name = tidy(name.lower())
    if name in _OTHER_METAS or not value:
        value = ""
    elif _PASSING.search(name):
        value = "*"
    elif name == "viewport":
        value = ", ".join(sorted(re.findall(r"[^\s,;]+", re.sub(r" (?==)|(?<==) |\.0\b", "", value.lower()))))
    elif value.startswith(("http://", "https://", "/")):
        value = _QUERY.split(value, 1)[0]
    elif not _WORDED.match(name):
        value = _STAMP.sub("*", value)
    return META + name, value


def _header(name: str, value: str) -> tuple[str, str]:
    if name in ("cache-control", "vary"):
        rules = {rule.strip() for rule in _AGE.sub("*", value.lower()).split(",")}
        value = ", ".join(sorted(rules - {"accept-encoding", ""}))
    elif name.startswith("content-security-policy"):
        value = _PASSING_IN_HEADER.sub("*", value)
    return HEADER + name, tidy(value)


def _address(base: str, reference: str) -> str:
    """Without its query, which may hold a session's id or a cache's stamp."""
    reference = _QUERY.split(reference.strip(), 1)[0]
    if reference.startswith("/") and not reference.startswith("//"):
        return tidy(origin_of(base) + reference)
    return tidy(reference if reference.startswith(("http://", "https://")) else resolve(base, reference))


def read_forms(dom: Dom, url: str, base: str) -> list[str]:
    """Each as its method and address, which the pages of a template share. A form for the page itself has no address.

    One for writing a message is listed beside any other with the same address, such as a newsletter's.
    """
    found = {
        (
            f"{'POST' if method == 'post' else 'GET'} {_action(form, url, base)}".strip(),
            bool(form.select_one("textarea")),
        )
        for form in dom.select("form")
        if (method := (form.attr("method") or "").lower()) != "dialog" and _is_for_visitors(form)
    }
    return [form for form, _ in sorted(found)[:MAX_FORMS]]


def _is_for_visitors(form: Element) -> bool:
    """Scripts use forms without controls to log out, and tracking pixels send theirs to a hidden frame."""
    return bool(form.select_one(_CONTROLS)) and not (form.attr("target") and "none" in (form.attr("style") or ""))


def _action(form: Element, url: str, base: str) -> str:
    reference, page = (form.attr("action") or "").strip(), url.partition("?")[0]
    address = _address(base, reference) if reference[:1] not in "?#" else ""
    origin, path = origin_of(address), address.removeprefix(origin_of(address))
    # A search on every page is often sent to the front page, where it must read as it does on the others.
    if not address.startswith(("http://", "https://")) or (address.rstrip("/") == page.rstrip("/") and path.strip("/")):
        return ""
    slug = page.removeprefix(origin_of(page)).rstrip("/").rpartition("/")[2]
    path = path.replace(f"/{slug}/", "/*/") if slug and page.rstrip("/").count("/") > 3 else path
    return origin + (_ID.sub("*", path) or "/")


def read_hosts(dom: Dom, links: _Links, url: str, base: str, facts: PageFacts) -> None:
    """The other hosts that it loads from, and those of whatever could stand in for a form of its own."""
    sources = (frame.attr("src") or frame.attr("data-src") for frame in dom.select("iframe"))
    frames = [address for source in sources if source and (address := _address(base, source)).startswith("http")]
    loads = {("frame", origin_of(address)) for address in frames}
    services = [address for address in frames if not _PLAYERS.search(address)]
    own = origin_of(url)
    on_own = own + "/"
    for kind, address, _, _ in links:
        if kind in FILES and not address.startswith(on_own):
            loads.add((kind, origin_of(address)))
        if (kind == SCRIPT or (kind == LINK and "form" in address)) and _is_form_service(address):
            services.append(address)
    facts["loads"] = sorted(f"{kind} {origin}" for kind, origin in loads if origin != own)[:MAX_HOSTS]
    facts["form_services"] = sorted(set(map(origin_of, services)))[:MAX_HOSTS]


@lru_cache(maxsize=1024)
def _is_form_service(address: str) -> bool:
    return bool(_FORM_SERVICE.search(address.partition("?")[0].lower()))


def read_stock(body: Element, text: bytes, *, has_form: bool) -> str:
    """By a button to buy, or else by a label. Themes keep a hidden "Sold out" beside a button that works."""
    holds = partial(contains, text.lower())
    buttons = body.select("button") if any(map(holds, _OF_BUYING)) else []
    for button in buttons + (body.select("input:is([type=submit i],[type=image i])") if has_form else []):
        label = button.text or button.attr("value") or button.attr("alt") or ""
        if _BUY.search(label.lower()) and button.attr("disabled") is None:
            return IN_STOCK
    words = [word for word in _SOLD_OUT if holds(word)]
    labels = (piece.lower() for piece in body.stripped_strings if len(piece) <= MAX_LABEL)
    return SOLD_OUT if words and any(word in label for label in labels for word in words) else ""
