"""The weekly digest: when it is due, and what it says of each product."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta
from functools import cache
from typing import Any, NamedTuple

from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.text import Truncator

from knugi.alerts.content import EXAMPLES, MAX_CAUSES, Example, Item, Section, first_few, section_of
from knugi.alerts.outbox import post
from knugi.console_links import admin_url
from knugi.db.locking import exclusive
from knugi.findings.causes import Cause, by_harm, worst_causes
from knugi.findings.wording.headlines import with_reach, with_window
from knugi.findings.wording.window import window_words
from knugi.messages import Message
from knugi.models import Change, Finding, Page, Product, SiteChangePage
from knugi.models.alerts import Channel
from knugi.models.pages import GONE
from knugi.net.urls import origin_of, readable, target_of
from knugi.site_changes import items, wording
from knugi.site_changes.reading import site_changes_between
from knugi.site_changes.sightings import sightings_in, sightings_of_new
from knugi.tasks.faults import contained

_HOUR = time(9)
_EDITS_NAMED = 2
_LONGEST_PATH = 45
_NAMED_SUBJECTS = (Finding.Kind.PAGE, Finding.Kind.TARGET, Finding.Kind.REDIRECT)


class _WeekEnd(NamedTuple):
    """A moment, and the highest ids that were stored by then.

    A row is dated when it is seen, and committed some moments later. One that a digest came too early for has a higher
    id than these, and so is part of the next week.
    """

    at: datetime
    change: int | None = None
    finding: int | None = None
    page: int | None = None

    @classmethod
    def now(cls) -> "_WeekEnd":
        with exclusive():
            ids = (
                rows.aggregate(id=Max("pk", default=0))["id"]
                for rows in (Change.objects, Finding.objects, Page.objects)
            )
            return cls(timezone.now(), *ids)


def post_digests(pass_started_at: datetime) -> bool:
    """Put the digests that were due when the pass began into the outbox. Returns whether there were any."""
    by_readers: defaultdict[object, list[Channel]] = defaultdict(list)
    for channel in Channel.objects.kept().select_related("product__schedule"):
        by_readers[channel.readers].append(channel)
    end, posted = cache(_WeekEnd.now), False
    week_of = cache(lambda product, start: _Week(product, start, end()))
    for channels in by_readers.values():
        monday = _last_monday(channels, pass_started_at)
        if not (due := [channel for channel in channels if channel.digested_until < monday]):
            continue
        weeks: dict[Product, tuple[Channel, _Week]] = {}
        for channel in filter(lambda channel: channel.digest, due):
            for product in channel.products().select_related("schedule"):
                with contained(product, Message("Writing the digest")):
                    weeks[product] = channel, week_of(product, _WeekEnd(channel.digested_until, *channel.digested_ids))
        with contained(None, Message("Writing the digest")):
            posted |= _post(due, weeks, end())
    return posted


def _last_monday(channels: list[Channel], moment: datetime) -> datetime:
    """In the time zone of their products if they have one in common, and otherwise in the installation's."""
    default = timezone.get_default_timezone()
    zones = {channel.product.schedule.zone if channel.product else default for channel in channels}
    local = moment.astimezone(zones.pop() if len(zones) == 1 else default)
    monday = datetime.combine(local.date() - timedelta(days=local.weekday()), _HOUR, local.tzinfo)
    return monday if monday <= local else monday - timedelta(days=7)


def _post(due: list[Channel], weeks: "dict[Product, tuple[Channel, _Week]]", end: _WeekEnd) -> bool:
    """The week ends in the transaction that posts its digest, so neither a crash nor another pass can repeat it."""
    moved_on = {"digested_until": end.at, "digested_ids": end[1:]}
    with exclusive():
        ended = [
            channel
            for channel in due
            if Channel.objects.filter(pk=channel.pk, digested_until=channel.digested_until).update(**moved_on)
        ]
        kept = set(Product.objects.kept())
        told = [(channel, week) for channel, week in weeks.values() if channel in ended and week.product in kept]
        if not any(week.has_news for _channel, week in told):
            return False
        for channel, week in told:
            if week.sections:
                post(channel, week.product, week.sections, digest_until=end.at)
    return True


