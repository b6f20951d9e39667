"""A page's own content, checked and compared with its last reading."""

from knugi.audit import thresholds
from knugi.audit.answer import canonical_elsewhere
from knugi.audit.changes import fact_changes, part_changes, with_one_host_change
from knugi.audit.codes import CODES, About, codes_about, codes_where
from knugi.audit.content import content_problems
from knugi.audit.dates import unavailable_since
from knugi.audit.memory import Aspects, Memory
from knugi.audit.parts import forms_to_keep, in_their_site, review_addresses, stock_of
from knugi.audit.records import Observation, Past, Problem, Review, Site
from knugi.audit.regressions import OFFERS, TEXTS, Compared, aspects_of, compare
from knugi.audit.structured.checks import StructuredData
from knugi.audit.structured.rich_rules import RATINGS, RULES, STAND_INS
from knugi.extract import PageFacts
from knugi.extract.facts import IN_STOCK

_ALWAYS_SEEN = codes_about(About.CONTENT, About.INDEXING, About.LOSS)
ITEM_CODES, OFFER_CODES = codes_about(About.ITEM), codes_about(About.OFFER)
PAGE_CODES = _ALWAYS_SEEN | ITEM_CODES | OFFER_CODES | codes_about(About.STRUCTURED_DATA)
_HEAD_LOSSES = codes_where(lambda code: code.head_tag)


def review_content(seen: Observation, facts: PageFacts, past: Past, site: Site, result: Review) -> None:
    last = past.facts
    result.baseline = True
    result.judged |= _ALWAYS_SEEN
    data = StructuredData(facts, seen.checked_at)
    result.coverage_types = data.coverage_types()
    found = [*content_problems(facts), *data.problems]
    is_new = any(problem[:2] not in past.lasting for problem in found)
    old_data = StructuredData(last, past.read_at) if last and (is_new or last != facts) else data
    unfounded = (
        _allow_for_other_rules(last, old_data, result.memory) if last and last["version"] != facts["version"] else ()
    )
    _review_indexing(seen, facts, last, result)
    offers_seen = _review_structured_data(facts, data, result)
    result.memory.in_stock = stock_of(facts, data.availability) == IN_STOCK
    if last:
        url = seen.final_url
        result.changes += with_one_host_change([*fact_changes(last, facts, url), *part_changes(last, facts, url)])
        before = aspects_of(last, old_data, past.text.script if past.text else "", url)
        after = aspects_of(facts, data, seen.text.script if seen.text else "", url)
        before["forms"] = forms_to_keep(before["forms"], after["forms"], seen, past)
        lost = _review_aspects(before, after, url, past, result, offers_seen=offers_seen)
        lost = [*in_their_site(lost, facts, url, site), *review_addresses(seen, facts, past, site, result)]
        lost += _head_lost(lost, past, result)
        if is_new:
            earlier = {problem[:2] for problem in (*content_problems(last), *old_data.problems)}
            result.always_so |= earlier - {problem[:2] for problem in lost}
        found = lost + found
    result.problems += found
    result.superseded |= result.judged.intersection(unfounded)
    _hide_consequences(result, is_shell=bool(seen.text and seen.text.drawn_by_script))


def _allow_for_other_rules(last: PageFacts, data: StructuredData, memory: Memory) -> frozenset[str]:
    """Another release judged the last reading, and what only its rules saw there cannot be lost.

    Returns the codes that today's rules do not find in that reading, whose findings therefore cannot be fixed.
    """
    if data.whole:
        memory.rich = sorted(data.rich_types.union(data.mentioned_types, memory.lost).intersection(memory.rich))
    memory.unreadable |= last["jsonld_invalid"] and not memory.lost
    return codes_about(About.CONTENT, About.ITEM) - {each.code for each in (*content_problems(last), *data.problems)}


