"""Whether Googlebot still gets what a visitor gets."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from knugi.audit import Problem
from knugi.audit import thresholds as audit
from knugi.audit.spelling import same_page, site_of
from knugi.db.locking import exclusive
from knugi.findings.confirm import SecondLook
from knugi.findings.store import close, reconcile_product
from knugi.hosts.polite import unfetched
from knugi.messages import Message
from knugi.models import Finding, Page, Run
from knugi.models.spot_checks import TamperingState
from knugi.net.urls import readable
from knugi.tampering import thresholds
from knugi.tampering.signs import CLOAKING, Sign, clear, conclude, lasting_signs, path_of, quoted
from knugi.tampering.titles import is_unrelated, words_of
from knugi.tampering.views import Asker, View

REFUSED, REDIRECTED, NOINDEX, DIFFERS = _ERRORS = tuple(
    f"googlebot_{what}" for what in ("refused", "redirected", "noindex", "differs")
)
UNCHECKED = "googlebot_unchecked"
FRONT = "front"
# The page's last texts, all of which a visitor was shown.
_VERSIONS = 5


class Treatment(NamedTuple):
    """How Googlebot is treated otherwise. What is `ordinary` is common on sound sites, as behind a paywall."""

    problem: Problem
    sign: Sign | None = None
    is_ordinary: bool = False

    @property
    def may_be_a_firewall(self) -> bool:
        """A firewall may also send a false Googlebot to its own host, or show it a page of its own."""
        return self.problem.code == REFUSED or (bool(self.sign) and not self.is_ordinary)


def treatment(url: str, visitors: Sequence[View], bots: Sequence[View], texts: Sequence[str] = ()) -> Treatment | None:
    """By one or two looks of each. What varies from visit to visit is no difference. `texts` are the page's last."""
    bot, visitor, values = bots[-1], visitors[-1], {"url": readable(url), "page": url}
    for_everyone = {site_of(target) for each in visitors for target in each.targets}
    if all(away := [each.targets_beyond(for_everyone) for each in bots]):
        target = quoted(away[-1][0])
        evidence = Message("The page %(page)s sends Googlebot alone to “%(url)s”.", page=path_of(url), url=target)
        sign = Sign(CLOAKING, url, evidence, [targets[0] for targets in away])
        return Treatment(Problem(REDIRECTED, "", values | {"target": target}), sign)
    if all(_is_moved(each, visitors) for each in bots):
        return Treatment(Problem(REDIRECTED, "", values | {"target": quoted(bot.fetch.final_url)}))
    if not any(each.fetch.ok for each in bots):
        reason = unfetched(bot.fetch).message.dump()
        return Treatment(Problem(REFUSED, "", values | {"reason": reason}), is_ordinary=True)
    # Visitors may be sent on to their own language, and bots be left where they are.
    if not all(each.fetch.ok and _is_at(each, visitor.fetch.final_url) for each in bots):
        return None
    shown = _content(url, visitors, bots, texts)
    is_barred = all(each.reading.facts["noindex"] for each in bots)
    if is_barred and not any(each.reading.facts["noindex"] for each in visitors) and not (shown and shown.sign):
        return Treatment(Problem(NOINDEX, "", values))
    return shown


def _is_at(view: View, url: str) -> bool:
    return same_page(view.fetch.final_url.partition("?")[0], url.partition("?")[0])


def _is_moved(bot: View, visitors: Sequence[View]) -> bool:
    return not any(_is_at(bot, url) for url in (bot.fetch.url, *(each.fetch.final_url for each in visitors)))


