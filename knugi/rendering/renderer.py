"""Rendering a fetched page, if its product and its group call for that. Nothing is stored or judged here."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from knugi.audit.records import Observation, Rendering
from knugi.child_process import ChildPool
from knugi.extract import Watch
from knugi.extract.reading import Reading
from knugi.extract.text import MAX_URL, tidy
from knugi.hosts.client import PoliteClient
from knugi.messages import Message
from knugi.models import Host, Product
from knugi.net.fetch import Fetch
from knugi.rendering.installation import CannotStart, what_to_install
from knugi.rendering.page_code import PageCode
from knugi.rendering.page_requests import PageRequests
from knugi.rendering.sampling import Sampler, Samples

_MOST_FAILED_REQUESTS = 20


class Renderer:
    def __init__(self, product: Product, client: PoliteClient, reader: ChildPool, watched: Sequence[Watch]) -> None:
        self._product, self._client, self._reader, self._watched = product, client, reader, watched
        self._sampler = Sampler(client.task, product.pk)
        self._code = PageCode(product, client, reader)

    def prepare(self, urls: Sequence[str]) -> None:
        """Call this where there is a database, before these pages are fetched."""
        self._code.prepare(urls)
        if self._product.render != Product.Render.OFF:
            self._sampler.prepare(urls)

    def read(
        self, host: Host, url: str, fetch: Fetch, sent: Reading, seen: Observation, *, is_retry: bool
    ) -> Reading | None:
        """The reading to judge the page by, or None when rendering failed. `seen` is told how it was come by."""
        if sent.text:
            self._code.read(host, url, fetch, sent.facts, seen)
        if self._product.render == Product.Render.OFF or not sent.text or not fetch.body or fetch.final_status == 204:
            return sent
        samples = self._sampler.samples_for(url, sent.text.layout)
        is_needed = (
            self._product.render == Product.Render.ALWAYS
            or samples.is_scripted
            or sent.text.drawn_by_script
            or self._sampler.was_scripted(url)
        )
        if not (is_needed or samples.wants_more or self._sampler.has_failed(url)):
            seen.view = "plain" if samples.plain else "sent"
            return sent
        if self._client.has_budget and not (is_needed or self._sampler.has_failed(url)):
            seen.view = "unrendered"  # finding out what scripts do to a plain group is left to its run days
            return sent
        samples.tried += 1
        rendered = self._render(host, fetch, sent, seen, samples, is_retry)
        if not (rendered and seen.rendering):
            return sent if seen.view == "unrendered" else None
        if seen.rendering.differences:
            samples.is_scripted = True
        else:
            samples.plain += 1
        seen.view = "rendered" if is_needed or seen.rendering.differences else "sampled"
        return rendered if seen.view == "rendered" else sent

    def _render(
        self, host: Host, fetch: Fetch, sent: Reading, seen: Observation, samples: Samples, is_retry: bool
    ) -> Reading | None:
        if advice := what_to_install():
            seen.view, seen.what_to_install = "unrendered", advice
            return None
        # Playwright may be missing, and it and the parser are slow to load.
        from knugi.rendering.comparing import compare
        from knugi.rendering.tab import draw

        # A second look takes the place of the first, so it needs a screenshot of its own. A spot check renders few
        # pages and takes one of each, but has no requests to spare for images.
        takes_screenshot = is_retry or self._client.has_budget or not samples.has_screenshot
        with_images = takes_screenshot and not self._client.has_budget
        requests = PageRequests(self._client, host, fetch.final_url, with_media=with_images)
        agent = self._product.identity().user_agent
        try:
            drawn = draw(fetch, requests, agent, self._product.device, screenshot=takes_screenshot)
        except CannotStart as error:
            seen.view, seen.what_to_install = "unrendered", error.advice
            return None
        finally:
            self._client.end_page(host)
        if requests.is_over_budget:
            seen.view = "unrendered"
            return None
        failed = [(tidy(url, MAX_URL), why) for url, why in requests.failures()[:_MOST_FAILED_REQUESTS]]
        seen.rendering = Rendering(sent.facts, drawn.errors, failed, drawn.failure, requests.assets)
        if drawn.failure:
            seen.view = "failed"
            return None
        arguments = fetch.final_url, fetch.headers, sent, drawn.html, drawn.leads_to, self._watched
        rendered, differences, sides = self._reader.call(compare, *arguments)
        if requests.was_throttled and rendered.text and rendered.text.drawn_by_script:
            # Its data is on another host, which kept Knugi waiting. Visitors may well see the page.
            seen.view, seen.rendering = "failed", seen.rendering._replace(failure="refused")
            return None
        samples.has_screenshot = True
        before, after = cast(dict[str, Any], sent.facts), cast(dict[str, Any], rendered.facts)
        seen.rendering = seen.rendering._replace(
            differences=differences,
            scripted=sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name)),
            sides=sides,
            screenshot=drawn.screenshot,
            with_images=with_images,
            long_script=tidy(min(requests.too_long, default=""), MAX_URL),
            speaks_for_group=self._product.render == Product.Render.AUTO and samples.is_scripted and not samples.plain,
        )
        return rendered


class Started(NamedTuple):
    path: str
    has_sandbox: bool


def try_browser() -> Started | Message:
    """The browser that opens a page on this machine, or else what to do about it."""
    if advice := what_to_install():
        return advice
    from knugi.rendering.browser import browser

    try:
        browser.run(lambda context: context.new_page())
    except Exception:  # Playwright raises a bare Exception when its own process dies
        return CannotStart().advice
    return Started(browser.path, browser.has_sandbox)
