"""Seconds spent in each stage of a game's analysis."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter


class Stopwatch:
    """For one thread. A stage inside another is not counted twice."""

    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self._running: str | None = None
        self._since_s = 0.0

    def switch(self, name: str | None) -> str | None:
        """Count time towards this stage from now on, and return the one that was running."""
        now_s, previous = perf_counter(), self._running
        if previous:
            self.seconds[previous] += now_s - self._since_s
        self._running, self._since_s = name, now_s
        return previous

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        previous = self.switch(name)
        try:
            yield
        finally:
            self.switch(previous)
