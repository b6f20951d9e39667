"""The signs of an intruder that only a browser shows. This runs at the end of the browser check."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from knugi.audit.codes.tampering import TAMPERED
from knugi.audit.spelling import site_of
from knugi.db.locking import exclusive
from knugi.findings.store import close
from knugi.messages import Message, Refusal
from knugi.models import Finding, Page, Run
from knugi.models.spot_checks import IntruderSign, TamperingState
from knugi.net.urls import normalise
from knugi.rendering.visit import Visit
from knugi.rendering.visiting import Visitor
from knugi.tampering import signs, thresholds
from knugi.tampering.hidden_links import links_sign
from knugi.tampering.signs import BROWSER_LINKS, BROWSER_SCRIPT, BROWSER_SEARCH, Sign, path_of
from knugi.tampering.views import SEARCH_REFERER, Asker, OwnDomains
from knugi.tampering.visitors import front_page_of, sent_away_sign

# A site that keeps gaining links or scripts has so many pages opened for that in a day, since the budget is shared.
_OPENED_IN_A_DAY = 6


def check_in_browser(run: Run, visitor: Visitor, visits: Mapping[Page, Visit], before: Mapping[int, Visit]) -> None:
    """`visits` are those that the browser check has just made, without a Referer. `before` go by page id."""
    check = _Check(run, visitor, {page.url: visit for page, visit in visits.items() if not visit.failure})
    for page, visit in visits.items():
        if page.pk in before:
            check.note_written_links(page.url, before[page.pk], visit)
    try:
        check.make_script_redirects_signs()
        check.hidden_links()
        check.visitors_from_search()
        check.look_for_mended_scripts()
        check.make_script_redirects_signs()  # these may have been the first other signs
    finally:
        with exclusive():
            check.state.store("to_open", "with_new_scripts", "opened_at")


class _Check:
    def __init__(self, run: Run, visitor: Visitor, visits: dict[str, Visit]) -> None:
        self._run, self._product, self._visitor, self._visits = run, run.product, visitor, visits
        self.state = TamperingState.of(run.product)

    def note_written_links(self, url: str, before: Visit, now: Visit) -> None:
        """No crawl sees these gained. A page whose scripts always wrote some may well have others at each visit."""
        if len(before.written_links) < thresholds.DOUBTFUL_LINKS <= len(now.written_links):
            own_domains = OwnDomains(self._product, url)
            sites = {site_of(link) for link in now.written_links if not own_domains.has(link)}
            if sites := sites - {*map(site_of, before.written_links), *self.state.linked_sites}:
                self.state.to_open[url] = sorted(sites.union(self.state.to_open.get(url, ())))

    def hidden_links(self) -> None:
        showing = self._showing(BROWSER_LINKS)
        for url, sites in (self.state.to_open | showing).items():
            if url in showing or url in self._visits or self._may_open_one_more():
                self._look_for_hidden_links(url, sites)
                self.state.to_open.pop(url, None)

    def visitors_from_search(self) -> None:
        """A script can test the referrer with the same HTML, so the front page is tried whenever it was opened."""
        front, told = front_page_of(self._run), self._showing(signs.SEARCH)
        due = [*self._showing(BROWSER_SEARCH), *([front] if front in self._visits else [])]
        for url in dict.fromkeys([*due, *sorted(self.state.with_new_scripts, key=len)]):
            if url not in told and (url in due or self._may_open_one_more()):
                self._look_from_search(url)
                self.state.with_new_scripts = [each for each in self.state.with_new_scripts if each != url]

    def look_for_mended_scripts(self) -> None:
        for url in self._showing(BROWSER_SCRIPT):
            if (visit := self._plain_visit(url)) and not self._sent_away(url, visit):
                signs.clear(self._product, BROWSER_SCRIPT, url)

    def make_script_redirects_signs(self) -> None:
        """A script that sends all visitors away is a cause of its own, unless there are other signs."""
        open_findings = self._product.findings.filter(state=Finding.State.OPEN)
        if open_findings.filter(page=None, code=TAMPERED).exists():
            away = open_findings.filter(code="script_sends_away")
            for url, values in away.values_list("page__url", "values")[: signs.MOST_PLACES]:
                target = f"http://{values['host']}/"
                evidence = Message(
                    "A script on the page %(page)s sends visitors to “%(url)s”.", page=path_of(url), url=values["url"]
                )
                signs.report(self._product, Sign(BROWSER_SCRIPT, url, evidence, [target]))
            close(away)

    def _showing(self, kind: str) -> dict[str, list[str]]:
        """The pages that show a sign of this kind, each with the sign's sites."""
        rows = IntruderSign.objects.lasting().unaccepted().filter(product=self._product, kind=kind)
        return {url: sign.sites for sign in rows for url in sign.places}

    def _may_open_one_more(self) -> bool:
        now = timezone.now()
        lately = [at for at in self.state.opened_at if at > (now - timedelta(days=1)).timestamp()]
        self.state.opened_at = [*lately, now.timestamp()][:_OPENED_IN_A_DAY]
        return len(lately) < _OPENED_IN_A_DAY

    def _look_for_hidden_links(self, url: str, sites: list[str]) -> None:
        view = Asker(self._product, self._visitor, url).directly()
        if view.is_gone:
            signs.clear(self._product, BROWSER_LINKS, url)
        elif view.is_page and (visit := self._visits.get(url) or self._visitor.open(view.fetch)):
            unseen = set(map(site_of, visit.hidden_links)).intersection(sites)
            hidden = view.unopenable_links(unseen)
            urls = [*hidden, *(link for link in visit.written_links if site_of(link) in unseen)]
            is_sign = len(urls) >= thresholds.DOUBTFUL_LINKS or any(hidden.values())
            sign = links_sign(BROWSER_LINKS, url, urls) if is_sign else None
            signs.conclude(self._product, BROWSER_LINKS, url, sign)

    def _look_from_search(self, url: str) -> None:
        def sign_of(target: str | None) -> Sign | None:
            return sent_away_sign(BROWSER_SEARCH, url, [target]) if target else None

        if (target := self._sent_from_search(url)) is None:
            return
        if target:
            if not (plain := self._plain_visit(url)):
                return
            if self._sent_away(url, plain):
                target = ""
        sleep = self._visitor.sleep
        sign = signs.confirmed(self._run, sign_of(target), lambda: sign_of(self._sent_from_search(url)), sleep)
        signs.conclude(self._product, BROWSER_SEARCH, url, sign)

    def _sent_from_search(self, url: str) -> str | None:
        """The outside address to which a script sends that visitor, or "". None when the page could not be seen."""
        view = Asker(self._product, self._visitor, url).from_search()
        if view.is_gone:
            return ""
        visit = self._visitor.open(view.fetch, referer=SEARCH_REFERER) if view.is_page else None
        return self._sent_away(url, visit) if visit else None

    def _plain_visit(self, url: str) -> Visit | None:
        if url not in self._visits:
            view = Asker(self._product, self._visitor, url).directly()
            return Visit(url) if view.is_gone else self._visitor.open(view.fetch) if view.is_page else None
        return self._visits[url]

    def _sent_away(self, url: str, visit: Visit) -> str:
        with suppress(Refusal):
            target = normalise(visit.leads_to)
            return "" if OwnDomains(self._product, url).has(target) else target
        return ""
