"""One page in the browser as a visitor has it: what the browser refuses, and what is then to be seen."""

import asyncio
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any
from zlib import crc32

from playwright.async_api import CDPSession, Error

from knugi.extract.link_list import SCRIPT, STYLESHEET
from knugi.extract.text import MAX_URL, tidy
from knugi.rendering import limits
from knugi.rendering.routing import Router
from knugi.rendering.tab import SCREENS, Tab
from knugi.rendering.visit import EMBEDDED, INLINE, Visit

_LOOKING = Path(__file__).with_name("visit.js").read_text(encoding="utf-8")
# The tags whose scripts are never fetched leave their ids in queues. This writes those as the snippets do.
_QUEUED_TAGS = """() => [
    () => JSON.stringify([window._paq, window._hjSettings]),
    () => fbq.queue.map(call => `fbq("${call[0]}", "${call[1]}")`).join(),
].map(write => { try { return write().slice(0, 10000) } catch { return '' } }).join()"""

_REFUSAL = re.compile(r"^Refused to|been blocked|^Failed to load module script")
_REPORT_ONLY = re.compile(r"report.only", re.I)
# The part that says what was refused. The policy that follows it may name any address.
_POLICY = re.compile(r" violates the following .*", re.S)
_ADDRESS = re.compile(r"(?:(script|style)(?:sheet)?(?: from| at)? )?'(https?://[^']+)'")

_MOST_REFUSALS = 100
_MOST_PIECES = 500
_MOST_LINKS = 200
_MOST_TEXT = 10_000
_FOLDED_SHARE = 0.3
_SCROLL_STEPS = 16
# Animation libraries take a longer step for a stall, and do not move on.
_STEP_SECONDS = 0.3


