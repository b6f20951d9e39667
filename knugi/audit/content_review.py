"""A page's own content, checked and compared with its last reading."""

from knugi.audit import thresholds
from knugi.audit.answer import canonical_elsewhere
from knugi.audit.changes import fact_changes
from knugi.audit.codes import CODES, About, codes_about, codes_where
from knugi.audit.content import content_problems
from knugi.audit.dates import unavailable_since
from knugi.audit.records import Observation, Past, Problem, Review
from knugi.audit.regressions import ACCEPTED_AS_SOUND, OFFERS, TEXTS, aspects_of, regressions
from knugi.audit.structured.checks import StructuredData
from knugi.audit.structured.rich_rules import RULES, STAND_INS
from knugi.extract import PageFacts
from knugi.extract.facts import read_alike

_ALWAYS_SEEN = codes_about(About.CONTENT, About.INDEXING, About.LOSS)
ITEM_CODES, OFFER_CODES = codes_about(About.ITEM), codes_about(About.OFFER)
PAGE_CODES = _ALWAYS_SEEN | ITEM_CODES | OFFER_CODES | codes_about(About.STRUCTURED_DATA)
_HEAD_LOSSES = codes_where(lambda code: code.head_tag)
_RATINGS = {"Review", "AggregateRating"}


def review_content(seen: Observation, facts: PageFacts, past: Past, result: Review) -> None:
    memory, last = result.memory, past.facts
    result.baseline = True
    result.judged |= _ALWAYS_SEEN
    data = StructuredData(facts, seen.checked_at)
    result.coverage_types = data.coverage_types()
    found = [*content_problems(facts), *data.problems]
    if last and last["version"] != facts["version"]:
        _allow_for_another_reader(seen, last, facts, found, result)
    if last and not read_alike(last, facts):
        last = None
    is_new = any(problem[:2] not in past.lasting for problem in found)
    old_data = StructuredData(last, past.read_at) if last and (is_new or last != facts) else data

    _review_indexing(seen, facts, result)
    offers_seen = _review_structured_data(facts, data, result)
    if last:
        result.changes += fact_changes(last, facts, seen.final_url)
        before = aspects_of(last, old_data, past.text.script if past.text else "")
        after = aspects_of(facts, data, seen.text.script if seen.text else "")
        lost = _review_aspects(before, after, seen.final_url, past, result, offers_seen=offers_seen)
        if is_new:
            earlier = {problem[:2] for problem in (*content_problems(last), *old_data.problems)}
            result.always_so |= earlier - {problem[:2] for problem in lost}
        found = lost + found
    result.problems += found
    _hide_consequences(result, is_shell=bool(seen.text and seen.text.drawn_by_script))
    for name in ("was", "unreadable"):
        if not memory.get(name):
            memory.pop(name, None)


def _allow_for_another_reader(
    seen: Observation, last: PageFacts, facts: PageFacts, found: list[Problem], result: Review
) -> None:
    """What only this release sees is no regression, and what only the earlier one saw cannot be lost."""
    memory = result.memory
    result.always_so |= {("cookie_required", "")}
    memory["unreadable"] = last["jsonld_invalid"]
    if read_alike(last, facts):
        old_data = StructuredData(last)
        # What only the earlier rules took for a fault has not been fixed.
        faults = {problem.code for problem in old_data.problems} | {"price_expired"}
        is_empty_block = not any(error["excerpt"] for error in last["jsonld_errors"])
        result.superseded |= (ITEM_CODES - faults) | ({"jsonld_invalid"} if is_empty_block else set())
        counted = old_data.rich_types.union(memory.get("lost", []))
        memory["rich"] = sorted(counted.intersection(memory.get("rich", [])))
        unseen = ("hreflang_misplaced", "jsonld_encoded_twice")
        result.always_so |= {(code, key) for code, key, _ in found if code in unseen}
    else:
        memory["indexable"] = memory.get("indexable", False) and (memory.get("barred") or seen.googlebot_blocked)
        memory["rich"] = memory.get("lost", [])
        result.always_so |= {problem[:2] for problem in found}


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


def _review_structured_data(facts: PageFacts, data: StructuredData, result: Review) -> bool:
    """False when the page's offers may be in what was lost or could not be read."""
    memory = result.memory
    if not data.whole:
        result.problems.append(Problem("structured_data_large", "", {}))
        return False
    had = RULES.keys() & memory.get("rich", [])
    present = data.rich_types | data.mentioned_types
    lost = {name for name in had - present if STAND_INS.get(name) not in present}
    memory["rich"], memory["lost"] = sorted(had | data.rich_types), sorted(lost)
    is_unreadable = facts["jsonld_invalid"] or any(fault.problem.code == "type_unknown" for fault in data.faults)
    result.judged |= {"structured_data_large"}
    if lost and is_unreadable and not memory.get("unreadable"):
        return False  # that is the cause. It hides the faults of the items, and has not fixed them
    if not lost:
        memory["unreadable"] = is_unreadable
    # Ratings go with the item that they rate.
    result.problems += [Problem("rich_result_lost", name, {}) for name in lost - _RATINGS or lost]
    result.judged |= {"rich_result_lost"}
    if not (lost and (facts["jsonld_invalid"] or "jsonld_ignored" in facts)):
        result.judged |= ITEM_CODES
        if lost:
            result.superseded |= ITEM_CODES | {"jsonld_invalid"}
    return "Product" not in lost


def _review_aspects(
    before: dict[str, object], after: dict[str, object], url: str, past: Past, result: Review, *, offers_seen: bool
) -> list[Problem]:
    sound = dict(result.memory.get("was", {}))
    for code in past.accepted & ACCEPTED_AS_SOUND.keys():
        sound.pop(ACCEPTED_AS_SOUND[code], None)
        result.superseded |= {code}
    before |= sound
    unseen = () if offers_seen else OFFERS
    broken = regressions({name: value for name, value in before.items() if name not in unseen}, after, url)
    result.memory["was"] = {name: before[name] for name in (*broken, *unseen)}
    if offers_seen:
        result.judged |= OFFER_CODES
    for name in broken.keys() & sound.keys() & set(TEXTS):  # a text that is now broken in the other way is not fixed
        result.superseded |= {"placeholder", f"{name}_missing"}
    problems = [problem for each in broken.values() for problem in each]
    parts = [tag for problem in problems if (tag := CODES[problem.code].head_tag)]
    if len(parts) >= thresholds.HEAD_LOSSES:
        problems.append(Problem("head_lost", "", {"tags": ", ".join(parts)}))
    elif parts:
        result.superseded |= {"head_lost"}
    return problems


def _hide_consequences(result: Review, *, is_shell: bool) -> None:
    codes = {problem.code for problem in result.problems}
    hidden = {consequence for code in codes for consequence in CODES[code].hides}
    if "canonical_foreign" in codes:
        hidden.discard("canonical_foreign")  # it is the graver of the two that hide each other
        result.judged -= {"canonical_invalid", "canonical_misplaced"}  # a rollback would bring them back as new
    if "head_lost" in codes:
        hidden |= _HEAD_LOSSES
    if is_shell:  # the site gets one finding for all such pages
        hidden.update(CODES["drawn_by_script"].hides)
    result.problems = [problem for problem in result.problems if problem.code not in hidden]
    result.superseded |= hidden
