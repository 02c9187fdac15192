"""Intervals and paired tests. Items of one cluster are not counted as independent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

_TAIL = 0.025
_RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


def _numbered(clusters: np.ndarray | None, count: int) -> np.ndarray:
    return np.arange(count) if clusters is None else np.unique(clusters, return_inverse=True)[1]


def proportion(hits: np.ndarray, clusters: np.ndarray | None = None) -> Estimate:
    """The Clopper-Pearson interval at the effective sample size (Korn and Graubard 1998)."""
    count = len(hits)
    if count == 0:
        return Estimate(0.0, 0.0, 1.0)
    groups, rate = _numbered(clusters, count), float(np.mean(hits))
    if 0 < rate < 1:
        variance = np.square(np.bincount(groups, hits - rate)).sum() / count**2
        size = min(count, rate * (1 - rate) / max(variance, 1e-300)) if groups.max() else 1
    else:  # no variance to measure, so take each cluster to act as one
        size = count**2 / np.square(np.bincount(groups)).sum()
    yes, no = rate * size, (1 - rate) * size
    low = special.betaincinv(yes, no + 1, _TAIL) if rate > 0 else 0.0
    high = special.betaincinv(yes + 1, no, 1 - _TAIL) if rate < 1 else 1.0
    return Estimate(rate, float(low), float(high))


def bootstrap(
    statistic: Callable[[np.ndarray], float], clusters: np.ndarray, seed: int = 0
) -> Estimate:
    """A percentile interval over whole clusters. `statistic` takes a weight for each item."""
    groups, rng = _numbered(clusters, len(clusters)), np.random.default_rng(seed)
    count = groups.max() + 1
    draws = [
        statistic(np.bincount(rng.integers(count, size=count), minlength=count)[groups])
        for _ in range(_RESAMPLES)
    ]
    low, high = np.quantile(draws, [_TAIL, 1 - _TAIL])
    value = statistic(np.ones(len(groups)))
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def paired_difference(
    after: np.ndarray, before: np.ndarray, clusters: np.ndarray | None = None
) -> Estimate:
    """The change in a share on the same items, with Bonett and Price's (2012) adjustment."""
    change = after.astype(float) - before
    totals = np.bincount(_numbered(clusters, len(change)), change - change.mean())
    centre = change.sum() / (len(change) + 2)
    margin = special.ndtri(1 - _TAIL) * np.sqrt(np.square(totals).sum() + 2) / (len(change) + 2)
    value = float(change.mean())
    return Estimate(
        value,
        float(max(-1, min(value, centre - margin))),
        float(min(1, max(value, centre + margin))),
    )


def over_seeds(values: Sequence[float]) -> Estimate:
    """The mean of repeated runs, with their lowest and highest in place of an interval."""
    return Estimate(float(np.mean(values)), float(min(values)), float(max(values)))


def auc(truth: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Area under the ROC curve; a half where a class is absent. Quick enough to resample."""
    weights = np.ones(len(truth)) if weights is None else weights
    ranks = np.unique(scores, return_inverse=True)[1]
    positive, negative = np.bincount(ranks, weights * truth), np.bincount(ranks, weights * ~truth)
    pairs = positive.sum() * negative.sum()
    return float(positive @ (negative.cumsum() - negative / 2) / pairs) if pairs else 0.5


def above_chance(correct: int, total: int) -> tuple[float, float]:
    """The z-score and one-tailed p-value of an accuracy against a coin."""
    z = (correct / total - 0.5) / np.sqrt(0.25 / total)
    return float(z), float(special.ndtr(-z))


def balanced_accuracy(truth: np.ndarray, called: np.ndarray) -> float:
    """The mean recall of the classes that are present."""
    return float(np.mean([(called[truth == side] == side).mean() for side in set(truth.tolist())]))
