"""One crawl of one page, judged against what is remembered of it.

The memory holds:

- `status`, `redirect`, `final_status`, `robots_txt`: the last that was seen of each;
- `targets_checked`: that its redirects have been held to Googlebot's rules;
- `home`: where the page's own content is, when that is behind a redirect ("" when it is not);
- `indexable`: that its content was once open to indexing; `barred`: what stands in the way of that now;
- `rich`: the rich-result types that it has had; `lost`: those of them that it lacks now;
- `unreadable`: that some of its structured data could not be read even before any was lost;
- `was`: the last sound value of each aspect that is broken now (see `regressions`);
- `stopped`: where it redirected to before it stopped doing so; `seconds`: how long it usually takes;
- `device`, `view`, `scripted`: how it was seen (see `views`).
"""

from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from knugi.audit import thresholds
from knugi.audit.answer import answer_problems, redirect_target, verdict_of
from knugi.audit.changes import answer_changes
from knugi.audit.codes import About, codes_about
from knugi.audit.codes.wrong_page import WRONG_PAGE
from knugi.audit.content_review import PAGE_CODES, review_content
from knugi.audit.records import MAX_KEY, Observation, Past, Problem, Review, Site
from knugi.audit.spelling import same_page, site_of
from knugi.audit.views import View
from knugi.audit.wrong_page import wrong_page
from knugi.extract import PageFacts
from knugi.extract.text import MAX_URL, tidy
from knugi.net.urls import target_of

MAX_PROBLEMS_OF_CODE = 25

_PERMANENT = (301, 308)
_GONE = (404, 410)
_ROBOTS_CODES = codes_about(About.ROBOTS_TXT)
ANSWER_CODES = codes_about(About.FAILURE, About.ANSWER)
_FAILURES = codes_about(About.FAILURE, About.WRONG_PAGE)


def review(seen: Observation, past: Past, site: Site) -> Review:
    if seen.challenge:  # nothing in it is the page's
        return Review("unknown", [], frozenset(), [], past.memory, baseline=False)
    view = View(seen, past)
    seen, past, memory = view.seen, view.past, view.past.memory
    if seen.barred_target and memory.get("redirect") and "targets_checked" not in memory:
        # It may always have been so: an earlier version did not look.
        memory = memory | {"robots_txt": "disallow", "indexable": False}
    result = Review(verdict_of(seen), list(answer_problems(seen)), frozenset(), [], dict(memory), baseline=False)
    _remember_answer(seen, result.memory)
    result.changes += answer_changes(memory, result.memory)
    if seen.facts is not None:
        _review_arrival(seen, seen.facts, past, site, result)
    if seen.outcome == "fetched":
        result.judged |= ANSWER_CODES
        if any(problem.code in _FAILURES for problem in result.problems):
            result.superseded |= ANSWER_CODES | _FAILURES
    if _knows_robots_txt(seen):
        result.judged |= _ROBOTS_CODES
    if seen.googlebot_blocked:
        values = {"barred_target": tidy(seen.barred_target, MAX_URL)} if seen.barred_target else {}
        result.problems.append(Problem("became_blocked" if result.memory.get("indexable") else "blocked", "", values))
    view.settle(result)
    _settle(result, past)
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


def _review_arrival(seen: Observation, facts: PageFacts, past: Past, site: Site, result: Review) -> None:
    """Decide whose content this is. A page is not blamed for another page to which it has begun to redirect."""
    before = past.memory
    target, home = redirect_target(seen), before.get("home")
    permanent = all(status in _PERMANENT for status, _ in seen.redirects)
    if not _review_redirect(seen, target, past, result):
        return
    if home is not None and not same_page(seen.final_url, home or seen.url):
        if target and not (home and (permanent or before.get("redirect") == target)):
            if permanent:
                result.superseded |= PAGE_CODES.union(
                    WRONG_PAGE
                )  # the content is gone for good, and its faults with it
            return
        # The page always led elsewhere and has settled on a new place.
        past = _afresh(past, result)
    if home != "":
        result.memory["home"] = target
    if wrong := wrong_page(seen, facts, past, site):
        if wrong.code not in past.accepted:
            _report_wrong_page(wrong, facts, past, result)
            return
        past = _afresh(past, result)  # someone has said that this is the page now
    result.judged |= {*WRONG_PAGE, "became_slow"}
    result.problems += _slowness(seen, result.memory)
    review_content(seen, facts, past, result)


