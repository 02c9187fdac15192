"""Whether workers are worth starting, from how long the model takes in this process."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from gullible.parallel import Workers

_START_UP = 12.0  # seconds of work at which two workers have made up for starting


class Pace:
    """Two calls are timed, since the first may also load the model, as each worker must."""

    def __init__(self) -> None:
        self.timings: list[tuple[float, int]] = []  # seconds, and items

    @property
    def is_known(self) -> bool:
        return len(self.timings) > 1

    @contextmanager
    def timing(self, items: int) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.timings.append((time.perf_counter() - started, items))

    def seconds(self, items: int) -> float:
        """What scoring this many would take here."""
        return items * min((seconds / count for seconds, count in self.timings), default=0)

    def worthwhile(self, workers: Workers, seconds: float) -> Workers:
        """The workers, for work that would take this long here; or none, if they would be slower."""
        loading = sum(first - self.seconds(items) for first, items in self.timings[:1])
        return workers if workers.scheduler or seconds > _START_UP + 2 * loading else Workers()