class _Week:
    """A product's part of a digest. Errors from earlier weeks or from a first crawl are listed, but are no news."""

    def __init__(self, product: Product, start: _WeekEnd, end: _WeekEnd) -> None:
        self.product, self._start, self._end = product, start, end
        self._changes = product.changes.filter(self._of_the_week("seen_at", start.change, end.change))
        self._in_site_changes = SiteChangePage.objects.filter(
            item__site_change__product=product, item__site_change__grown_at__gte=start.at
        )
        opened = product.findings.filter(self._of_the_week("opened_at", start.finding, end.finding))
        broken = opened.filter(state=Finding.State.OPEN, from_first_crawl=False)
        news = [
            _section("site_changes", self._site_changes()),
            _section("key_pages", self._key_pages()),
            _causes("warnings", broken, Finding.Severity.WARNING),
            _section("deleted", self._deleted()),
            _section("added", self._added()),
            _section("outages", self._outages(opened.filter(code="short_outage"))),
        ]
        self.has_news = any(section["items"] for section in news) or broken.open_errors().exists()
        still_open = _causes("open", product.findings.open_errors(), Finding.Severity.ERROR)
        self.sections = [section for section in (still_open, *news) if section["items"]]

    def _of_the_week(self, time_field: str, last_told: int | None, newest: int | None) -> Q:
        is_untold = Q((f"{time_field}__gte", self._start.at)) | (Q() if last_told is None else Q(pk__gt=last_told))
        return is_untold & Q((f"{time_field}__lt", self._end.at), pk__lte=newest)

    def _site_changes(self) -> Iterator[Item]:
        for each in site_changes_between([self.product], self._start.at, self._end.at):
            words = with_window(each.headline, window_words(None, each.seen_at, self.product.schedule.zone))
            yield _item("site_change", str(each.id), words, each.url, rank=each.rank)

    def _key_pages(self) -> Iterator[Item]:
        """The latest edits come first. What a page shares with many others is told as a site change."""
        pages = self.product.pages.current().key()
        in_common = self._in_site_changes.filter(page__in=pages)
        shared = set(in_common.values_list("page", "seen_at", "item__field", "item__verb", "item__value"))
        edits: defaultdict[int, dict[object, items.Item]] = defaultdict(dict)
        for each in reversed(list(sightings_in(self._changes.filter(page__in=pages).order_by("pk")))):
            if (each.page, each.seen_at, *each.item.key) not in shared and each.item.field != items.GONE:
                edits[each.page].setdefault(each.item.key, each.item)
        urls = dict(pages.values_list("pk", "url"))
        for pk in filter(urls.__contains__, edits):
            name = first_few([_path(urls[pk])])
            (words,) = wording.lines([wording.Reached(edit, 1, name) for edit in edits[pk].values()], _EDITS_NAMED)
            yield _item("key_page_edited", str(pk), words, admin_url("knugi_page_change", pk), urls=[urls[pk]])

    def _deleted(self) -> Iterator[Item]:
        """A page whose loss is an error is listed as that."""
        went = self._changes.filter(field="status").exclude(before__in=("404", "410"))
        pages = self.product.pages.filter(GONE, pk__in=went.values("page"))
        pages = pages.exclude(Exists(Finding.objects.open_errors().filter(page=OuterRef("pk"))))
        listed = admin_url("knugi_change_changelist", product_id=self.product.pk, field="status")
        return _pages("pages_deleted", list(self._without_site_changes(pages, items.GONE)), listed)

    def _added(self) -> Iterator[Item]:
        """The new address of a page that has moved is no new page."""
        pages = self.product.pages.current().filter(self._of_the_week("added_at", self._start.page, self._end.page))
        pages = pages.exclude(url__in=self._changes.filter(field="redirect").values("after"))
        new = {each.page for each in sightings_of_new(self.product, pages)}
        rows = [row for row in self._without_site_changes(pages, items.ADDED) if row[0] in new] if new else []
        since = self._start.at.isoformat(timespec="seconds")
        listed = admin_url("knugi_page_changelist", product_id=self.product.pk, added_at__gte=since)
        return _pages("pages_added", rows, listed)

    def _without_site_changes(self, pages: QuerySet[Page], field: str) -> QuerySet[Page, tuple[int, str]]:
        shared = self._in_site_changes.filter(item__field=field).values("page")
        return pages.exclude(pk__in=shared).order_by("pk").values_list("pk", "url")

    def _outages(self, findings: QuerySet[Finding]) -> Iterator[Item]:
        seconds = defaultdict(list)
        for finding in findings:
            seconds[finding.key].append(finding.values["seconds"])
        for origin, each in sorted(seconds.items(), key=lambda pair: -sum(pair[1])):
            words = Message("%(origin)s, for %(seconds)s seconds in all", origin=origin, seconds=sum(each))
            path = admin_url("knugi_finding_changelist", product_id=self.product.pk, code="short_outage", key=origin)
            yield _item("short_outage", origin, words, path, count=len(each), rank=[-sum(each)])


def _causes(kind: str, findings: QuerySet[Finding], severity: str) -> Section:
    findings = findings.filter(severity=severity)
    causes, more = worst_causes(findings, most=MAX_CAUSES, down_to=severity)
    return Section(kind=kind, causes=len(causes) + more, count=findings.count(), items=list(map(_cause, causes)))


def _cause(cause: Cause) -> Item:
    code, key, description = cause.code, cause.key, cause.description
    path = admin_url("knugi_finding_changelist", product_id=cause.product.pk, code=code, key=key)
    stake = description.stake
    harm = by_harm(
        code, key, cause.severity, description.findings, from_first_crawl=cause.from_first_crawl, stake=stake
    )
    words, url = description.headline, description.example.url
    if description.findings == 1 and description.example.subject_kind in _NAMED_SUBJECTS:
        origin = origin_of(url)
        is_own = description.example.page or origin == origin_of(cause.product.address)
        name = _path(url) if is_own else readable(origin) + _path(url)
        words = Message("%(pages)s: %(items)s", pages=name, items=description.title)
    if stake and stake.clicks:
        words = with_reach(words, stake.brief)
    return _item(code, key, words, path, count=description.findings, urls=[url], rank=harm)


def _pages(code: str, pages: list[tuple[int, str]], listed: str) -> Iterator[Item]:
    """One line that names the first few. It leads to the only page, or else to the screen where they are `listed`."""
    if pages:
        urls = [url for _pk, url in pages]
        path = listed if pages[1:] else admin_url("knugi_page_change", pages[0][0])
        yield _item(code, "", first_few(list(map(_path, urls))), path, count=len(urls), urls=urls)


def _path(url: str) -> str:
    return Truncator(readable(target_of(url))).chars(_LONGEST_PATH, "…")


def _item(
    code: str,
    key: str,
    words: Message,
    path: str,
    *,
    count: int = 1,
    urls: Sequence[str] = (),
    rank: Sequence[Any] = (),
) -> Item:
    examples = [Example(url=url) for url in urls[:EXAMPLES] if url]
    return Item(
        code=code, key=key, title=words.dump(), count=count, examples=examples, path=path, rank=list(rank or [-count])
    )


def _section(kind: str, lines: Iterator[Item]) -> Section:
    return section_of(kind, list(lines), lambda item: item["count"], lambda item: item)
