"""One crawl of one page, judged against what is remembered of it.

The memory holds:

- `status`, `redirect`, `final_status`, `robots_txt`: the last that was seen of each;
- `targets_checked`: that its redirects have been held to Googlebot's rules;
- `home`: where the page's own content is, when that is behind a redirect ("" when it is not);
- `indexable`: that its content was once open to indexing; `barred`: what stands in the way of that now;
- `rich`: the rich-result types that it has had; `lost`: those of them that it lacks now.
"""

from typing import Any

from knugi.audit.answer import (
    ANSWER_CODES,
    FAILURE_CODES,
    answer_problems,
    canonical_elsewhere,
    redirect_target,
    verdict_of,
)
from knugi.audit.changes import answer_changes, fact_changes
from knugi.audit.content import CONTENT_CODES, content_problems
from knugi.audit.dates import unavailable_since
from knugi.audit.records import MAX_KEY, Observation, Problem, Review
from knugi.audit.spelling import same_page
from knugi.audit.structured.checks import ITEM_CODES, StructuredData
from knugi.audit.structured.rich_rules import RULES, STAND_INS
from knugi.extract import PageFacts
from knugi.extract.facts import read_alike
from knugi.extract.text import MAX_URL, tidy

MAX_PROBLEMS_OF_CODE = 25

_PERMANENT = (301, 308)
_GONE = (404, 410)
_ROBOTS_CODES = frozenset(("became_blocked", "blocked"))
_INDEXING_CODES = frozenset(
    ("became_noindex", "noindex", "page_expired", "canonical_moved", "canonical_elsewhere", "meta_refresh")
)
_PAGE_CODES = CONTENT_CODES | ITEM_CODES | _INDEXING_CODES | {"rich_result_lost"}


def review(seen: Observation, memory: dict[str, Any], last_facts: PageFacts | None) -> Review:
    if seen.barred_target and memory.get("redirect") and "targets_checked" not in memory:
        # It may always have been so: an earlier version did not look.
        memory = memory | {"robots_txt": "disallow", "indexable": False}
    result = Review(verdict_of(seen), list(answer_problems(seen)), frozenset(), [], dict(memory), baseline=False)
    _remember_answer(seen, result.memory)
    result.changes += answer_changes(memory, result.memory)
    if seen.outcome == "fetched":
        result.judged |= ANSWER_CODES
        if any(problem.code in FAILURE_CODES for problem in result.problems):
            result.superseded |= ANSWER_CODES
    if seen.facts is not None:
        result.judged |= {"became_redirect"}
        _review_arrival(seen, seen.facts, memory, last_facts, result)
    if _knows_robots_txt(seen):
        result.judged |= _ROBOTS_CODES
    if seen.googlebot_blocked:
        values = {"barred_target": tidy(seen.barred_target, MAX_URL)} if seen.barred_target else {}
        result.problems.append(Problem("became_blocked" if result.memory.get("indexable") else "blocked", "", values))
    _settle(result)
    return result


def _knows_robots_txt(seen: Observation) -> bool:
    return seen.googlebot_blocked or seen.status is not None or seen.outcome == "robots_blocked"


def _remember_answer(seen: Observation, memory: dict[str, Any]) -> None:
    if seen.status is not None:
        memory["status"] = seen.status
    if seen.outcome == "fetched":
        memory["redirect"], memory["final_status"] = redirect_target(seen), seen.final_status
    elif seen.outcome == "robots_blocked" and seen.redirects:
        memory["redirect"] = redirect_target(seen)
    if seen.redirects:
        memory["targets_checked"] = True
    if seen.status in _GONE:
        # If it redirects later, that is to a successor, whose content is not this page's.
        memory.setdefault("home", "")
    if _knows_robots_txt(seen):
        memory["robots_txt"] = "disallow" if seen.googlebot_blocked else "allow"


