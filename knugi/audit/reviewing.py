"""One crawl of one page, judged against what is remembered of it."""

from dataclasses import replace
from urllib.parse import unquote

from knugi.audit import thresholds
from knugi.audit.accepted import before_the_accept, set_aside
from knugi.audit.answer import answer_problems, redirect_target, verdict_of
from knugi.audit.baseline import Baseline
from knugi.audit.changes import answer_changes
from knugi.audit.codes import About, codes_about
from knugi.audit.content_review import PAGE_CODES, review_content
from knugi.audit.memory import Memory
from knugi.audit.records import MAX_KEY, Observation, Past, Problem, Review, Site
from knugi.audit.spelling import same_page, site_of
from knugi.audit.wrong_page import wrong_page
from knugi.extract import PageFacts
from knugi.extract.text import MAX_URL, tidy
from knugi.net.urls import target_of

MAX_PROBLEMS_OF_CODE = 25

_PERMANENT = (301, 308)
_GONE = (404, 410)
_ROBOTS_CODES = codes_about(About.ROBOTS_TXT)
_ANSWER_CODES = codes_about(About.FAILURE, About.ANSWER)
_FAILURES = codes_about(About.FAILURE, About.WRONG_PAGE)
_WRONG_PAGE = codes_about(About.WRONG_PAGE)


def review(seen: Observation, past: Past, site: Site) -> Review:
    if seen.challenge:  # nothing in it is the page's
        return Review("unknown", [], frozenset(), [], past.memory, baseline=False)
    aside = past.memory.set_aside
    if not aside or aside["code"] in past.accepted:
        return _review(seen, past, site)
    # The accept was undone. What was found in the accepted answer is not the page's.
    result = _review(seen, before_the_accept(past, aside), site)
    result.superseded |= PAGE_CODES
    if not result.baseline:  # the stored reading is still the accepted one
        result.memory = past.memory.with_answer_of(result.memory)
    return result


def _review(seen: Observation, past: Past, site: Site) -> Review:
    baseline = Baseline(seen, past)
    seen, past = baseline.seen, baseline.past
    result = Review(
        verdict_of(seen), list(answer_problems(seen)), frozenset(), [], replace(past.memory), baseline=False
    )
    _remember_answer(seen, result.memory)
    result.changes += answer_changes(past.memory, result.memory)
    if seen.facts is not None:
        _review_arrival(seen, seen.facts, past, site, result)
    if seen.outcome == "fetched":
        result.judged |= _ANSWER_CODES
        if any(problem.code in _FAILURES for problem in result.problems):
            result.superseded |= _ANSWER_CODES | _FAILURES
    if _knows_robots_txt(seen):
        result.judged |= _ROBOTS_CODES
    if seen.googlebot_blocked:
        values = {"barred_target": tidy(seen.barred_target, MAX_URL)} if seen.barred_target else {}
        result.problems.append(Problem("became_blocked" if result.memory.indexable else "blocked", "", values))
    baseline.settle(result)
    _settle_accept(result)
    _settle(result, past)
    return result


def _knows_robots_txt(seen: Observation) -> bool:
    return seen.googlebot_blocked or seen.status is not None or seen.outcome == "robots_blocked"


def _remember_answer(seen: Observation, memory: Memory) -> None:
    if seen.status is not None:
        memory.status = seen.status
    if seen.outcome == "fetched":
        memory.redirect, memory.final_status = redirect_target(seen), seen.final_status
    elif seen.outcome == "robots_blocked" and seen.redirects:
        memory.redirect = redirect_target(seen)
    if seen.status in _GONE and memory.home is None:
        # If it redirects later, that is to a successor, whose content is not this page's.
        memory.home = ""
    if _knows_robots_txt(seen):
        memory.robots_txt = "disallow" if seen.googlebot_blocked else "allow"


def _review_arrival(seen: Observation, facts: PageFacts, past: Past, site: Site, result: Review) -> None:
    """Decide whose content this is. A page is not blamed for another page to which it has begun to redirect."""
    target, home = redirect_target(seen), past.memory.home
    permanent = all(status in _PERMANENT for status, _ in seen.redirects)
    _review_redirect(seen, target, past, result)
    has_stopped = bool(home and result.memory.stopped)
    if has_stopped and "redirect_stopped" not in past.accepted:
        return
    is_afresh = home is not None and not same_page(seen.final_url, home or seen.url)
    if is_afresh and target and not (home and (permanent or past.memory.redirect == target)):
        if permanent:  # the content is gone for good, and its faults with it
            result.superseded |= PAGE_CODES | _WRONG_PAGE
            result.memory.set_aside = None
        return
    if is_afresh:  # the page always led elsewhere, and has settled on a new place
        past = _afresh(past, result, accepted="redirect_stopped" if has_stopped else "")
    if home != "":
        result.memory.home = target
    past, wrong = _compare_with_baselines(seen, facts, past, site, result)
    lost, wrong = (None, wrong) if wrong and wrong.code in _WRONG_PAGE else (wrong, None)
    if wrong and (wrong.code not in past.accepted or wrong.code in result.outgrown):
        _report_wrong_page(wrong, facts, past, result)
        return
    if wrong:  # someone has said that this is the page now
        past, is_afresh = _afresh(past, result, accepted=wrong.code), True
        result.problems.append(wrong)
    result.judged |= _WRONG_PAGE | codes_about(About.SPEED)
    result.problems += _slowness(seen, result.memory)
    review_content(seen, facts, past, site, result)
    _review_excerpts(lost, seen, past, result)
    if is_afresh and result.memory.set_aside:  # all that the accepted answer lacks was accepted with it
        result.always_so |= {(code, key) for code, key, _ in result.problems if code in PAGE_CODES}


