"""The task that opens a site's pages in the browser, after a spot check or a deploy's crawl."""

import time
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from django.db.models import Sum
from django.utils import timezone

from knugi.audit import Problem
from knugi.audit.codes import About, codes_about
from knugi.audit.codes.tampering import TAMPERED
from knugi.audit.spelling import same_page
from knugi.browser_checks import thresholds
from knugi.browser_checks.judging import SiteContext, is_behind_notice, judge, loss, moves_on
from knugi.browser_checks.planning import FRONT, Template, can_stand_for, plan
from knugi.browser_checks.recording import Look, record
from knugi.extract.fingerprint import fingerprint
from knugi.findings.confirm import SecondLook
from knugi.hosts.reading import read_with, reading_of
from knugi.links.checking import has_pages_on
from knugi.links.target_findings import emptied_pages
from knugi.messages import Message, Refusal
from knugi.models import Page, Run, Task
from knugi.net.budget import Budget, OverBudget
from knugi.net.fetch import Fetch
from knugi.net.urls import bare_host_of, host_of
from knugi.rendering.visit import Visit
from knugi.rendering.visiting import Visitor
from knugi.tampering.in_browser import check_in_browser
from knugi.tasks.work import Work

# So many pages of a group are tried when its own is gone.
_SUCCESSORS = 2


class _Fetched(NamedTuple):
    page: Page
    fetch: Fetch


def perform(work: Work) -> None:
    """The task's `done` counts requests to the site. All findings are stored together, and so told together."""
    task = work.task
    if not (run := Run.objects.select_related("product__schedule").filter(pk=task.options["run"]).first()):
        return
    now, is_spot_check = timezone.now(), run.trigger == Task.Trigger.SPOT
    earlier = run.product.tasks.filter(kind=Task.Kind.BROWSER, trigger=Task.Trigger.SPOT)
    today = earlier.filter(created_at__gte=run.product.schedule.start_of_today(now))
    # A deploy has a budget to itself.
    spent = today.aggregate(n=Sum("done", default=0))["n"] if is_spot_check else 0
    budget, done = Budget(thresholds.QUIET_DAY_REQUESTS, spent), task.done
    with Visitor(work, run.product, budget=budget, after=run) as visitor:
        if not visitor.advice:
            templates = plan(run, now, everything=not is_spot_check)
            checker = _Checker(work, run, visitor, budget, templates)
            looks = checker.look_at_all()
            before = {each.check.page_id: Visit(**each.check.sound) for each in templates if each.check.sound}
            with work.transaction():
                record(run.product, templates, looks)
                task.output["unseen"] = 0 if visitor.advice else checker.unseen
            if is_spot_check:
                is_tampered = run.product.findings.open_errors().filter(page=None, code=TAMPERED).exists()
                budget.most = thresholds.BUSY_DAY_REQUESTS if is_tampered else budget.most
                with suppress(OverBudget, Refusal):
                    check_in_browser(run, visitor, {look.page: look.visit for look in looks}, before)
    task.done = done + budget.spent - spent
    if visitor.advice:
        task.note("browser", Message("No page was opened in a browser. %(advice)s", advice=visitor.advice))
        task.output["advice"] = visitor.advice.dump()