def _content(url: str, visitors: Sequence[View], bots: Sequence[View], texts: Sequence[str]) -> Treatment | None:
    bot, visitor = bots[-1], visitors[-1]
    for_visitors, for_bots = ([_lines(view.reading.full_text.unpack()) for view in views] for views in (visitors, bots))
    steady, own = set.intersection(*for_visitors), set.intersection(*for_bots)
    own = own.difference(*for_visitors, *map(_lines, texts))
    read = _amount(for_bots[-1])
    is_emptied = _amount(steady) >= audit.LEAST_TEXT and read <= _amount(steady) * audit.LOST_SHARE
    has_lost_text = _amount(steady & set.union(*for_bots)) < _amount(steady) * audit.DISPLACED_SHARE
    has_own_text = _amount(own) >= max(thresholds.CLOAKED_TEXT, read * thresholds.CLOAKED_SHARE)
    # What scripts draw for a visitor may be drawn beforehand for a bot.
    is_shell = bool(visitor.reading.text and visitor.reading.text.drawn_by_script)
    is_retitled = not is_shell and all(is_unrelated(b.title, v.title, words_of(v)) for b in bots for v in visitors)
    is_replaced = is_retitled or (not is_shell and (is_emptied or (has_lost_text and has_own_text)))
    links = [] if is_shell else _added_links(visitors, bots, is_replaced=is_replaced)
    if not (is_replaced or has_own_text or links):
        return None
    text = quoted(bot.title if is_retitled else max(sorted(own), key=len, default=bot.title))
    sign = None
    if links:
        evidence = Message(
            "The page %(page)s shows Googlebot alone links such as “%(url)s”.", page=path_of(url), url=quoted(links[0])
        )
        sign = Sign(CLOAKING, url, evidence, links)
    elif is_retitled and not is_emptied:
        evidence = Message(
            "The page %(page)s shows Googlebot alone the title “%(title)s”.", page=path_of(url), title=text
        )
        sign = Sign(CLOAKING, url, evidence, marks=[bot.title])
    problem = Problem(DIFFERS, "", {"url": readable(url), "page": url, "text": text})
    return Treatment(problem, sign, is_ordinary=not is_replaced)


def _added_links(visitors: Sequence[View], bots: Sequence[View], *, is_replaced: bool) -> list[str]:
    """An advertisement that rotates takes the place of another, so the number of outside sites stays the same."""
    shown = [{*map(site_of, view.outside_urls)} for view in visitors]
    added = []
    for bot in bots:
        urls = bot.outside_urls
        new = [url for url in urls if not any(site_of(url) in sites for sites in shown)]
        if not (new and (is_replaced or len({*map(site_of, urls)}) > max(map(len, shown)))):
            return []
        added += new
    return added


def _lines(text: str) -> set[str]:
    return {line for each in text.split("\n") if (line := each.strip())}


def _amount(lines: set[str]) -> int:
    return sum(len("".join(line.split()).encode(errors="replace")) for line in lines)


