"""Judging a page that is seen otherwise than last time: on another device, or with or without its scripts.

What only the new view shows is no change and no regression, and what only the old one showed has not been fixed.
The page's memory holds `device` ("mobile", or absent), `view` (that of its baseline: see `Observation`; "other" when
that was read on another device) and `scripted` (which of its facts, "text" and "links" came from scripts).
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, cast

from knugi.audit.answer import canonical_elsewhere
from knugi.audit.codes.wrong_page import WRONG_PAGE
from knugi.audit.content_review import PAGE_CODES
from knugi.audit.records import Observation, Past, Problem, Review
from knugi.extract import PageFacts

_CONTENT_CODES = PAGE_CODES.union(WRONG_PAGE)
_ANSWER_MEMORY = ("status", "redirect", "final_status", "seconds", "home", "stopped")
# The facts that make each of these findings.
_BARS = {"noindex": "noindex", "page_expired": "robots", "canonical_elsewhere": "canonical", "meta_refresh": "refresh"}


class View:
    """`seen` and `past` are made comparable. Review those, and then `settle` the result."""

    def __init__(self, seen: Observation, past: Past) -> None:
        self.seen, self.past = seen, past
        self._lasting = {code for code, _ in past.lasting}
        self._is_new_device = bool(past.memory) and past.memory.get("device", "desktop") != seen.device
        self._has_answered = seen.outcome in ("fetched", "robots_blocked") and not seen.transient
        self._is_partial = False
        self._unlike: Collection[str] = ()
        if self._is_new_device:
            self._forget_other_device()
        if seen.facts and past.facts:
            scripted = self.past.memory.get("scripted", [])
            if seen.view == "unrendered" and set(scripted) - {"tags"}:
                self._carry_over(seen.facts, past.facts, scripted)
            elif unlike := self._not_comparable(seen.facts):
                self._take_as_always_so(seen.facts, past.facts, unlike)

    def _forget_other_device(self) -> None:
        kept = ("home", "stopped") if self._lasting & {"became_redirect", "redirect_stopped"} else ()
        forgotten = {"scripted", *_ANSWER_MEMORY}.difference(kept)
        if self._has_answered:
            memory = {name: value for name, value in self.past.memory.items() if name not in forgotten}
            self.past = replace(self.past, memory=memory | {"view": "other"})

    def _not_comparable(self, facts: PageFacts) -> Collection[str]:
        before, rendering = self.past.memory.get("view", "sent"), self.seen.rendering
        if before == "other":
            return {*PageFacts.__annotations__, "text"} - {"version"}
        if self.seen.view != "rendered" or not rendering:
            return self.past.memory.get("scripted", [])
        if before == "sent" or (before == "plain" and not rendering.speaks_for_group):
            was_shell = self.past.text and self.past.text.drawn_by_script
            return ["links", *_scripted(self.seen), *(["text"] if was_shell else [])]
        return ()

    def _take_as_always_so(self, facts: PageFacts, last: PageFacts, unlike: Collection[str]) -> None:
        memory = dict(self.past.memory)
        is_elsewhere = canonical_elsewhere(facts, self.seen.final_url)
        if ("noindex" in unlike and facts["noindex"]) or ("canonical" in unlike and is_elsewhere):
            has_regressed = memory.get("barred") or self.seen.googlebot_blocked
            memory["indexable"] = bool(memory.get("indexable") and has_regressed)
        if "items" in unlike:
            memory["rich"] = memory.get("lost", [])
        text = None if "text" in unlike else self.past.text
        self.past = replace(self.past, memory=memory, facts=_with(last, facts, unlike), text=text)
        self._unlike = unlike

    def _carry_over(self, sent: PageFacts, last: PageFacts, scripted: Collection[str]) -> None:
        """There is no browser, so what came from scripts is taken to be as it was."""
        facts = _with(sent, last, scripted)
        facts["noindex"] |= sent["noindex"]
        text = self.seen.text and self.seen.text._replace(drawn_by_script=False)
        self.seen = replace(self.seen, facts=facts, text=text)
        self.past = replace(self.past, text=None if "text" in scripted else self.past.text)
        self._is_partial = True

    def settle(self, result: Review) -> None:
        self._settle_rendering(result)
        if self._unlike:
            result.always_so |= {(code, "") for code, fact in _BARS.items() if fact in self._unlike}
            result.is_new_view = True
            if set(self._unlike) - {"tags", "links"}:
                result.superseded |= result.judged & _CONTENT_CODES
        if self._is_new_device and self._has_answered:
            result.always_so |= {problem[:2] for problem in result.problems if problem.code != "became_blocked"}
            result.superseded |= result.judged
        if self._has_answered or not self._is_new_device:
            _remember(result.memory, "device", self.seen.device, unless="desktop")
        if result.baseline and (self.seen.view != "unrendered" or self._unlike):
            _remember(result.memory, "view", self.seen.view.replace("unrendered", "sent"), unless="sent")
            _remember(result.memory, "scripted", _scripted(self.seen), unless=[])

    def _settle_rendering(self, result: Review) -> None:
        rendering = self.seen.rendering
        if self._is_partial:
            result.baseline = False
            result.changes = [change for change in result.changes if change.field in (*_ANSWER_MEMORY, "robots_txt")]
            result.judged = result.judged.difference(WRONG_PAGE)
            if result.verdict == "indexable" and not self._lasting.isdisjoint(WRONG_PAGE):
                result.verdict = "unknown"
        if not rendering:
            if self.seen.facts and self.seen.view != "unrendered":
                result.superseded |= {"render_failed"}
            return
        result.judged |= {"render_failed"}
        if rendering.failure:
            result.problems.append(Problem("render_failed", "", {"failure": rendering.failure}))
            if self.past.memory.get("view", "sent") not in ("rendered", "sampled"):  # it may never have rendered
                result.always_so |= {("render_failed", "")}
            if rendering.sent["noindex"] and not self.seen.redirects:
                result.problems.append(
                    Problem("became_noindex" if result.memory.get("indexable") else "noindex", "", {})
                )
                result.verdict = "noindex" if result.verdict == "unknown" else result.verdict
        if rendering.errors or rendering.failed_requests:
            diagnosis = [next(iter(rendering.errors), ""), list(next(iter(rendering.failed_requests), []))]
            for problem in result.problems:
                if problem.code in WRONG_PAGE:
                    problem.values["diagnosis"] = diagnosis


def _scripted(seen: Observation) -> list[str]:
    if seen.view != "rendered" or not seen.rendering:
        return []
    if not seen.rendering.differences:
        return [name for name in seen.rendering.scripted if name == "tags"]
    return [*seen.rendering.scripted, *(name for name in seen.rendering.differences if name in ("text", "links"))]


def _with(facts: PageFacts, other: PageFacts, names: Collection[str]) -> PageFacts:
    """With these of its facts as the other has them."""
    kept = {name: value for name, value in facts.items() if name not in names}
    return cast(PageFacts, kept | {name: value for name, value in other.items() if name in names})


def _remember(memory: dict[str, Any], name: str, value: object, *, unless: object) -> None:
    memory.pop(name, None)
    if value != unless:
        memory[name] = value