def _compare_with_baselines(
    seen: Observation, facts: PageFacts, past: Past, site: Site, result: Review
) -> tuple[Past, Problem | None]:
    """The past to go by, and what stands in the page's place. An accepted one lasts until the page is back."""
    wrong, aside = wrong_page(seen, facts, past, site), past.memory.set_aside
    if not (aside and aside["code"] in _WRONG_PAGE):
        return past, wrong
    earlier = before_the_accept(past, aside)
    if wrong_page(seen, facts, earlier, site):
        if wrong and wrong.code == aside["code"]:
            result.outgrown |= {wrong.code}
            result.memory.set_aside = None
        return past, wrong
    result.memory.set_aside = None
    titles = [each.facts and each.facts["title"] for each in (past, earlier)]
    if not (wrong or titles[0] != facts["title"] == titles[1]):
        return past, None  # the accepted answer has grown into a page again
    result.memory = earlier.memory.with_answer_of(result.memory)
    return earlier, None


def _review_redirect(seen: Observation, target: str, past: Past, result: Review) -> None:
    memory = past.memory
    former = memory.stopped or memory.redirect
    result.judged |= codes_about(About.REDIRECT)
    result.memory.stopped = ""
    if target and memory.home == "":
        values = {"url": target, "status": seen.status, "towards": _towards(seen.url, target)}
        result.problems.append(Problem("became_redirect", "", values))
    elif former and not target and (memory.home or memory.stopped or "became_redirect" in past.accepted):
        result.memory.stopped = former
        result.problems.append(Problem("redirect_stopped", "", {"before": former}))


def _towards(url: str, target: str) -> str:
    """What pages that redirect alike have in common: another host, or one address. "" is the page's own new form."""
    if same_page(url, target):
        return ""
    if site_of(target) != site_of(url):
        return site_of(target)
    address, _, query = target.partition("?")
    # A login page is told where to go back to.
    return address if unquote(target_of(url)).partition("?")[0] in unquote(query) else target


def _afresh(past: Past, result: Review, *, accepted: str) -> Past:
    """What the page shows from now on is compared with nothing before it, while the `accepted` code, if any, is so."""
    result.memory = result.memory.without_content()
    result.memory.set_aside = set_aside(past, accepted) if accepted else None
    result.superseded |= PAGE_CODES | _WRONG_PAGE
    return replace(past, memory=replace(result.memory), facts=None, text=None)


def _report_wrong_page(problem: Problem, facts: PageFacts, past: Past, result: Review) -> None:
    """It hides all that follows from it, and is no baseline."""
    result.problems.append(problem)
    result.is_wrong_page = True
    if result.verdict != "blocked":
        result.verdict = "wrong_page"
    if past.facts and not past.text and past.facts["title"] == facts["title"]:
        result.always_so |= {(problem.code, problem.key)}  # its text has no baseline


def _review_excerpts(lost: Problem | None, seen: Observation, past: Past, result: Review) -> None:
    """A listing without them is still the page, and becomes the baseline. The finding lasts until text is back."""
    if lost and seen.text and past.text:
        result.problems.append(lost)
        result.memory.full_text = (seen.text.prose + past.text.prose) // 2
    elif seen.text and seen.text.prose < result.memory.full_text:
        result.judged -= {"excerpts_lost"}
    else:
        result.memory.full_text = 0


def _slowness(seen: Observation, memory: Memory) -> list[Problem]:
    usual = seen.elapsed if memory.seconds is None else memory.seconds
    if seen.elapsed >= max(thresholds.SLOW_SECONDS, usual * thresholds.SLOW_FACTOR):
        return [Problem("became_slow", "", {"before": f"{usual:.2f} s", "after": f"{seen.elapsed:.2f} s"})]
    memory.seconds = round((usual + seen.elapsed) / 2, 2)
    return []


def _settle_accept(result: Review) -> None:
    """An accepted wrong page lasts while a baseline is set aside for it, and an accepted stop until it redirects."""
    if not (aside := result.memory.set_aside):
        return
    if aside["code"] in _WRONG_PAGE:
        result.judged -= {aside["code"]}
        result.superseded -= {aside["code"]}
    elif not result.memory.stopped:
        result.memory.set_aside = None


def _settle(result: Review, past: Past) -> None:
    """Keep one problem for each cause, and a bounded number for each code."""
    by_code: dict[str, dict[str, Problem]] = {}
    for code, key, values in result.problems:
        by_code.setdefault(code, {}).setdefault(key[:MAX_KEY], Problem(code, key[:MAX_KEY], values))
    result.problems = [found[key] for found in by_code.values() for key in sorted(found)[:MAX_PROBLEMS_OF_CODE]]
    overflowing = {code for code, found in by_code.items() if len(found) > MAX_PROBLEMS_OF_CODE}
    result.judged -= overflowing
    result.superseded -= overflowing
    lasting = {(code, key) for code, key in past.lasting if code not in result.outgrown}
    result.regressions = frozenset((code, key) for code, key, _ in result.problems) - lasting - result.always_so
