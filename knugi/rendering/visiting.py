"""Opening a fetched page as a visitor would, without counting as one. Nothing is stored or judged here."""

from collections.abc import Hashable
from dataclasses import replace
from html import escape

from knugi.audit.spelling import site_of
from knugi.audit.targets import IS_PAGE, digest_of, judge_target
from knugi.extract.facts import HEADER
from knugi.extract.link_list import ASSETS, LINK
from knugi.extract.text import MAX_URL, tidy, web_address
from knugi.hosts.client import PoliteClient
from knugi.hosts.polite import PoliteFetcher
from knugi.hosts.reading import reading_of
from knugi.models import Host, Product, Run, Task
from knugi.net.budget import Budget, OverBudget
from knugi.net.fetch import Fetch
from knugi.net.urls import bare_host_of, host_of
from knugi.rendering.collectors import is_collector, may_count_visit
from knugi.rendering.installation import CannotStart, has_browser_check, what_to_install
from knugi.rendering.page_requests import PageRequests, Request
from knugi.rendering.visit import HIT, Visit
from knugi.tasks.work import Work

# Every image is this one, so that scripts which wait for an image go on, and no tracking pixel is asked for.
_PLACEHOLDER = Fetch(
    "",
    final_status=200,
    headers=[("content-type", "image/svg+xml"), ("access-control-allow-origin", "*")],
    body=b'<svg xmlns="http://www.w3.org/2000/svg" width="300" height="150" style="background:#ccc"/>',
)
# A request that ends otherwise may have been refused to Knugi alone.
_FAILS_FOR_ALL = ("404", "410", "500", "502", "504", "dns", "refused", "certificate")
_HTML = [("Content-Type", "text/html; charset=utf-8")]
# A page with less text in its HTML is drawn by its scripts.
_LEAST_SENT = 120
_MOST_FAILURES = 50


def start_browser_check(run: Run, worker_id: int | None = None) -> Task | None:
    """Queue the task that follows a spot check or a deploy's crawl, if the product has the browser check."""
    if not has_browser_check(run.product):
        return None
    same = {"product_id": run.product_id, "trigger": run.trigger, "quiet": run.trigger == Task.Trigger.SPOT}
    return Task.objects.create(kind=Task.Kind.BROWSER, options={"run": run.pk}, worker_id=worker_id, **same)


class Visitor(PoliteFetcher):
    """Only requests to the site itself count towards the budget. Its scripts and stylesheets are fetched once."""

    def __init__(self, work: Work, product: Product, *, budget: Budget | None = None, after: Run | None = None) -> None:
        super().__init__(work.heartbeat, product, work.sleep, after=after, budget=budget)
        self.advice = what_to_install()  # why no page can be opened
        self._product = product
        self._unlimited = PoliteClient(
            self._polite.task, self._client.within(None), product, self._polite.interval, self._clock
        )
        self.forget_files()

    def forget_files(self) -> None:
        """A second visit must not be given a file that arrived damaged in the first."""
        self._cache = object()

    def open(self, page: Fetch, *, referer: str = "") -> Visit | None:
        """None when the page could not be seen."""
        visit = self.attempt(page, referer=referer)
        return None if not visit or visit.failure else visit

    def attempt(self, page: Fetch, *, referer: str = "", with_posts: bool = False) -> Visit | None:
        """None for want of a browser or of requests. A visit that was made may have a `failure`."""
        if self.advice:
            return None
        try:
            with self._lease(page.final_url) as host:
                requests = VisitRequests(self._unlimited, host, page.final_url, self.budget, self._cache)
                return visit_page(page, requests, self._product, referer=referer, with_posts=with_posts)
        except CannotStart as error:
            self.advice = error.advice
        except OverBudget:
            pass
        return None