def _review_redirect(seen: Observation, target: str, past: Past, result: Review) -> bool:
    """False when the page has stopped leading to its content, so that what it shows is not compared with that."""
    home, former = past.memory.get("home"), past.memory.get("stopped") or past.memory.get("redirect")
    result.judged |= {"became_redirect", "redirect_stopped"}
    result.memory.pop("stopped", None)
    if "redirect_stopped" in past.accepted and not target:
        result.superseded |= {"redirect_stopped"}
    elif target and home == "":
        values = {"url": target, "status": seen.status, "towards": _towards(seen.url, target)}
        result.problems.append(Problem("became_redirect", "", values))
    elif former and not target and (home or "stopped" in past.memory or "became_redirect" in past.accepted):
        result.memory["stopped"] = former
        result.problems.append(Problem("redirect_stopped", "", {"before": former}))
        return not home
    return True


def _towards(url: str, target: str) -> str:
    """What pages that redirect alike have in common: another host, or one address. "" is the page's own new form."""
    if same_page(url, target):
        return ""
    if site_of(target) != site_of(url):
        return site_of(target)
    address, _, query = target.partition("?")
    # A login page is told where to go back to.
    return address if unquote(target_of(url)).partition("?")[0] in unquote(query) else target


def _afresh(past: Past, result: Review) -> Past:
    """What the page shows from now on is compared with nothing that it showed before."""
    for name in ("indexable", "barred", "rich", "lost", "unreadable", "was", "seconds"):
        result.memory.pop(name, None)
    result.superseded |= PAGE_CODES.union(WRONG_PAGE)
    return replace(past, facts=None, text=None)


def _report_wrong_page(problem: Problem, facts: PageFacts, past: Past, result: Review) -> None:
    """It hides all that follows from it, and is no baseline."""
    result.problems.append(problem)
    result.is_wrong_page = True
    if result.verdict != "blocked":
        result.verdict = "wrong_page"
    if past.facts and not past.text and past.facts["title"] == facts["title"]:
        result.always_so |= {(problem.code, problem.key)}  # the earlier release did not read its text


def _slowness(seen: Observation, memory: dict[str, Any]) -> list[Problem]:
    usual = memory.get("seconds", seen.elapsed)
    if seen.elapsed >= max(thresholds.SLOW_SECONDS, usual * thresholds.SLOW_FACTOR):
        return [Problem("became_slow", "", {"before": f"{usual:.2f} s", "after": f"{seen.elapsed:.2f} s"})]
    memory["seconds"] = round((usual + seen.elapsed) / 2, 2)
    return []


def _settle(result: Review, past: Past) -> None:
    """Keep one problem for each cause, and a bounded number for each code."""
    by_code: dict[str, dict[str, Problem]] = {}
    for code, key, values in result.problems:
        by_code.setdefault(code, {}).setdefault(key[:MAX_KEY], Problem(code, key[:MAX_KEY], values))
    result.problems = [found[key] for found in by_code.values() for key in sorted(found)[:MAX_PROBLEMS_OF_CODE]]
    overflowing = {code for code, found in by_code.items() if len(found) > MAX_PROBLEMS_OF_CODE}
    result.judged -= overflowing
    result.superseded -= overflowing
    result.regressions = frozenset((code, key) for code, key, _ in result.problems) - past.lasting - result.always_so
