"""The harmful changes of a page's parts: what it has lost, where it has come to lead, and the code that it shows."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from knugi.audit import thresholds
from knugi.audit.changes import forms_of
from knugi.audit.records import Observation, Past, Problem, Review, Site
from knugi.audit.spelling import site_of
from knugi.extract import PageFacts
from knugi.extract.facts import IN_STOCK, META, SOLD_OUT, LeakedCode
from knugi.extract.link_list import LINK, STYLESHEET, hashes_in, url_hash
from knugi.net.urls import host_of, target_of

# Each share tag that matters, by its spellings.
_SHARE_TAGS = {
    **{name: name for name in ("og:title", "og:description", "og:image", "twitter:title", "twitter:image")},
    "og:image:url": "og:image",
    "og:image:secure_url": "og:image",
    "twitter:image:src": "twitter:image",
}
# The pages at the top of a site or of a language share a group, yet each is of its own kind. So is a contact page.
_OF_ITS_OWN_KIND = re.compile(
    r"^(?:/[a-z]{2}(?:-[a-z]{2})?)?(?:/pages)?/[^/]*(?:/|/index\.\w+)?$|contact|[ie]nquir|toiawase", re.I
)
# WordPress closes a post's comments when it is old.
_COMMENTS = "/wp-comments-post.php"
_SEARCH_BOX = re.compile(r"GET /(?:[\w-]+/)?(?:search/?)?")


def share_tags(facts: PageFacts) -> list[str]:
    named = facts.get("named", {})
    return sorted({tag for spelling, tag in _SHARE_TAGS.items() if META + spelling in named})


def stock_of(facts: PageFacts, availability: str) -> str:
    """What its structured data says, or else its tags, or else its buttons and labels. Empty if it sells nothing."""
    named = facts.get("named", {})
    tag = (named.get(f"{META}product:availability") or named.get(f"{META}og:availability", "")).lower()
    tagged = SOLD_OUT if tag == "oos" or "out" in tag else IN_STOCK
    return availability or (tag and tagged) or facts.get("stock", "")


def lost_viewport(old: str, new: str, url: str) -> Iterator[Problem]:
    if not new:
        yield Problem("viewport_lost", "", {"before": old})


def lost_ownership(old: str, new: str, url: str) -> Iterator[Problem]:
    """Another token is another owner's, who keeps the site verified."""
    if not new:
        yield Problem("ownership_lost", "", {"before": old})


def lost_share_tags(old: list[str], new: list[str], url: str) -> Iterator[Problem]:
    """X falls back on Open Graph, and any service on the page's title. Nothing stands in for an image."""
    gained = {tag.partition(":")[2] for tag in new if tag not in old or tag.startswith("og:")}
    gone = [tag for tag in old if tag not in new and tag.partition(":")[2] not in gained]
    if any(tag.endswith(":image") for tag in gone) or (gone and not any(tag.startswith("og:") for tag in new)):
        yield Problem(
            "share_tags_lost", "", {"tags": ", ".join(gone), "before": ", ".join(old), "after": ", ".join(new)}
        )


def lost_forms(old: dict[str, list[str]], new: dict[str, list[str]], url: str) -> Iterator[Problem]:
    """A form that gives way to another, or to a frame, script or link, has moved. A search replaces no POST."""
    had, has = Counter(old["forms"]), Counter(new["forms"])
    lost, gained = list((had - has).elements()), list((has - had).elements())
    if all(form.startswith("POST") for form in lost):
        gained = [form for form in gained if not _is_search(form)]
    if len(lost) > len(gained) and set(new["services"]) <= set(old["services"]):
        yield Problem("form_lost", "", {"lost": lost, "before": " | ".join(had), "after": " | ".join(has)})