def _review_indexing(seen: Observation, facts: PageFacts, last: PageFacts | None, result: Review) -> None:
    was_indexable = result.memory.indexable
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
    if last and result.memory.barred and not was_indexable:
        result.always_so |= {
            (code, "") for code, *_ in bars if last.get(CODES[code].reads) == facts.get(CODES[code].reads)
        }
    result.memory.barred = bool(bars)
    result.memory.indexable = was_indexable or not (bars or seen.googlebot_blocked)


def _review_structured_data(facts: PageFacts, data: StructuredData, result: Review) -> bool:
    """False when the page's offers may be in what was lost or could not be read."""
    memory = result.memory
    if not data.whole:
        result.problems.append(Problem("structured_data_large", "", {}))
        return False
    had = RULES.keys() & memory.rich
    present = data.rich_types | data.mentioned_types
    lost = {name for name in had - present if STAND_INS.get(name) not in present}
    memory.rich, memory.lost = sorted(had | data.rich_types), sorted(lost)
    is_unreadable = facts["jsonld_invalid"] or any(fault.problem.code == "type_unknown" for fault in data.faults)
    result.judged |= {"structured_data_large"}
    if lost and is_unreadable and not memory.unreadable:
        return False  # that is the cause. It hides the faults of the items, and has not fixed them
    if not lost:
        memory.unreadable = is_unreadable
    # Ratings go with the item that they rate.
    result.problems += [Problem("rich_result_lost", name, {}) for name in lost - RATINGS or lost]
    result.judged |= {"rich_result_lost"}
    if not (lost and (facts["jsonld_invalid"] or "jsonld_ignored" in facts)):
        result.judged |= ITEM_CODES
        if lost:
            result.superseded |= ITEM_CODES | {"jsonld_invalid"}
    return "Product" not in lost


def _review_aspects(
    last: Aspects, now: Aspects, url: str, past: Past, result: Review, *, offers_seen: bool
) -> list[Problem]:
    was, problems = result.memory.was, []
    accepted = {CODES[code].accepted_aspect for code in past.accepted}
    result.memory.was = {}
    for name, sound in (last | was).items():
        if name in OFFERS and not offers_seen:
            result.memory.was[name] = sound
            continue
        found = compare(name, sound, now[name], url)
        result.superseded |= {*found.unfixed}
        if name in accepted and name in was:
            found = _under_an_accept(name, found, compare(name, last[name], now[name], url), past, result)
        if found.sound is not None:
            result.memory.was[name] = found.sound
        if found.problems and name in was and name in TEXTS:  # a text that is broken in the other way is not fixed
            result.superseded |= {"placeholder", f"{name}_missing"}
        problems += found.problems
    if offers_seen:
        result.judged |= OFFER_CODES
    return problems


def _head_lost(problems: list[Problem], past: Past, result: Review) -> list[Problem]:
    """Structured data that went with the tags is part of their loss. What went before or after them is not."""
    parts = [tag for problem in problems if (tag := CODES[problem.code].head_tag)]
    data = [
        each
        for each in result.problems
        if each.code == "rich_result_lost"
        and each[:2] not in past.lasting
        and (("head_lost", "") not in past.lasting or each.key in past.memory.lost)
    ]
    if len(parts) >= thresholds.HEAD_LOSSES:
        result.problems = [each for each in result.problems if each not in data]
        tags = ", ".join([*parts, *sorted(f"schema.org/{each.key}" for each in data)])
        return [Problem("head_lost", "", {"tags": tags} | ({"has_data": True} if data else {}))]
    if parts or data:
        result.superseded |= {"head_lost"}
    return []


def _under_an_accept(name: str, since_sound: Compared, since_last: Compared, past: Past, result: Review) -> Compared:
    """The sound value is kept, so that the accept can be undone. What is lost beyond what was accepted is new."""
    if since_last.problems:
        result.outgrown |= codes_where(lambda code: code.accepted_aspect == name)
        return since_last
    still = [problem for problem in since_sound.problems if problem[:2] in past.lasting]
    return since_sound._replace(problems=still) if still else since_last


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
