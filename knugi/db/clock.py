"""The database's clock, which every machine reads alike."""

import math
import time

from django.db import connection

_NOW = {
    "sqlite": "SELECT (julianday('now') - 2440587.5) * 86400.0",
    "postgresql": "SELECT extract(epoch FROM clock_timestamp())::float8",
}
_RESOLUTION = 0.001


class Clock:
    """Follows the database's clock with the monotonic one, so that threads without a connection can read it.

    A reading only shows the offset between the two to lie within a range. `now` errs late and `until` errs long,
    so that an interval measured with them is never too short.
    """

    def __init__(self) -> None:
        self._offset = (-math.inf, math.inf)
        self.sync()

    def sync(self) -> float:
        """Ask the database for the time."""
        with connection.cursor() as cursor:
            before = time.monotonic()
            cursor.execute(_NOW[connection.vendor])
            now: float = cursor.fetchone()[0]
        low, high = now - time.monotonic() - _RESOLUTION, now - before + _RESOLUTION
        narrowed = max(low, self._offset[0]), min(high, self._offset[1])
        self._offset = narrowed if narrowed[0] <= narrowed[1] else (low, high)  # else one clock drifted or was set
        return now

    def now(self) -> float:
        return time.monotonic() + self._offset[1]

    def until(self, moment: float) -> float:
        return moment - time.monotonic() - self._offset[0]