class GooglebotCheck:
    """Each group of pages is judged against its own first look, and one that has had none by the front page's."""

    def __init__(self, run: Run, state: TamperingState, known_sites: set[str]) -> None:
        self._product, self._state, self._known_sites = run.product, state, known_sites
        self._second_look = SecondLook(run.product, run.retries)
        is_on = run.product.schedule.ask_as_googlebot
        if not is_on and (state.googlebot or state.googlebot_kept_out_at):
            self._forget()
        asked_at = None if run.options.get("cause") else state.googlebot_kept_out_at
        self._is_due = is_on and not (asked_at and timezone.now() - asked_at < timedelta(days=thresholds.KEPT_OUT_DAYS))

    def broken_pages(self) -> list[str]:
        errors = self._findings().filter(code__in=_ERRORS, state=Finding.State.OPEN) if self._is_due else ()
        return [finding.values["page"] for finding in errors]

    def forget_page(self, url: str) -> None:
        close(self._findings().filter(values__page=url))

    def check(self, asker: Asker, visitor: View, page: Page | None, *, is_front: bool) -> None:
        if not self._is_due:
            return
        url, group = asker.url, FRONT if is_front else str(page and page.group_id)
        versions = page.text_versions.order_by("-seen_at")[:_VERSIONS] if page else ()
        texts, visitors, bots = [version.text for version in versions], [visitor], [asker.as_googlebot()]

        def look_again() -> Treatment | None:
            bots.append(asker.as_googlebot())
            visitors.append(asker.directly())
            return self._new(treatment(url, visitors, bots, texts), group) if visitors[-1].is_page else None

        found = self._new(treatment(url, visitors, bots, texts), group)
        if not bots[0].fetch.is_inconclusive:
            found = self._second_look.settle(found, look_again, self._untold, asker.fetcher.sleep, on_key_page=True)
        if not visitors[-1].is_page:  # the site fails for everyone
            return
        fetch, seen = bots[-1].fetch, treatment(url, visitors, bots, texts)
        if not fetch.is_inconclusive:
            self._learn(group, None if found else seen)
        if fetch.is_inconclusive or (seen and seen.may_be_a_firewall and not found):
            if is_front:
                self._note_kept_out(seen.sign.evidence if seen and seen.sign else unfetched(fetch).message)
        elif found or fetch.ok:
            self._record(url, found, is_front=is_front)

    def _new(self, found: Treatment | None, group: str) -> Treatment | None:
        """None for what was always so. What is ordinary differs from group to group, so it needs the group's past."""
        if not found:
            return None
        sites = set(map(site_of, found.sign.urls)) if found.sign else set()
        if found.is_ordinary and sites and sites <= self._known_sites:
            return None
        baselines = self._state.googlebot
        always = baselines.get(group, baselines.get(FRONT) if found.sign or not found.is_ordinary else None)
        return found if always is not None and _remembered_as(found) not in always else None

    def _untold(self, found: Treatment | None) -> list[Problem]:
        """The problem, unless that has a finding or a sign already."""
        if not found or self._findings().filter(code=found.problem.code).exists():
            return []
        return [] if found.sign and lasting_signs(self._product).filter(kind=CLOAKING).exists() else [found.problem]

    def _learn(self, group: str, always_so: Treatment | None) -> None:
        """Text that differed at first may do so only now and then, so that alone is never unlearnt."""
        codes = [_remembered_as(always_so)] if always_so else []
        always = self._state.googlebot.get(group, codes)
        self._state.googlebot[group] = [code for code in always if code in (*codes, DIFFERS)]

    def _note_kept_out(self, reason: Message) -> None:
        self._is_due, self._state.googlebot_kept_out_at = False, timezone.now()
        problem = Problem(UNCHECKED, "", {"reason": reason.dump()})
        with exclusive():
            known = self._findings().filter(code=UNCHECKED)
            reconcile_product(self._product.pk, known, [problem], (), timezone.now(), first=True)

    def _record(self, url: str, found: Treatment | None, *, is_front: bool) -> None:
        """Each code has one finding, which only a look at its own page ends. A sign of an intruder stands for it."""
        is_refused = bool(found and found.problem.code == REFUSED)
        if not is_refused:
            conclude(self._product, CLOAKING, url, found.sign if found else None)
        if is_front:
            self._state.googlebot_kept_out_at = None
            self._is_due = not is_refused
        problems = [found.problem] if found and not found.sign else []
        lasting = self._findings().filter(code__in=[*_ERRORS, UNCHECKED] if is_front else _ERRORS)
        if not (problems or lasting.exists()):
            return
        with exclusive():
            elsewhere = [each.code for each in lasting.all() if each.values.get("page", url) != url]
            problems = [problem for problem in problems if problem.code not in elsewhere]
            own = lasting.exclude(code__in=elsewhere)
            if found:
                close(own.exclude(code__in=[problem.code for problem in problems]))
            reconcile_product(self._product.pk, own, problems, [*_ERRORS, UNCHECKED], timezone.now())

    def _forget(self) -> None:
        close(self._findings())
        for sign in lasting_signs(self._product).filter(kind=CLOAKING):
            for url in sign.places:
                clear(self._product, CLOAKING, url, is_fixed=False)
        self._state.googlebot, self._state.googlebot_kept_out_at = {}, None

    def _findings(self) -> QuerySet[Finding]:
        return self._product.findings.lasting().filter(page=None, code__in=[*_ERRORS, UNCHECKED])


def _remembered_as(found: Treatment) -> str:
    return REFUSED if found.may_be_a_firewall else found.problem.code