class VisitRequests(PageRequests):
    """Visitors' requests may count a visit in any way, so a POST is sent only `with_posts`."""

    def __init__(self, client: PoliteClient, host: Host, url: str, budget: Budget | None, cache: Hashable) -> None:
        super().__init__(client, host, url, with_media=False, cache=cache)
        self.with_posts = self.withheld_posts = False
        self.asked: dict[str, str] = {}  # the kind of each script, stylesheet and hit, by address
        self.digests: dict[str, int] = {}
        self._budget = budget

    def wants(self, kind: str) -> bool:
        return kind in (*ASSETS, "data", "image", "ping")

    def answer(self, request: Request) -> Fetch | None:
        if request.kind in ASSETS:
            self.asked[request.first_url] = request.kind
        elif is_collector(request.url, self._page_url):
            self.asked[request.first_url] = HIT
        if request.kind == "image":
            return _PLACEHOLDER
        if request.kind == "ping" or (request.kind == "data" and may_count_visit(request.method, request.url)):
            return None
        if request.method not in ("GET", "HEAD") and not self.with_posts:
            self.withheld_posts = True
            return None
        fetch = super().answer(request)
        if fetch and fetch.ok and request.kind in ASSETS:
            if self.is_of_site(request.url):
                self.digests[request.first_url] = digest_of(fetch)
            elif (answer := judge_target(request.kind, fetch, own=False)) and answer.fault == IS_PAGE:
                self._failed[request.first_url] = request.kind, IS_PAGE  # another host's block page for crawlers
        return fetch

    def is_of_site(self, url: str) -> bool:
        return f".{host_of(url)}".endswith(f".{bare_host_of(self._page_url)}")

    def end(self) -> None:
        self._client.end_page(self._host)

    def _send(self, request: Request) -> Fetch:
        if self._budget and self.is_of_site(request.url):
            self._budget.spend()
        return super()._send(request)


def visit_page(
    page: Fetch, requests: VisitRequests, product: Product, *, referer: str = "", with_posts: bool = False
) -> Visit | None:
    """Within its host's turn. None unless it is HTML. Raises `CannotStart`, `OverBudget` and `TooComplex`."""
    # Playwright may be missing, and is slow to load.
    from knugi.rendering.tab import run_tab
    from knugi.rendering.visit_tab import VisitTab

    reading = reading_of(page)
    facts, text = reading.facts, reading.text
    if not text:
        return None
    requests.with_posts = with_posts or text.prose + text.linked < _LEAST_SENT
    try:
        tab = run_tab(
            lambda router: VisitTab(router, product.device, referer), page, requests, product.identity().user_agent
        )
    finally:
        requests.end()
    if requests.is_over_budget:
        raise OverBudget
    if tab.drawn.failure:
        return Visit(page.final_url, tab.drawn.failure)
    visit = replace(
        tab.visit,
        url=page.final_url,
        seen_as=f"{product.device} {product.ignore_robots} {product.user_agent}",
        # The crawl tells of a refresh that is written in the page.
        leads_to=web_address(page.final_url, tab.visit.leads_to) if tab.visit.leads_to and not facts["refresh"] else "",
        policy=facts.get("named", {}).get(f"{HEADER}content-security-policy", ""),
        sent=text.prose + text.linked,
        screenshot=tab.drawn.screenshot,
        errors=tab.drawn.errors,
    )
    _add_requests(visit, requests)
    in_html = {site_of(link.url) for link in reading.links.unpack() if link.kind == LINK}
    visit.written_links = [url for url in visit.written_links if site_of(url) not in in_html]
    loaded = tab.scripts + "".join(f'<script src="{escape(url)}"></script>' for url in requests.asked)
    tags = reading_of(replace(page, headers=_HTML, body=loaded.encode(errors="replace"))).facts.get("tags", [])
    visit.scripted_tags = sorted({*tags} - {*facts.get("tags", ())})
    return visit


def _add_requests(visit: Visit, requests: VisitRequests) -> None:
    """The browser also refuses the error page that comes in a file's place, which is no refusal of the file."""
    failures = {tidy(url, MAX_URL): why for url, why in requests.failures()[:_MOST_FAILURES]}
    visit.failed = [[url, why] for url, why in failures.items() if why in _FAILS_FOR_ALL]
    visit.denied = [[url, why] for url, why in failures.items() if why not in _FAILS_FOR_ALL]
    kinds = [
        [kind or requests.asked.get(url) or (HIT if is_collector(url, visit.url) else ""), url, message]
        for kind, url, message in visit.refused
    ]
    visit.refused = [each for each in kinds if each[0] and each[1] not in failures]
    gone = {url for _, url, _ in visit.refused} | {url for url, why in visit.failed if why.isdigit()}
    visit.ran += [
        [kind, tidy(url.partition("?")[0], MAX_URL)] for url, kind in requests.asked.items() if url not in gone
    ]
    visit.with_posts, visit.withheld_posts = requests.with_posts, requests.withheld_posts
    visit.digests = requests.digests