def _review_arrival(
    seen: Observation, facts: PageFacts, before: dict[str, Any], last_facts: PageFacts | None, result: Review
) -> None:
    """Decide whose content this is. A page is not blamed for another page to which it has begun to redirect."""
    target, home = redirect_target(seen), before.get("home")
    permanent = all(status in _PERMANENT for status, _ in seen.redirects)
    if target and home == "":
        result.problems.append(Problem("became_redirect", "", {"url": target, "status": seen.status}))
    if home is not None and not same_page(seen.final_url, home or seen.url):
        if target and not (home and (permanent or before.get("redirect") == target)):
            if permanent:
                result.superseded |= _PAGE_CODES  # the content is gone for good, and its faults with it
            return
        # The page always led elsewhere and has settled on a new place, with which its history starts afresh.
        last_facts = None
        result.superseded |= _PAGE_CODES
        for name in ("indexable", "barred", "rich", "lost"):
            result.memory.pop(name, None)
    if home != "":
        result.memory["home"] = target
    _review_content(seen, facts, last_facts, result)


def _review_content(seen: Observation, facts: PageFacts, last_facts: PageFacts | None, result: Review) -> None:
    memory = result.memory
    result.baseline = True
    if last_facts and read_alike(last_facts, facts):
        result.changes += fact_changes(last_facts, facts, seen.final_url)
        if last_facts["version"] != facts["version"]:
            # What only an earlier release's rules took for a rich result cannot be lost.
            counted = StructuredData(last_facts).rich_types.union(memory.get("lost", []))
            memory["rich"] = sorted(counted.intersection(memory.get("rich", [])))
    elif last_facts:
        # Another reader may have seen things that this one does not. Only regressions already raised live on.
        memory["indexable"] = memory.get("indexable", False) and (memory.get("barred") or seen.googlebot_blocked)
        memory["rich"] = memory.get("lost", [])
    result.judged |= CONTENT_CODES | _INDEXING_CODES
    _review_indexing(seen, facts, result)
    _review_structured_data(seen, facts, result)
    result.problems += content_problems(facts)


def _review_indexing(seen: Observation, facts: PageFacts, result: Review) -> None:
    was_indexable = bool(result.memory.get("indexable"))
    bars = []
    if facts["noindex"]:
        bars.append(Problem("became_noindex" if was_indexable else "noindex", "", {}))
    if since := unavailable_since(facts, seen.checked_at):
        bars.append(Problem("page_expired", "", {"value": since}))
    if canonical_elsewhere(facts, seen.final_url):
        code = "canonical_moved" if was_indexable else "canonical_elsewhere"
        bars.append(Problem(code, "", {"url": facts["canonical"]}))
    if facts["refresh"]:
        bars.append(Problem("meta_refresh", "", {"url": facts["refresh"]}))
    result.problems += bars
    result.memory["barred"] = bool(bars)
    result.memory["indexable"] = was_indexable or not (bars or seen.googlebot_blocked)


def _review_structured_data(seen: Observation, facts: PageFacts, result: Review) -> None:
    data, memory = StructuredData(facts, seen.checked_at), result.memory
    if not data.whole:
        result.problems.append(Problem("structured_data_large", "", {}))
        return
    had = RULES.keys() & memory.get("rich", [])
    present = data.rich_types | data.mentioned_types
    lost = sorted(name for name in had - present if STAND_INS.get(name) not in present)
    memory["rich"], memory["lost"] = sorted(had | data.rich_types), lost
    result.problems += [Problem("rich_result_lost", name, {}) for name in lost]
    result.problems += [fault.problem for fault in data.faults]
    result.judged |= {"rich_result_lost", "structured_data_large"}
    # A block that has stopped being JSON hides the faults of its items; it has not fixed them.
    if not (lost and (facts["jsonld_invalid"] or "jsonld_ignored" in facts)):
        result.judged |= ITEM_CODES
        if lost:
            result.superseded |= ITEM_CODES | {"jsonld_invalid"}


def _settle(result: Review) -> None:
    """Keep one problem for each cause, and a bounded number for each code."""
    by_code: dict[str, dict[str, Problem]] = {}
    for code, key, values in result.problems:
        by_code.setdefault(code, {}).setdefault(key[:MAX_KEY], Problem(code, key[:MAX_KEY], values))
    result.problems = [found[key] for found in by_code.values() for key in sorted(found)[:MAX_PROBLEMS_OF_CODE]]
    overflowing = {code for code, found in by_code.items() if len(found) > MAX_PROBLEMS_OF_CODE}
    result.judged -= overflowing
    result.superseded -= overflowing
