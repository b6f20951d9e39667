"""Titles that have given way to text which has nothing to do with the old title or the page."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from django.db.models import Count, Exists, F, Max, OuterRef, QuerySet

from knugi.audit import thresholds as audit
from knugi.db.locking import exclusive
from knugi.extract import PageFacts
from knugi.extract.link_list import Link
from knugi.findings.spread import are_most, spreading_since
from knugi.links.lookup import links_from
from knugi.messages import Message
from knugi.models import Change, Finding, Page, Product, Run
from knugi.models.spot_checks import TamperingState
from knugi.net.urls import readable
from knugi.tampering import thresholds
from knugi.tampering.signs import MOST_PLACES, TITLES, Sign, path_of, quoted, report
from knugi.tampering.views import View

# Of the pages that were retitled, so many stand for the rest.
_EXAMINED = 30
_SEPARATORS = re.compile(r"\s[-–—/·•»>~]+\s|[|:【】]")
# Katakana, kanji, and the words of languages with spaces. Hiragana is mostly grammar.
_WORDS = re.compile(r"([\u30a1-\u30fa\u30fc]{2,})|([\u4e00-\u9fff]{2,})|([^\W\d_\u3040-\u30ff\u4e00-\u9fff]+)")
_NOT_LATIN = re.compile(r"[^\W\x00-\u024f\u1e00-\u1eff]")
# Such as item.meta.title, which is a template's mistake.
_KEY = re.compile(r"[\w.-]+", re.ASCII)
_STEM, _LEAST_LETTERS, _NAME_LETTERS = 5, 3, 4


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def parts_of(title: str) -> list[str]:
    """Such as the page's name and the site's."""
    return [part for each in _SEPARATORS.split(_folded(title)) if len(part := each.strip()) > 1]


def _words(text: str) -> Iterator[str]:
    for katakana, kanji, other in _WORDS.findall(text):
        yield from map("".join, pairwise(kanji)) if kanji else [katakana or other]


def _added(new: str, old: str) -> str:
    """The new title without the parts that it has kept."""
    added = _folded(new)
    for part in parts_of(old):
        added = added.replace(part, "|")
    return added


def page_words(facts: PageFacts, text: str, links: Iterable[Link]) -> str:
    """All that a page shows. Its description is left out, since whoever sets the title often sets that too."""
    shown = [text, *facts["h1s"], *facts["headings"], *(link.text for link in links)]
    return _folded("\n".join([*shown, facts.get("named", {}).get("meta:og:site_name", "")]))


def words_of(view: View) -> str:
    return page_words(view.reading.facts, view.reading.full_text.unpack(), view.links)


def is_unrelated(new: str, old: str, page: str) -> bool:
    """Whether what a title has gained has nothing to do with the old one, or with the `page_words`."""
    added, context = _added(new, old), f"{_folded(old)}\n{page}"
    words = set(_words(added))
    characters = sum(len(word) for word in words if _NOT_LATIN.match(word))
    is_short = len(words) < thresholds.TITLE_WORDS and characters < thresholds.TITLE_CHARACTERS
    if is_short or _KEY.fullmatch(added.strip("| ")):
        return False
    if not set(page.split("\n")).isdisjoint(parts_of(added)):  # such as the page's heading
        return False
    words = {word for word in words if len(word) >= _LEAST_LETTERS or not word.isascii()}
    shared = sum(len(word) for word in words if (word[:_STEM] if word.isascii() else word) in context)
    return shared < thresholds.RELATED_SHARE * sum(map(len, words))


def is_taken_over(new: str, old: str, page: str) -> bool:
    """For one title alone. Beside a name that it has kept, only a script that the page never uses is no new slogan."""
    if not is_unrelated(new, old, page):
        return False
    kept = [part in _folded(new) for part in parts_of(old)]
    names = {word for word in _words(_folded(old)) if len(word) >= _NAME_LETTERS}
    if not any(kept) and names.isdisjoint(_words(_folded(new))):
        return True
    return not all(kept) and bool(_NOT_LATIN.search(_added(new, old))) and not _NOT_LATIN.search(old + page)


class _Retitled(NamedTuple):
    page: Page
    change: Change
    words: str


def check_for_strange_titles(run: Run) -> None:
    """Of the changes that crawls and spot checks have stored. It makes no request."""
    product, state = run.product, TamperingState.of(run.product)
    last_ended = product.intruder_signs.filter(kind=TITLES).aggregate(at=Max("ended_at"))["at"]
    changes = product.changes.filter(field="title", seen_at__gt=max(filter(None, [spreading_since(), last_ended])))
    if not (newest := changes.filter(pk__gt=state.last_title).aggregate(pk=Max("pk"))["pk"]):
        return
    placeholders = Finding.objects.lasting().filter(page=OuterRef("page"), code="placeholder")
    changes = changes.filter(~Exists(placeholders), after=F("page__title"), page__retired=False).exclude(before="")
    for sign in _signs(product, changes):
        report(product, sign)
    state.last_title = newest
    with exclusive():
        state.store("last_title")


def check_titles_in_common(run: Run) -> None:
    """One new title on several pages would be told as a shared title, so an intruder is ruled out first."""
    if run.product.schedule.spot_checks:
        titles = run.product.changes.filter(field="title", seen_at__gte=run.created_at).order_by().values("after")
        if titles.annotate(pages=Count("pk")).filter(pages__gte=audit.GROUP_PAGES).exists():
            check_for_strange_titles(run)


def _signs(product: Product, changes: QuerySet[Change]) -> Iterator[Sign]:
    latest = changes.select_related("page__facts", "page__product").order_by("-pk")
    key_pages = Page.objects.key().filter(pk__in=changes.values("page"))
    chosen = [*latest.filter(page__in=key_pages)[:_EXAMINED], *latest[:_EXAMINED]]
    examined = [_read(change) for change in {change.page_id: change for change in reversed(chosen)}.values()]
    uses = Counter(part for each in examined for part in set(parts_of(each.change.before)))
    strange = [each for each in examined if _has_lost_its_own(each, uses)]
    # A new name that other pages have put beside their own is a rebrand.
    others = (each for each in examined if each not in strange and not each.page.is_front_page)
    names = _folded("\n".join(each.change.after for each in others))
    fronts = [
        each
        for each in examined
        if each.page.is_front_page and is_taken_over(each.change.after, each.change.before, f"{each.words}\n{names}")
    ]
    most = _of_most_pages(product, changes, examined, strange)
    for page, change, _ in [*fronts, *(each for each in most if each not in fronts)][:MOST_PLACES]:
        values = {"page": path_of(page.url), "before": quoted(change.before), "after": quoted(change.after)}
        if most:
            evidence = Message("Many titles have given way to unrelated text, as on %(page)s: “%(after)s”.", **values)
        else:
            evidence = Message("The front page’s title has changed from “%(before)s” to “%(after)s”.", **values)
        yield Sign(TITLES, page.url, evidence, marks=["most" if most else change.after], memo=change.before)


def _read(change: Change) -> _Retitled:
    page = change.page
    version = page.text_versions.order_by("seen_at").last()
    words = page_words(page.facts.data, version.text if version else "", links_from(page) or ()) if page.facts else ""
    return _Retitled(page, change, f"{words}\n{_folded(readable(page.url))}")


def _has_lost_its_own(retitled: _Retitled, uses: Counter[str]) -> bool:
    """A part that many old titles shared is the site's name, which an intruder may leave standing."""
    old, new = retitled.change.before, retitled.change.after
    keeps_own = any(uses[part] < audit.GROUP_PAGES and part in _folded(new) for part in parts_of(old))
    return not keeps_own and is_unrelated(new, old, retitled.words)