def forms_to_keep(
    old: dict[str, list[str]], new: dict[str, list[str]], seen: Observation, past: Past
) -> dict[str, list[str]]:
    """A site's search box belongs to its theme, and may go when the layout and a stylesheet are new."""
    gone = [form for form in old["forms"] if _SEARCH_BOX.fullmatch(form) and form not in new["forms"]]
    if not (gone and seen.text and past.text and seen.links and seen.text.layout != past.text.layout):
        return old
    had = hashes_in(past.links or b"")
    if all(url_hash(link.url) in had for link in seen.links.unpack() if link.kind == STYLESHEET):
        return old
    return old | {"forms": [form for form in old["forms"] if form not in gone]}


def _is_search(form: str) -> bool:
    return form.startswith("GET ")


def sold_out(old: str, new: str, url: str) -> Iterator[Problem]:
    if (old, new) == (IN_STOCK, SOLD_OUT):
        yield Problem("sold_out", "", {})


def new_code(old: dict[str, LeakedCode], new: dict[str, LeakedCode], url: str) -> Iterator[Problem]:
    """A page that has always shown code of a kind is about such code."""
    for code, leak in new.items():
        if code not in old or old[code]["in_prose"] > leak["in_prose"]:
            yield Problem(code, "", dict(leak))


def in_their_site(problems: list[Problem], facts: PageFacts, url: str, site: Site) -> Iterator[Problem]:
    """What a loss means where the page stands. Search Console looks for its tag on the front page alone."""
    for problem in problems:
        if problem.code == "form_lost":
            values: dict[str, Any] = {**problem.values, "lost": ", ".join(problem.values["lost"])}
            yield problem._replace(
                values=values | {"only": _was_its_only_form(problem.values["lost"], facts, url, site)}
            )
        elif problem.code != "ownership_lost" or target_of(url) == "/" or site.is_front_page():
            yield problem


def _was_its_only_form(lost: list[str], facts: PageFacts, url: str, site: Site) -> bool:
    """Of a page that is alone of its kind, and apart from the forms that its neighbours have too."""
    if facts.get("stock") == SOLD_OUT or (site.has_group and not _OF_ITS_OWN_KIND.search(target_of(url))):
        return False
    others = site.forms_nearby()
    pages_with = Counter(form for forms in others for form in set(forms))
    least = max(2, len(others) * thresholds.GROUP_SHARE)
    shared = Counter(form for form, pages in pages_with.items() if pages >= least)
    left = Counter(forms_of(facts.get("forms", ()), url))
    had = [form for form in left + Counter(lost) - shared if form in lost and not form.endswith(_COMMENTS)]
    return bool(had) and all(map(_is_search, left - shared))


def review_addresses(seen: Observation, facts: PageFacts, past: Past, site: Site, result: Review) -> list[Problem]:
    """The hosts out of visitors' reach to which its links, forms or share images have come to lead."""
    leaked, own = past.memory.leaked, site_of(seen.final_url)
    old = set(_addresses(past.facts)) if past.facts else set()
    urls = [url for url in _addresses(facts) if url not in old or site_of(url) in leaked]
    if seen.links and past.links is not None and (leaked or past.links != seen.links.targets):
        had = hashes_in(past.links)
        urls += [
            link.url
            for link in seen.links.unpack()
            if link.kind == LINK
            and (url_hash(link.url) not in had or site_of(link.url) in leaked)
            and host_of(link.url) not in link.text  # a manual spells out the address that it sends its reader to
        ]
    examples = {site_of(url): url for url in reversed(urls)}
    result.memory.leaked = sorted(host for host, url in examples.items() if host != own and site.is_private(url))
    return [Problem("private_address", host, {"url": examples[host]}) for host in result.memory.leaked]


def _addresses(facts: PageFacts) -> list[str]:
    named = facts.get("named", {})
    images = (named.get(META + spelling, "") for spelling, tag in _SHARE_TAGS.items() if tag.endswith(":image"))
    values = [*" | ".join(images).split(" | "), *(form.partition(" ")[2] for form in facts.get("forms", ()))]
    return [value for value in values if value.startswith(("http://", "https://"))]
