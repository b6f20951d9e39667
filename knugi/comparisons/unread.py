"""Why a page could not be compared, and why staging as a whole cannot be read."""

from knugi.audit import Observation, codes
from knugi.audit.codes import CODES, About
from knugi.audit.spelling import same_page, site_of
from knugi.comparisons.fetching import SiteFetcher
from knugi.comparisons.judging import Pair
from knugi.comparisons.mirror import Mirror
from knugi.comparisons.sampling import ComparisonSample
from knugi.hosts.polite import unfetched
from knugi.messages import Message, Refusal
from knugi.models import Finding, Product
from knugi.models.comparisons import Staging
from knugi.net.robots import GOOGLEBOT
from knugi.net.urls import readable

_TRIED_PAGES = 5
# These failures are an answer all the same: production has no such page, so the release cannot break it.
_GONE = (("http_error", "404"), ("http_error", "410"), ("soft_404", ""))


def why_unread(production: Observation, staging: Observation, mirror: Mirror, *, disallows_all: bool) -> Message | None:
    """What kept Knugi from seeing the page. Such a page is not judged and does not pass. `staging` is as fetched."""
    for seen in (staging, production):
        if seen.is_inconclusive:
            return unfetched(seen).message
    if not production.ok:
        return None
    url = readable(staging.url)
    is_barred = staging.outcome == "robots_blocked" and mirror.is_staging(staging.final_url)
    if is_barred and (disallows_all or not staging.googlebot_blocked):
        return unfetched(staging).message
    if not mirror.is_staging(staging.final_url) and same_page(staging.final_url, production.url):
        return Message("%(url)s redirects to production.", url=url)
    if staging.view == "failed" and production.view != "failed":
        return Message("%(url)s could not be rendered.", url=url)
    if staging.text and staging.text.drawn_by_script:
        return staging.what_to_install
    return None


def why_no_baseline(product: Product, production: Observation, staging: Observation, pair: Pair) -> Message | None:
    """Why production's answer is nothing to compare staging's with. `staging` is as if it were live.

    A failure is let pass when it has been accepted in the inbox, or when both sides have it by design, as a page for
    members does.
    """
    leads_away = site_of(production.final_url) != site_of(production.url) and production.final_url == staging.final_url
    on_staging = {problem[:2] for problem in pair.after.problems}
    accepted = product.findings.lasting().filter(state=Finding.State.ACCEPTED, page__url=production.url)
    for code, key, values in pair.before.problems:
        shows_no_page = CODES[code].unseen or CODES[code].about in (About.FAILURE, About.WRONG_PAGE)
        if not shows_no_page or (code, key) in _GONE or leads_away:
            continue
        is_by_design = (code, key) in on_staging and not (CODES[code].unseen or production.transient)
        if not (is_by_design or accepted.filter(code=code, key=key).exists()):
            return Message(
                "Production does not show %(url)s, so staging’s page could not be compared with it. %(reason)s",
                url=readable(production.url),
                reason=codes.sentence(code, key, values),
            )
    return None


class SiteAccess:
    """Gives up on a site whose first pages all fail, since every other would say the same."""

    def __init__(self, mirror: Mirror, staging: SiteFetcher, sample: ComparisonSample) -> None:
        """Refuses if staging's robots.txt lets Knugi read nothing."""
        self._mirror = mirror
        self._settings = Staging.of(staging.product)
        self._is_readable = False
        self._reasons: list[Message] = []
        self._of_production: Message | None = None
        urls = [mirror.to_staging(page.url) for page in sample.pages]
        robots = staging.robots_of(urls[0])
        if not any(map(staging.allows, urls)):
            raise self._barred()
        # Whether staging's robots.txt bars Googlebot from everything.
        self.disallows_all = not any(robots.allows(url, GOOGLEBOT) for url in (f"{mirror.staging}/", *urls))

    def add(self, production: Observation, staging: Observation) -> None:
        if not production.ok:
            self._of_production = self._of_production or unfetched(production).message
        elif not self._is_readable and (reason := self._why_unreadable(production, staging)):
            self._reasons.append(reason)
            if len(self._reasons) == _TRIED_PAGES:
                self.conclude()
        else:
            self._is_readable = True

    def conclude(self) -> None:
        if self._reasons and not self._is_readable:
            raise Refusal("Staging cannot be read. %(reason)s", reason=self._reasons[0])
        if not self._is_readable:
            raise Refusal("Production cannot be read. %(reason)s", reason=self._of_production)

    def _barred(self) -> Refusal:
        if self._settings.ignore_robots:
            reason = self._settings.why_unlisted(f"{self._mirror.staging}/")
            return Refusal("Staging’s robots.txt bars Knugi from every page. %(reason)s", reason=reason)
        return Refusal("Staging’s robots.txt bars Knugi from every page. Allow it, or have a superuser ignore that.")

    def _why_unreadable(self, production: Observation, staging: Observation) -> Message | None:
        if reason := why_unread(production, staging, self._mirror, disallows_all=self.disallows_all):
            return reason
        url, leads_to = readable(staging.url), self._mirror.to_production(staging.final_url)
        if site_of(leads_to) not in (site_of(production.final_url), site_of(production.url)):
            refusal = Message("%(url)s redirects to %(host)s.", url=url, host=site_of(leads_to))
        elif staging.final_status == 401:
            refusal = Message("%(url)s asks for a password.", url=url)
        elif staging.final_status == 403:
            refusal = unfetched(staging).message
        else:
            return None if staging.ok else unfetched(staging).message
        return Message("%(refusal)s %(secret)s", refusal=refusal, secret=self._about_the_secret(staging.url))

    def _about_the_secret(self, url: str) -> Message:
        if not self._settings.secret_kind:
            return Message("The staging settings have no secret. If staging needs one, enter it there with its host.")
        if reason := self._settings.why_unlisted(url):
            return Message("The secret was not sent. %(reason)s", reason=reason)
        return Message("The secret in the staging settings was sent, and staging did not take it. Enter it again.")
