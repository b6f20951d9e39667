"""What a reading is compared with, when the last one was made in another way.

That may be on another device, with or without its scripts, or by an earlier release. What only the new way shows is no
change and no regression, and what only the old way showed has not been fixed. All else is compared as usual.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import cast

from knugi.audit.answer import canonical_elsewhere
from knugi.audit.codes import CODES, About, codes_about
from knugi.audit.content_review import PAGE_CODES
from knugi.audit.memory import ANSWER_FIELDS, Memory
from knugi.audit.records import Observation, Past, Problem, Review
from knugi.extract.facts import PARTS, PageFacts, read_anew

_WRONG_PAGE = codes_about(About.WRONG_PAGE)
_OF_A_READING = {*PageFacts.__annotations__, "text", "links"} - {"version"}
_OF_THE_HEAD = {"noindex", "robots", "canonical", "canonicals", "refresh"}


class Baseline:
    """`seen` and `past` are copies that can be compared. Review those, and then `settle` the result."""

    def __init__(self, seen: Observation, past: Past) -> None:
        self.seen, self.past = seen, past
        self._lasting = {code for code, _ in past.lasting}
        self._is_new_device = past.memory.device != seen.device and past.memory != Memory()
        self._has_answered = seen.outcome in ("fetched", "robots_blocked") and not seen.transient
        self._is_partial = self._is_new_view = False
        # The parts of this reading that have nothing to be compared with.
        self._unknown: set[str] = set()
        if past.facts:
            self._allow_for_the_reader(past.facts)
        if self._is_new_device and self._has_answered:
            self._forget_other_device()
        if seen.facts and self.past.facts:
            scripted = self.past.memory.scripted
            if seen.view == "unrendered" and set(scripted) - {"tags"}:
                self._carry_over(seen.facts, self.past.facts, scripted)
            elif unlike := self._seen_otherwise():
                self._take_as_always_so(seen.facts, self.past.facts, unlike)
                self._is_new_view = True

    def _allow_for_the_reader(self, last: PageFacts) -> None:
        facts = self.seen.facts
        if not (unread := read_anew(last, facts or last)):
            return
        self._unknown |= unread - _OF_A_READING
        if "barred_target" in unread and self.seen.barred_target and self.past.memory.redirect:
            self.past = replace(self.past, memory=replace(self.past.memory, robots_txt="disallow", indexable=False))
        if facts:
            same = {name for name in PageFacts.__annotations__ if last.get(name) == facts.get(name)}
            self._take_as_always_so(facts, last, unread & _OF_A_READING - same)

    def _forget_other_device(self) -> None:
        memory = replace(self.past.memory, status=None, redirect=None, final_status=None, seconds=None)
        memory.view, memory.scripted = "other", []
        if self._lasting.isdisjoint(codes_about(About.REDIRECT)):
            memory.home, memory.stopped = None, ""
        self.past = replace(self.past, memory=memory)

    def _seen_otherwise(self) -> Collection[str]:
        before, rendering = self.past.memory.view, self.seen.rendering
        if before == "other":
            return _OF_A_READING
        if self.seen.view != "rendered" or not rendering:
            return self.past.memory.scripted
        was_shell = self.past.text and self.past.text.drawn_by_script
        parts = {"links", *_scripted(self.seen), *(["text"] if was_shell else [])}
        if before == "outdated":  # an earlier release saw less of the body, and the same head unless it drew nothing
            return parts if was_shell else parts - _OF_THE_HEAD
        return parts if before == "sent" or (before == "plain" and not rendering.speaks_for_group) else ()

    def _take_as_always_so(self, facts: PageFacts, last: PageFacts, parts: Collection[str]) -> None:
        memory = replace(self.past.memory)
        is_elsewhere = canonical_elsewhere(facts, self.seen.final_url)
        if ("noindex" in parts and facts["noindex"]) or ("canonical" in parts and is_elsewhere):
            memory.indexable &= memory.barred or self.seen.googlebot_blocked
        if "items" in parts:
            memory.rich = memory.lost
        text = None if "text" in parts else self.past.text
        self.past = replace(self.past, memory=memory, facts=_with(last, facts, parts), text=text)
        self._unknown.update(parts)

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
        result.always_so |= {(code, key) for code, key, _ in result.problems if CODES[code].reads in self._unknown}
        result.is_new_view = self._is_new_view or "links" in self._unknown
        if self._unknown & _OF_A_READING - {"tags", "links", *PARTS}:
            result.superseded |= result.judged & (PAGE_CODES | _WRONG_PAGE)
        if self._is_new_device and self._has_answered:
            result.always_so |= {problem[:2] for problem in result.problems if problem.code != "became_blocked"}
            result.superseded |= result.judged
        if self._has_answered or not self._is_new_device:
            result.memory.device = self.seen.device
        if result.baseline and (self.seen.view != "unrendered" or self._is_new_view):
            result.memory.view = self.seen.view.replace("unrendered", "sent")
            result.memory.scripted = _scripted(self.seen)

    def _settle_rendering(self, result: Review) -> None:
        rendering = self.seen.rendering
        if self._is_partial:
            result.baseline = False
            result.changes = [change for change in result.changes if change.field in ANSWER_FIELDS]
            result.judged -= _WRONG_PAGE
            if result.verdict == "indexable" and self._lasting & _WRONG_PAGE:
                result.verdict = "unknown"
        if not rendering:
            if self.seen.facts and self.seen.view != "unrendered":
                result.superseded |= codes_about(About.RENDERING)
            return
        result.judged |= codes_about(About.RENDERING)
        if rendering.failure:
            result.judged -= {"script_too_long"}
            result.problems.append(Problem("render_failed", "", {"failure": rendering.failure}))
            if self.past.memory.view not in ("rendered", "sampled"):  # it may never have rendered
                result.always_so |= {("render_failed", "")}
            if rendering.sent["noindex"] and not self.seen.redirects:
                result.problems.append(Problem("became_noindex" if result.memory.indexable else "noindex", "", {}))
                result.verdict = "noindex" if result.verdict == "unknown" else result.verdict
        if rendering.long_script:
            result.problems.append(Problem("script_too_long", "", {"url": rendering.long_script}))
            result.always_so |= {("script_too_long", "")}  # the sizes of earlier scripts are not kept
        if rendering.errors or rendering.failed_requests:
            diagnosis = [next(iter(rendering.errors), ""), list(next(iter(rendering.failed_requests), []))]
            for problem in result.problems:
                if problem.code in _WRONG_PAGE:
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
