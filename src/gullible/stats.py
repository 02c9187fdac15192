"""Intervals and paired tests. Items of one cluster are not counted as independent."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special
lazy from scipy import fft, optimize

_TAIL = 0.025
_RESAMPLES = 1000
_DOMINANT = 0.05  # one cluster's share of the variance, past which the count is skewed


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


def _cluster_sizes(clusters: np.ndarray | None, count: int) -> np.ndarray:
    return np.bincount(_numbered(clusters, count))


def _effective_size(sizes: np.ndarray) -> float:
    """Kish's effective sample size, if the items of a cluster always agree."""
    return float(sizes.sum() ** 2 / np.square(sizes).sum())


def _exact_upper_bound(hits: float, sizes: np.ndarray) -> float:
    """The rate at which `hits` or fewer has a chance of `_TAIL`, if clusters hit or miss whole."""
    if hits >= sizes.sum():
        return 1.0
    points = fft.next_fast_len(int(sizes.sum()) + 1, real=True)
    distinct, repeats = np.unique(sizes, return_counts=True)
    waves = np.exp(-2j * np.pi * np.outer(distinct, np.arange(points // 2 + 1)) / points)

    def excess(rate: float) -> float:
        characteristic = np.prod((1 - rate + rate * waves) ** repeats[:, None], axis=0)
        return fft.irfft(characteristic, points)[: int(hits + 1e-9) + 1].sum() - _TAIL

    return optimize.brentq(excess, 0, 1, xtol=1e-10)


def _upper_bound(rate: float, sizes: np.ndarray) -> float:
    size = _effective_size(sizes)
    bound = special.betaincinv(rate * size + 1, (1 - rate) * size, 1 - _TAIL) if rate < 1 else 1.0
    if sizes.min() < sizes.max() and sizes.max() ** 2 > _DOMINANT * np.square(sizes).sum():
        bound = max(bound, _exact_upper_bound(rate * sizes.sum(), sizes))
    return float(bound)


def proportion(hits: np.ndarray, clusters: np.ndarray | None = None) -> Estimate:
    """The Clopper-Pearson interval at the effective sample size (Korn and Graubard 1998).

    The items of a cluster are taken to agree, since a few large clusters cannot show how far they
    do. So the bounds depend on the hits only through their number, and rise with it. Where one
    cluster dominates, the count is far from binomial, and the exact bounds are taken if wider.
    """
    if len(hits) == 0:
        return Estimate(0.0, 0.0, 1.0)
    sizes, rate = _cluster_sizes(clusters, len(hits)), float(np.mean(hits))
    return Estimate(rate, 1 - _upper_bound(1 - rate, sizes), _upper_bound(rate, sizes))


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
    """The change in a share on the same items: Bonett and Price (2012), at the effective size."""
    change = after.astype(float) - before
    size = _effective_size(_cluster_sizes(clusters, len(change)))
    gained, lost = ((side.clip(0).mean() * size + 1) / (size + 2) for side in (change, -change))
    centre, value = gained - lost, float(change.mean())
    margin = special.ndtri(1 - _TAIL) * np.sqrt((gained + lost - centre**2) / (size + 2))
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


def at_least(found: Estimate, least: float) -> bool | None:
    """Whether the true figure reaches `least`; None if the interval lies on both sides of it."""
    return True if found.low >= least else False if found.high < least else None


def exceeds(first: Estimate, second: Estimate) -> bool | None:
    """Whether the first is truly the larger; None if their intervals overlap."""
    return True if first.low > second.high else False if first.high < second.low else None


def all_hold(verdicts: Iterable[bool | None]) -> bool | None:
    found = list(verdicts)
    return False if False in found else None if None in found else True