class _Checker:
    def __init__(self, work: Work, run: Run, visitor: Visitor, budget: Budget, templates: list[Template]) -> None:
        self.unseen = 0  # the templates that used to be sound, and of which nothing could be told
        self._work, self._visitor, self._budget, self._templates = work, visitor, budget, templates
        self._product, self._is_deploy = run.product, run.trigger != Task.Trigger.SPOT
        # A visit costs many requests, any of which may go wrong, so even a product without retries gets a second.
        self._second_look = SecondLook(run.product, retries=1)
        failing = run.product.findings.lasting().filter(page=None, code__in=codes_about(About.ASSET))
        self._failing_files = set(failing.values_list("subject", flat=True))
        emptied = emptied_pages(run.product).filter(from_first_crawl=False)
        self._emptied_groups = set(emptied.values_list("page__group", flat=True).distinct())

    def look_at_all(self) -> list[Look]:
        """One page that still has a break stands for the others that have it."""
        looks: list[Look] = []
        end = time.monotonic() + thresholds.CHECK_SECONDS
        for template in self._templates:
            still_there = {problem.code for look in looks for problem in look.problems or ()}
            may_be_fixed = template.awaits_fix and not (still_there and template.open_codes <= still_there)
            if self._visitor.advice or not (template.is_due or template.has_changed or may_be_fixed):
                continue
            is_busy = self._is_deploy or template.awaits_fix or template.changed_files or template.has_shared_change
            self._budget.most = thresholds.BUSY_DAY_REQUESTS if is_busy else thresholds.QUIET_DAY_REQUESTS
            look = None
            if time.monotonic() < end:
                with suppress(OverBudget, Refusal):  # its host is down or paused, or the page is too complex
                    look = self._look_at(template)
            looks += filter(None, [look])
            is_told = look and (look.problems is not None or look.has_other_cause)
            self.unseen += bool(template.check.sound and can_stand_for(template) and not is_told)
            self._work.progress()
        return looks

    def _look_at(self, template: Template) -> Look | None:
        """A change that its own page does not share is looked for on a page that has it."""
        if not (own := self._fetch_own(template)):
            return None
        value = read_with(own.fetch, fingerprint, own.fetch.body, reading_of(own.fetch).facts)
        is_same = value == template.check.fingerprint
        changed = template.other_pages().filter(pk__in=template.changes.values()).first() if is_same else None
        look = None
        if template.is_due or template.changed_files or template.awaits_fix or not changed:
            look = self._look_at_group(template, own)
        if changed and not (look and look.problems) and (other := self._fetch(template, changed)):
            elsewhere = self._look_at_group(template, other)
            if elsewhere and (elsewhere.problems or not look):
                return elsewhere._replace(stands_for_group=bool(elsewhere.problems))
        return look and look._replace(fingerprint=value if look.page == own.page else None)

    def _fetch_own(self, template: Template) -> _Fetched | None:
        if can_stand_for(template):
            fetch = self._visitor.get_page(template.check.page.url)
            if self._is_the_page(template, fetch):
                return _Fetched(template.check.page, fetch)
            if not (fetch.ok or fetch.final_status in (404, 410)):
                return None
        successors = (self._fetch(template, page) for page in template.other_pages()[:_SUCCESSORS])
        return next(filter(None, successors), None)

    def _fetch(self, template: Template, page: Page) -> _Fetched | None:
        fetch = self._visitor.get_page(page.url)
        return _Fetched(page, fetch) if self._is_the_page(template, fetch) else None

    def _is_the_page(self, template: Template, fetch: Fetch) -> bool:
        """Failures and redirects are the crawl's to judge."""
        is_front = template.key == FRONT and bare_host_of(fetch.final_url) == bare_host_of(fetch.url)
        return fetch.ok and (is_front or same_page(fetch.url, fetch.final_url))

    def _look_at_group(self, template: Template, fetched: _Fetched) -> Look | None:
        """A page that is alone in leading to another has moved, as its owner meant it to. The next takes its place."""
        look = self._confirmed_look(template, fetched)
        new = {each.code for each in (look and look.problems) or ()} - {each.code for each in template.findings}
        if not look or "script_moves_on" not in new:
            return look
        moved = look.page, look.visit.leads_to
        if not (page := template.other_pages().exclude(pk=look.page.pk).first()):
            return look._replace(problems=[], moved=moved)
        second = self._fetch(template, page)
        if not (other := second and self._confirmed_look(template, second)) or other.problems is None:
            return look._replace(problems=None)
        return look if moves_on(other.visit) else other._replace(moved=moved)

    def _confirmed_look(self, template: Template, fetched: _Fetched) -> Look | None:
        known = {each.code for each in template.findings}
        first = self._look(template, fetched)

        def again() -> Look | None:
            self._budget.most = thresholds.BUSY_DAY_REQUESTS
            self._visitor.forget_files()
            afresh = self._fetch(template, fetched.page)
            return afresh and self._look(template, afresh, with_posts=bool(first and first.visit.withheld_posts))

        def news(look: Look | None) -> list[Problem]:
            return [each for each in (look and look.problems) or () if each.code not in known]

        look = self._second_look.settle(first, again, news, self._work.sleep)
        if look and {each.code for each in news(look)} - {each.code for each in news(first)}:
            return look._replace(problems=None)  # the two visits disagree
        return look

    def _look(self, template: Template, fetched: _Fetched, *, with_posts: bool = False) -> Look | None:
        check = template.check
        sound = Visit(**check.sound) if check.sound else None
        visit = self._visitor.attempt(fetched.fetch, with_posts=with_posts or bool(sound and sound.with_posts))
        if not visit:
            return None
        look = Look(template, fetched.page, visit, timezone.now(), None if visit.failure else [])
        if not sound or not (visit.failure or visit.seen_as == sound.seen_as):
            return look
        site = self._site_context(template)
        if template.key in self._emptied_groups and not template.findings and loss(sound, visit, site):
            return look._replace(problems=None, has_other_cause=True)  # rendering has told of it
        problems = judge(sound, visit, site)
        if problems == [] and check.broken and is_behind_notice(sound, visit):
            return look._replace(problems=None)  # the break may still be there
        if problems is None:
            has_other_cause = any(url in site.failing_files for url, _ in visit.failed)
            is_stale = check.sound_at and look.at - check.sound_at > timedelta(days=thresholds.UNSEEN_DAYS)
            starts_afresh = is_stale and not (has_other_cause or check.broken)
            return look if starts_afresh else look._replace(problems=None, has_other_cause=has_other_cause)
        # The pages of no group have their looks to themselves.
        if template.key is None and fetched.page != check.page:
            problems = [each for each in problems if each.code not in ("browser_styles_lost", "browser_text_lost")]
        # A break that lasts, or has been accepted, must not hide the next one.
        further = (judge(Visit(**check.broken), visit, site) if problems and check.broken else None) or []
        return look._replace(problems=list({each.code: each for each in problems + further}.values()), further=further)

    def _site_context(self, template: Template) -> SiteContext:
        others = (each.check.sound for each in self._templates if each is not template and each.check.sound)
        repeated = {piece for sound in others for piece in sound["pieces"]}
        return SiteContext(repeated, self._failing_files, lambda url: has_pages_on(self._product, host_of(url)))
