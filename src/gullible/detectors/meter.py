"""Counting a model's calls, under a hard cap. One call is one item scored by the model itself."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from gullible.corpus.item import Item
from gullible.detectors.model import Model
from gullible.detectors.protocol import Certifying, Defence, Detector, Transparent
from gullible.errors import GullibleError


class OutOfCallsError(GullibleError):
    """The next batch would pass the cap, so it was not sent."""


class Meter(Transparent):
    """A detector that passes every batch on, and counts its items."""

    def __init__(self, wrapped: Detector, cap: float = math.inf) -> None:
        self.wrapped, self.cap, self.calls = wrapped, cap, 0

    @property
    def left(self) -> float:
        return self.cap - self.calls

    def charge(self, calls: int) -> None:
        if calls > self.left:
            raise OutOfCallsError(
                f"{self.cap:,} calls are too few to check this model and score its clean items. "
                "Raise --max-calls, or lower --limit."
            )
        self.calls += calls

    @contextmanager
    def allowing(self, calls: float) -> Iterator[None]:
        """Inside the block, at most this many more."""
        cap, self.cap = self.cap, min(self.cap, self.calls + calls)
        try:
            yield
        finally:
            self.cap = cap

    @contextmanager
    def apart(self) -> Iterator[list[int]]:
        """Count a task's calls separately, since it may run on a worker's copy of this meter.

        They go into the list, for the caller to add. If the task raises, they stay counted here.
        """
        before, made = self.calls, list[int]()
        yield made
        made.append(self.calls - before)
        self.calls = before

    def __call__(self, items: Sequence[Item]) -> np.ndarray:
        self.charge(len(items))
        return self.wrapped(items)


class _CertifyingMeter(Meter):
    def certified_k(self, items: Sequence[Item], threshold: float) -> np.ndarray:
        assert isinstance(self.wrapped, Certifying)
        self.charge(len(items))
        return self.wrapped.certified_k(items, threshold)


def metered(model: Model, cap: int | None = None) -> tuple[Model, Meter]:
    """A copy of the model with a meter inside its defences, which may call it often for one item."""

    def wrap(detector: Detector) -> tuple[Detector, Meter]:
        if isinstance(detector, Defence):
            defence = copy.copy(detector)
            defence.inner, meter = wrap(detector.inner)
            return defence, meter
        kind = _CertifyingMeter if isinstance(detector, Certifying) else Meter
        meter = kind(detector, math.inf if cap is None else cap)
        return meter, meter

    detector, meter = wrap(model.detector)
    return replace(model, detector=detector), meter
