"""Why a page could not be compared, and why staging as a whole cannot be read."""

from knugi.audit import Observation
from knugi.audit.spelling import same_page, site_of
from knugi.comparisons.fetching import SiteFetcher
from knugi.comparisons.mirror import Mirror
from knugi.comparisons.sampling import ComparisonSample
from knugi.hosts.polite import unfetched
from knugi.messages import Message, Refusal
from knugi.net.fetch import PROXY_FAULTS
from knugi.net.robots import GOOGLEBOT
from knugi.net.urls import readable

_TRIED_PAGES = 5


def why_not_compared(production: Observation, staging: Observation, mirror: Mirror) -> Message | None:
    """Nothing is known of such a page, so it is not judged and does not pass. `staging` is as it was fetched."""
    for seen in (staging, production):
        if seen.challenge or seen.cause in PROXY_FAULTS:
            return unfetched(seen).message
    if not production.ok:
        return None
    url = readable(staging.url)
    if staging.outcome == "robots_blocked" and not (staging.googlebot_blocked or staging.redirects):
        return unfetched(staging).message
    if not mirror.is_staging(staging.final_url) and same_page(staging.final_url, production.url):
        return Message("%(url)s redirects to production.", url=url)
    if staging.view == "failed" and production.view != "failed":
        return Message("%(url)s could not be rendered.", url=url)
    if staging.text and staging.text.drawn_by_script:
        return staging.what_to_install
    return None


class Readability:
    """Gives up on a site whose first pages all fail, since every other would say the same."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._is_readable = False
        self._reasons: list[Message] = []
        self._of_production: Message | None = None

    def disallows_all(self, staging: SiteFetcher, sample: ComparisonSample) -> bool:
        """Whether staging's robots.txt bars Googlebot from everything. Refuses if Knugi may read nothing."""
        urls = [self._mirror.to_staging(page.url) for page in sample.pages]
        robots = staging.robots_of(urls[0])
        if not any(map(staging.allows, urls)):
            raise Refusal("Staging’s robots.txt bars Knugi from every page. Allow it, or have a superuser ignore that.")
        return not any(robots.allows(url, GOOGLEBOT) for url in (f"{self._mirror.staging}/", *urls))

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

    def _why_unreadable(self, production: Observation, staging: Observation) -> Message | None:
        if reason := why_not_compared(production, staging, self._mirror):
            return reason
        url, leads_to = readable(staging.url), self._mirror.to_production(staging.final_url)
        if staging.final_status == 401:
            return Message(
                "%(url)s asks for a password. Enter its host and its secret in the staging settings.", url=url
            )
        if site_of(leads_to) not in (site_of(production.final_url), site_of(production.url)):
            return Message("%(url)s redirects to %(host)s.", url=url, host=site_of(leads_to))
        return None if staging.ok else unfetched(staging).message