def _of_most_pages(
    product: Product, changes: QuerySet[Change], examined: list[_Retitled], strange: list[_Retitled]
) -> list[_Retitled]:
    """The strange ones, if they stand for most of the pages that were read since, in the site or in a group.

    An owner may well rewrite the titles of one group, so there each must be strange by itself.
    """
    groups = list({each.page.group_id for each in strange if each.page.group_id})
    is_one_small_group = len(groups) == 1 and _is_small_and_alone(product, changes, groups[0])
    for group in groups if is_one_small_group else [None, *groups]:
        pages, hits, tried = product.pages.current(), strange, examined
        if group:
            pages = pages.filter(group=group)
            hits, tried = ([each for each in some if each.page.group_id == group] for some in (strange, examined))
            hits = [each for each in hits if is_taken_over(each.change.after, each.change.before, each.words)]
        if len(hits) >= audit.GROUP_PAGES:
            read = pages.filter(good_at__gte=min(each.change.seen_at for each in hits))
            retitled = read.filter(pk__in=changes.values("page")).count()
            if are_most(retitled * len(hits) / len(tried), read.count()):
                return hits
    return []


def _is_small_and_alone(product: Product, changes: QuerySet[Change], group: int) -> bool:
    """A crawl that ends with one group has read nothing else since, which does not make that group most of the site."""
    pages = product.pages.current()
    others = pages.exclude(group=group)
    is_alone = others.filter(pk__in=changes.values("page")).count() < audit.GROUP_PAGES
    return is_alone and others.count() >= pages.count() * audit.GROUP_SHARE
