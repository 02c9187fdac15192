"""When the next request may be sent: a rate cap, and a window of requests in flight."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple


class Turn(NamedTuple):
    started: float
    load: int  # the requests then in flight, this one included


class Pacer:
    """The window follows TCP's congestion control: slow start, then additive increase and halving.

    So a wrong key costs one request, and a server that answers one at a time gets no long queue.
    """

    def __init__(self, max_rate: float, concurrency: int) -> None:
        self.max_rate, self.concurrency = max_rate, concurrency
        self.answered = 0
        self._window, self._in_flight = 1.0, 0
        self._next_start = 0.0
        self._last_cut: float | None = None
        self._queue, self._room = asyncio.Lock(), asyncio.Event()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[Turn]:
        async with self._queue:
            while self._in_flight >= int(self._window):
                self._room.clear()
                await self._room.wait()
            while (delay := self._next_start - time.monotonic()) > 0:
                await asyncio.sleep(delay)
            started = time.monotonic()
            self._next_start = started + 1 / self.max_rate
            self._in_flight += 1
        try:
            yield Turn(started, self._in_flight)
        finally:
            self._in_flight -= 1
            self._room.set()

    def answered_in(self, turn: Turn, most_seconds: float) -> None:
        """Widen the window, but only as far as a server that queues could answer within `most_seconds`."""
        self.answered += 1
        growth = self._window if self._last_cut is None else 1 / self._window
        bearable = turn.load * most_seconds / max(time.monotonic() - turn.started, 1e-6)
        self._window = max(1.0, min(self.concurrency, self._window + growth, bearable))

    def overloaded(self, turn: Turn) -> None:
        """Requests that were in flight together count as one sign of overload."""
        if self._last_cut is None or turn.started > self._last_cut:
            self._window, self._last_cut = max(1.0, self._window / 2), time.monotonic()

    def pause(self, seconds: float) -> None:
        self._next_start = max(self._next_start, time.monotonic() + seconds)
