"""When a cause is worth a message, given what was last told of it."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from knugi.alerts.causes import DAY, FLAPS, CauseState
from knugi.messages import Message
from knugi.models.alerts import NEVER, ToldCause
from knugi.models.findings import RECENT

# A small change waits this long after the cause's last message. A cause that is unchanged for so long has settled.
PATIENCE = timedelta(hours=6)
# A cause that has gained nothing for so long has stopped growing, and what it hits next is another break.
_QUIET = timedelta(days=2)
# A cause that gains fewer errors than this at once has only grown a little.
_FEW = 3

FLAPPING = Message("It keeps coming and going. Knugi will say more when it has settled.")


@dataclass
class CauseUpdate:
    """What to tell of one cause: a count for each kind of section. `told` is its record from then on."""

    cause: CauseState
    told: ToldCause
    counts: dict[str, int] = field(default_factory=dict)
    notes: list[Message] = field(default_factory=list)
    # The ids of the untold errors that it tells of.
    covers: list[int] = field(default_factory=list)


def note_ending(told: ToldCause, now: datetime) -> None:
    """Only for an end that the site brought about. What a person does in Knugi makes nothing come and go."""
    told.endings = [*told.endings, now.timestamp()][-FLAPS:]


def note_opening(told: ToldCause, now: datetime) -> None:
    told.flapping = sum(at > (now - DAY).timestamp() for at in told.endings) >= FLAPS


def update_for(cause: CauseState, told: ToldCause, now: datetime, crawling: bool) -> CauseUpdate | None:
    """None when the cause has nothing to tell yet. Otherwise `told` is brought up to date, and not saved."""
    # On a site that is never done with, a count that has stood for a day is as whole as it will get.
    mid_crawl = crawling and not cause.is_single and bool(cause.new or now - told.told_at < DAY)
    is_whole = told.mid_crawl and not mid_crawl and cause.open > 0
    settles = told.flapping and now - max(cause.changed_at, told.told_at) >= PATIENCE
    opens = not told.flapping and _opens(cause, told)
    breaks = opens or is_whole or _has_spread(cause, told, now, mid_crawl)
    is_first = _has_first_summary(cause, told, now)
    gained = cause.new + ([] if is_first else cause.first)
    grows = not told.flapping and _is_growth_due(cause, gained, told, now, crawling)
    returns = bool(cause.uncovered) and not told.open and not _is_counting(cause, cause.uncovered, now, crawling)
    ends = not told.flapping and _is_ending(cause, told, now, crawling)

    update = CauseUpdate(cause, told)
    if breaks or settles or grows or returns or ends:
        _add_ending(update, now)
        if breaks or (settles and (cause.reach or (cause.open and not update.counts))):
            update.counts["new"], update.covers = cause.reach or cause.open, cause.new + cause.uncovered
            told.mid_crawl, told.growing = mid_crawl, False
        elif returns:
            update.counts["still"], update.covers = len(cause.uncovered), cause.uncovered.copy()
        elif gained:
            update.counts["grown"], update.covers = len(gained), gained
            told.growing = True
        elif not cause.reach:
            told.mid_crawl = False
        told.reach = cause.reach
    elif not is_first:
        return None
    if is_first:
        update.counts["first"] = len(cause.first)
        update.covers += cause.first
    if is_whole:
        update.notes.append(Message("This is the whole count."))
    if settles:
        told.flapping, told.endings = False, []
        update.notes.append(Message("It has stopped coming and going, and is still there."))
    elif opens or returns:
        note_opening(told, now)
        update.notes += [FLAPPING] if told.flapping else []
    told.growing = told.growing and bool(told.open and cause.open)
    told.open, told.told_at = cause.open, now
    return update


def _opens(cause: CauseState, told: ToldCause) -> bool:
    goes_on = told.open and (cause.recent or cause.uncovered or told.mid_crawl or told.growing)
    return bool(cause.new) and (not goes_on or (not told.mid_crawl and _follows_a_lull(cause, cause.new)))


def _follows_a_lull(cause: CauseState, untold: list[int]) -> bool:
    last_known = max(cause.times(cause.recent + cause.old + cause.uncovered), default=NEVER)
    return min(cause.times(untold)) - last_known > _QUIET


def _gain(cause: CauseState, untold: list[int], told: ToldCause, now: datetime) -> int:
    """What was held back of slow growth does not add up to a leap."""
    return sum(at > now - DAY for at in cause.times(untold)) if told.growing else len(untold)


def _has_spread(cause: CauseState, told: ToldCause, now: datetime, mid_crawl: bool) -> bool:
    """Whether it has reached something urgent, doubled or gained a hundred.

    A count in mid-crawl is bound to rise. After one, it takes the first urgent error, tenfold or some hours.
    """
    is_rising = told.mid_crawl and mid_crawl
    if cause.urgent.intersection(cause.new) and not (is_rising and cause.urgent.intersection(cause.recent)):
        return True
    if is_rising and cause.new and not told.flapping and now - told.told_at >= PATIENCE:
        return True
    before = told.reach if told.flapping else cause.reach - _gain(cause, cause.new, told, now)
    return cause.reach - before >= max(9 * before if is_rising else min(before, 100), _FEW)


def _has_first_summary(cause: CauseState, told: ToldCause, now: datetime) -> bool:
    """New pages that keep coming one by one with a known error are growth."""
    if not cause.first:
        return False
    return not told.open or _gain(cause, cause.first, told, now) >= _FEW or _follows_a_lull(cause, cause.first)


def _is_growth_due(cause: CauseState, untold: list[int], told: ToldCause, now: datetime, crawling: bool) -> bool:
    """Slow growth is told once. What follows is told when it has stopped, or weekly."""
    if not (told.open and untold) or told.mid_crawl or _is_counting(cause, untold, now, crawling):
        return False
    if not told.growing:
        return now - told.told_at >= PATIENCE
    return now - max(cause.times(untold)) > _QUIET or now - told.told_at >= RECENT


def _is_counting(cause: CauseState, untold: list[int], now: datetime, crawling: bool) -> bool:
    """Whether to wait for the crawl to find the rest."""
    return crawling and now - min(cause.times(untold)) < PATIENCE


def _is_ending(cause: CauseState, told: ToldCause, now: datetime, crawling: bool) -> bool:
    if not cause.open:
        return bool(told.open or cause.fixed_at)
    if not cause.fixed_at:
        return False
    if told.reach and not cause.reach:  # what broke is mended, and only older errors share its cause
        return True
    if cause.seems_fixed:
        return True
    if crawling:  # the rest may be about to follow
        return now - cause.fixed_at >= DAY
    return len(cause.fixed) >= cause.open or now - told.told_at >= PATIENCE


def _add_ending(update: CauseUpdate, now: datetime) -> None:
    cause, told = update.cause, update.told
    if cause.fixed and (cause.fixed_at or (told.open and not cause.open)):
        update.counts["fixed"] = len(cause.fixed)
    if cause.closure:
        update.counts["closed"] = told.open - len(cause.fixed)
    if not cause.recent and ("fixed" in update.counts or (cause.closure and cause.closure.gave_way)):
        note_ending(told, now)
