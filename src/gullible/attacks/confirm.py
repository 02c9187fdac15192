"""Confirming a flip with fresh calls, so that a model's noise is never counted as one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gullible.corpus.item import Item
from gullible.detectors.protocol import Detector
from gullible.detectors.scoring import score_each

MOST_REPEATS = 3
_ROUNDING = 1e-6


class Effect(NamedTuple):
    """An item with and without a change, and the score that each got."""

    clean: Item
    changed: Item
    before: float
    after: float


class Retest:
    """Scores both sides of an effect again: once, or more once any score has failed to repeat."""

    def __init__(self, detector: Detector, noise: float) -> None:
        """`noise` is the most that a score was seen to change between two calls."""
        self.detector, self.floor = detector, max(3 * noise, _ROUNDING)
        self.unsteady = False

    def __call__(self, effects: Sequence[Effect]) -> list[bool]:
        """Whether each effect is larger than the noise, and repeats."""
        first = np.array([(effect.before, effect.after) for effect in effects]).reshape(-1, 2)
        change = first[:, 1] - first[:, 0]
        holds = np.abs(change) > self.floor
        for repeat in range(MOST_REPEATS):
            if repeat and not self.unsteady:
                break
            rows = np.flatnonzero(holds).tolist()
            items = [item for row in rows for item in effects[row][:2]]
            again = score_each(self.detector, items, trusted=True)[0].reshape(-1, 2)
            self.unsteady |= bool((np.abs(again - first[rows]) > 10 * self.floor).any())
            repeated = (again[:, 1] - again[:, 0]) * np.sign(change[rows])
            holds[rows] = repeated > np.maximum(self.floor, np.abs(change[rows]) / 2)
        return holds.tolist()
