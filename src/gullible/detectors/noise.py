"""How far a model's scores vary between calls on the same input."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import special

from gullible.detectors.scoring import REPEAT_TOLERANCE

JUMP = 0.25  # two scores this far apart are different answers, not one answer with jitter
_LEAST_OUTLIER_RATE = 0.01
_QUANTILE = 0.8  # of the gaps, from which the jitter is estimated


@dataclass(frozen=True)
class Noise:
    """Noise has two parts: jitter in every score, and now and then a wholly different answer."""

    repeats: int = 0  # pairs of calls on one input
    jumps: int = 0  # of those, the pairs that gave different answers
    jitter: float = 0.0  # the standard deviation of a score, jumps aside
    largest: float = 0.0  # gap between two scores

    @classmethod
    def of(cls, samples: Iterable[Sequence[float]], largest: float = 0.0) -> Self:
        """From each input's scores, and the largest gap that was seen elsewhere."""
        gaps = np.array([abs(a - b) for scores in samples for a, b in pairwise(scores)])
        small = gaps[gaps < JUMP]
        scale = special.ndtri((1 + _QUANTILE) / 2) * 2**0.5  # that quantile, for unit normal scores
        return cls(
            len(gaps),
            len(gaps) - len(small),
            float(np.quantile(small, _QUANTILE) / scale) if len(small) else 0.0,
            float(gaps.max(initial=largest)),
        )

    @property
    def is_noisy(self) -> bool:
        """Beyond what rounding explains."""
        return self.largest > REPEAT_TOLERANCE

    @property
    def outlier_rate(self) -> float:
        """The chance that one call gives a different answer; on the high side, if repeats are few."""
        return max(_LEAST_OUTLIER_RATE, (self.jumps + 1) / (2 * (self.repeats + 10)))


def vote(scores: Sequence[float]) -> float:
    """The median, as one of the scores; so for scores of 0 and 1, the majority. NaN for none."""
    if not scores:
        return np.nan
    ordered = sorted(scores)
    return min(ordered[(len(scores) - 1) // 2], ordered[len(scores) // 2], key=scores.index)