class VisitTab(Tab):
    """A refusal in its `visit` has no kind where the browser's message names none."""

    def __init__(self, router: Router, device: str, referer: str) -> None:
        super().__init__(router, device, screenshot=True)
        self.visit = Visit(router.start_url)
        self.scripts = ""  # the script elements that the page ends up with
        self._referer = referer
        self._world = 0

    async def _read(self, session: CDPSession) -> None:
        await self._open(session, self._referer)
        await self._run_timers(session, 1)
        await self._move_pointer(session)
        await self._run_timers(session, limits.VISIT_SECONDS - 1)
        sight = await self._look(session)
        await self._take_screenshot(session)
        if sight["links"]:
            sight["links"] = await self._hidden_on_other_screen(session)
        self._note_sight(sight)
        self._note_code(await self._ask(session, "knugi.code()"), await self._page.evaluate(_QUEUED_TAGS))
        self.visit.leads_to = await self._destination() or await self._destination("knugiPostsTo")
        self.visit.styles = sorted(tidy(each, 60) for each in await self._ask(session, "knugi.styles()"))

    async def _move_pointer(self, session: CDPSession) -> None:
        """Sites put scripts off until a visitor stirs, and some take no notice of the first move."""
        with suppress(Error, TimeoutError):
            for at in (1, 2):
                moving = session.send("Input.dispatchMouseEvent", {"type": "mouseMoved", "x": at, "y": at})
                await asyncio.wait_for(moving, 1)

    async def _look(self, session: CDPSession) -> dict[str, Any]:
        frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        self._world = (await session.send("Page.createIsolatedWorld", {"frameId": frame}))["executionContextId"]
        await self._ask(session, f"{_LOOKING}; null")
        sight: dict[str, Any] = await self._ask(session, "knugi.look()")
        for step in range(_SCROLL_STEPS):
            if sight["lostShare"] < _FOLDED_SHARE and not sight["links"]:
                break
            await self._ask(session, f"knugi.scrollOn({step / _SCROLL_STEPS})")
            await self._next_frame()
            await self._run_timers(session, _STEP_SECONDS)
            sight = await self._ask(session, "knugi.look()")
        await self._ask(session, "scrollTo({left: 0, top: 0, behavior: 'instant'})")
        return sight

    async def _hidden_on_other_screen(self, session: CDPSession) -> list[str]:
        """Many sites have links for phones alone, or for large screens alone."""
        other = next(device for device in SCREENS if device != self.device)
        metrics = {"deviceScaleFactor": 1, "mobile": False, "dontSetVisibleSize": True}
        await session.send("Emulation.setDeviceMetricsOverride", SCREENS[other] | metrics)
        await self._run_timers(session, _STEP_SECONDS)
        return list((await self._ask(session, "knugi.look()"))["links"])

    async def _ask(self, session: CDPSession, expression: str) -> Any:
        answer = await session.send(
            "Runtime.evaluate", {"expression": expression, "contextId": self._world, "returnByValue": True}
        )
        if failure := answer.get("exceptionDetails"):
            raise Error(failure.get("exception", {}).get("description", failure["text"]))
        return answer["result"].get("value")

    def _note_sight(self, sight: dict[str, Any]) -> None:
        pieces: Counter[str] = Counter()
        for piece in map(_packed, sight["own"]):
            pieces[f"{crc32(piece):x}"] += len(piece)
        self.visit.pieces = dict(pieces.most_common(_MOST_PIECES))
        self.visit.shown = sum(len(_packed(text)) for text in sight["shown"])
        self.visit.text = tidy(" ".join(sight["shown"])[:_MOST_TEXT], _MOST_TEXT)
        self.visit.hidden_links = [tidy(url, MAX_URL) for url in dict.fromkeys(sight["links"])][:_MOST_LINKS]
        self.visit.written_links = [url for url in self.visit.hidden_links if url in sight["plainLinks"]]
        self.visit.has_notice = sight["hasNotice"]

    def _note_code(self, code: dict[str, Any], queued_tags: object) -> None:
        refused = sum(each[:2] == [SCRIPT, INLINE] for each in self.visit.refused)
        inline = [SCRIPT] * (code["inlineScripts"] - refused) + [STYLESHEET] * code["inlineStyles"]
        self.visit.ran = [[kind, INLINE] for kind in inline[: limits.REQUESTS]]
        self.scripts = "".join(code["scripts"]) + f"<script>{str(queued_tags)[:30_000]}</script>"

    def _note_exception(self, error: Error) -> None:
        if error.name == "EvalError":
            self._refuse(SCRIPT, EMBEDDED, error.message)
        # A request that Knugi did not make is no fault of the page's.
        if "Failed to fetch" not in error.message or "module" in error.message:
            super()._note_exception(error)

    def _note_refusal(self, event: dict[str, Any]) -> None:
        entry = event["entry"]
        message, what = entry["text"], _POLICY.sub("", entry["text"])
        if entry["level"] != "error" or not _REFUSAL.search(message) or _REPORT_ONLY.search(message):
            return
        # A message about mixed content names the page first.
        addresses = [found for found in _ADDRESS.findall(what) if found[1] != self._page.url]
        if addresses:
            word, url = addresses[0]
            self._refuse({"script": SCRIPT, "style": STYLESHEET}.get(word, ""), url, message)
        elif "module script" in what:
            self._refuse(SCRIPT, entry.get("url", ""), message)
        elif "inline" in what:
            self._refuse(STYLESHEET if "style" in what else SCRIPT, EMBEDDED if "handler" in what else INLINE, message)

    def _refuse(self, kind: str, url: str, message: str) -> None:
        if len(self.visit.refused) < _MOST_REFUSALS:
            self.visit.refused.append([kind, tidy(url, MAX_URL), tidy(_cut(message))])


def _packed(text: str) -> bytes:
    return "".join(text.split()).encode(errors="replace")


def _cut(message: str) -> str:
    """A message may quote a whole policy."""
    return message if len(message) <= 400 else f"{message[:400]}…"
