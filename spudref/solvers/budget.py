"""The time limit and the progress bar that every solver loop reports to."""

import math
import threading
import time
from typing import Any

import numpy as np

# Runs shorter than this show no bar, and never pay for importing one.
QUIET_SECONDS = 1.0
# Overtime is this share of the limit, or this many seconds.
OVERTIME_SHARE, LEAST_OVERTIME = 0.15, 0.03


class OutOfTime(Exception):
    """Unwinds work whose half-made result would be of no use."""


class Budget:
    """Tell a solver when to stop, and the user how far it is.

    Parameters
    ----------
    time_limit : float, optional
        Seconds from now after which `step` returns False.
    progress : bool
        Whether a long run draws a bar on standard error.
    place : array, optional
        Any array on the device that heavy work should use. By default, the host.
    """

    def __init__(
        self, time_limit: float | None = None, progress: bool = False, place: Any = None
    ) -> None:
        self.place = np.zeros(0) if place is None else place
        self._start = time.perf_counter()
        self._limit = math.inf if time_limit is None else time_limit
        self._progress = progress
        self._bar: Any = None
        self._lock = threading.Lock()
        self.begin("starting")

    @property
    def elapsed(self) -> float:
        """Seconds since the run began."""
        return time.perf_counter() - self._start

    @property
    def expired(self) -> bool:
        """Whether the time limit has passed."""
        return self.elapsed >= self._limit

    @property
    def left(self) -> float:
        """Seconds until the time limit."""
        return self._limit - self.elapsed

    @property
    def overtime(self) -> float:
        """The seconds past the limit that work which any answer needs may take."""
        return max(OVERTIME_SHARE * self._limit, LEAST_OVERTIME)

    def with_overtime(self) -> "Budget":
        """Return a budget that lasts that much longer."""
        return Budget(max(self.left, 0) + self.overtime, place=self.place)

    def begin(self, stage: str, total: int | None = None) -> None:
        """Start a stage of at most ``total`` steps."""
        self.close()
        self._stage, self._total, self._done = stage, total, 0

    def step(self, count: int = 1) -> bool:
        """Record ``count`` steps, and return whether there is time for more."""
        with self._lock:  # blocks report from several threads
            self._done += count
            if self._bar is not None:
                self._bar.update(count)
            elif self._progress and self.elapsed > QUIET_SECONDS:
                from tqdm import tqdm

                # The delay defers the first drawing, so that Ctrl-C finds a whole bar to close.
                settings = {"desc": self._stage, "total": self._total, "initial": self._done}
                self._bar = tqdm(**settings, leave=False, delay=1e-9)
                self._bar.refresh()
        return not self.expired

    def check(self) -> None:
        """Raise `OutOfTime` if the limit has passed."""
        if self.expired:
            raise OutOfTime

    def close(self) -> None:
        """Remove the bar."""
        if self._bar is not None:
            self._bar.close()
            self._bar = None
