"""The coming month of this installation: who finishes when, who does not, and what would help."""

import math
import time
from collections import Counter, deque
from datetime import datetime, timedelta

from django.utils import timezone

from knugi.forecast.inputs import read_loads
from knugi.forecast.outlooks import Forecast, outlook_of
from knugi.forecast.simulation.advice import Advice, advise
from knugi.forecast.simulation.passes import Simulation
from knugi.forecast.simulation.workload import Period
from knugi.messages import Refusal
from knugi.models import AppSettings, Schedule
from knugi.models.installation import MAX_CAP


def make_forecast(now: datetime, cap: int | None = None) -> Forecast:
    """Under the saved cap, or under `cap`, where 0 means none. It only reads."""
    draft = Draft(now, cap)
    draft.play()
    return draft.forecast(advise(*draft.question))


class Draft:
    """A forecast in the making, of the installation as it stood at the start. `question` is what to ask `advise`."""

    def __init__(self, now: datetime, cap: int | None) -> None:
        settings = AppSettings.load()
        self.cap = settings.cron_max_urls_per_run if cap is None else cap
        if not 0 <= self.cap <= MAX_CAP:
            raise Refusal("The cap must be from 1 to %(most)s, or 0 for none.", most=f"{MAX_CAP:,}")
        fair = settings.share_order == AppSettings.Order.FAIR
        zone = timezone.get_default_timezone()
        self._schedules = Schedule.of_all_products()
        loads = read_loads(self._schedules, now)
        period = Period.coming_month(loads, zone, now)
        self._coming = Simulation(period, self.cap or None, fair=fair)
        self._unplayed = deque(period.stretches)
        # Advice has to hold next month too, so it takes no credit for what is left of today.
        month = Period.whole_days(loads, zone, now.astimezone(zone).date() + timedelta(days=1), period.last)
        self.question = (month, self.cap or None, MAX_CAP, fair)

    @property
    def is_played(self) -> bool:
        return not self._unplayed

    def play(self, deadline: float = math.inf) -> None:
        """Go on with the coming month until `deadline` on the monotonic clock, and by one stretch at least."""
        while self._unplayed:
            self._coming.play(self._unplayed.popleft())
            if time.monotonic() >= deadline:
                break

    def forecast(self, advice: Advice | None) -> Forecast:
        """Once the month has been played."""
        coming = self._coming
        products = {schedule.product_id: schedule.product for schedule in self._schedules}
        takers = coming.takers()
        outlooks = []
        for schedule in self._schedules:
            pk = schedule.product_id
            outlook = outlook_of(schedule, coming.products.get(pk), coming.period.start)
            outlook.takers = [(products[other], pages) for other, pages in takers.get(pk, Counter()).most_common()]
            if advice:
                outlook.beyond_any_cap = bool(self.cap) and pk in advice.hopeless
                outlook.left_without_today = advice.left.get(pk, 0)
                outlook.better_days = sorted(advice.days.get(pk, ()))
            outlooks.append(outlook)
        enough = advice.smallest_cap if advice else None
        return Forecast(self.cap, coming.period.last, coming.calendar(), outlooks, enough)
