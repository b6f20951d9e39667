"""When a cause is worth a message, given what was last told of it."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from knugi.alerts.causes import CauseState
from knugi.messages import Message
from knugi.models.alerts import ToldCause
from knugi.models.findings import REMOVED

# A small change waits this long after the cause's last message. A cause that is unchanged for so long has settled.
PATIENCE = timedelta(hours=6)
DAY = timedelta(days=1)
# A cause is flapping when it opens this often within a day.
_OPENINGS = 3

FLAPPING = Message("It keeps coming and going. Knugi will say more when it has settled.")


@dataclass
class CauseUpdate:
    """What to tell of one cause: a count for each kind of section. `told` is its record from then on."""

    cause: CauseState
    told: ToldCause
    counts: dict[str, int] = field(default_factory=dict)
    notes: list[Message] = field(default_factory=list)


def note_opening(told: ToldCause, now: datetime) -> None:
    told.openings = [*(at for at in told.openings if at > (now - DAY).timestamp()), now.timestamp()]
    told.flapping = len(told.openings) >= _OPENINGS


def update_for(cause: CauseState, told: ToldCause, now: datetime, crawling: bool) -> CauseUpdate | None:
    """None when the cause has nothing to tell yet. Otherwise `told` is brought up to date, and not saved."""
    # On a site that is never done with, a count that has stood for a day is as whole as it will get.
    mid_crawl = crawling and not cause.is_single and bool(cause.new or now - told.told_at < DAY)
    is_whole = told.mid_crawl and not mid_crawl and cause.open > 0
    has_grown = _has_grown(cause, told, mid_crawl)
    if told.flapping:
        opens, settles = False, now - max(cause.changed_at, told.told_at) >= PATIENCE
        is_due = settles or has_grown
    else:
        opens, settles = bool(cause.new) and not (told.open and (cause.recent or told.mid_crawl)), False
        has_waited = now - told.told_at >= PATIENCE
        is_due = opens or has_grown or (has_waited and bool(cause.new)) or _is_ending(cause, told, now, crawling)

    update = CauseUpdate(cause, told)
    if is_due or is_whole:
        _add_ending(update)
        if cause.new or is_whole or (settles and (cause.reach or (cause.open and not update.counts))):
            update.counts["left" if cause.code == REMOVED else "new"] = cause.reach or cause.open
            told.mid_crawl = mid_crawl
        elif not cause.reach:
            told.mid_crawl = False
        told.reach = cause.reach
    elif not cause.first:
        return None
    if cause.first:
        update.counts["first"] = len(cause.first)
    if is_whole:
        update.notes.append(Message("This is the whole count."))
    if settles:
        told.flapping, told.openings = False, []
        update.notes.append(Message("It has stopped coming and going, and is still there."))
    elif opens:
        note_opening(told, now)
        update.notes += [FLAPPING] if told.flapping else []
    told.open, told.told_at = cause.open, now
    return update


def _has_grown(cause: CauseState, told: ToldCause, mid_crawl: bool) -> bool:
    """It has doubled or gained a hundred. After a count in mid-crawl, which is bound to rise, it takes tenfold."""
    before = told.reach if told.flapping else len(cause.recent)
    a_lot = 9 * before if told.mid_crawl and mid_crawl else min(before, 100)
    return cause.reach - before >= max(a_lot, 3)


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


def _add_ending(update: CauseUpdate) -> None:
    cause, told = update.cause, update.told
    if cause.fixed and (cause.fixed_at or (told.open and not cause.open)):
        update.counts["fixed"] = len(cause.fixed)
    if not cause.open and told.open > len(cause.fixed) and cause.code != REMOVED:
        update.counts["closed"] = told.open - len(cause.fixed)
