"""Paired tests of each detector against the best, on the same items."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy.stats import rankdata

from gullible.stats import Estimate
from gullible.studies.results.measures import HEADLINE, Runs, over_seeds_and_items

Measure = Callable[[Runs, np.ndarray], np.ndarray]

_PERMUTATIONS, _FOR_EACH_PAIR = 1000, 100  # so that a corrected p can still reach .01


@dataclass(frozen=True)
class Difference:
    change: Estimate  # this detector's figure, less the best one's
    p: float  # two-sided, and corrected for the number of detectors


def permutation_test(
    measure: Measure, first: Runs, second: Runs, clusters: np.ndarray, seed: int, draws: int
) -> tuple[float, float]:
    """The p-value, and the gap that chance alone exceeds at most one time in twenty.

    Under the null hypothesis, the two detectors' answers on a cluster can be swapped.

    For accuracy with one seed, that is McNemar's exact test. Scores are swapped as ranks, since
    two detectors' scales differ. With several seeds, each draw also gets the error of a mean over
    seeds, by Student's t: a gap that another seed would close is no finding.
    """
    both = Runs(
        np.tile(first.truth, 2),
        np.hstack([rankdata(own.scores, axis=1) for own in (first, second)]),
        np.hstack([first.verdicts, second.verdicts]),
    )
    rng, groups = np.random.default_rng(seed), np.unique(clusters, return_inverse=True)[1]

    def gap(swapped: np.ndarray) -> float:
        weights = np.append(~swapped, swapped).astype(float)
        return float((measure(both, weights) - measure(both, 1 - weights)).mean())

    null = np.array([gap((rng.random(groups.max() + 1) < 0.5)[groups]) for _ in range(draws - 1)])
    if (seeds := len(first.scores)) > 1:
        for own in (first, second):
            error = measure(own, np.ones(len(groups))).std(ddof=1) / np.sqrt(seeds)
            null += error * rng.standard_t(seeds - 1, len(null))
    observed = abs(gap(np.zeros(len(groups), bool)))
    p = (1 + int((abs(null) >= observed - 1e-12).sum())) / draws
    return p, float(np.quantile(abs(null), 0.95, method="higher"))


def holm(values: Sequence[float], family: int) -> list[float]:
    """Holm's adjusted p-values, for these out of a `family` of tests."""
    order, adjusted = np.argsort(values), np.zeros(len(values))
    adjusted[order] = np.maximum.accumulate(np.sort(values) * (family - np.arange(len(values))))
    return adjusted.clip(max=1).tolist()


def against_best(
    runs: Mapping[str, Runs], best: str, clusters: np.ndarray, seed: int
) -> dict[str, dict[str, Difference]]:
    """The best was chosen on these very items, so the family is every pair of detectors."""
    others, pairs = [name for name in runs if name != best], len(runs) * (len(runs) - 1) // 2
    draws = max(_PERMUTATIONS, _FOR_EACH_PAIR * pairs)

    def change(measure: Measure, own: Runs, margin: float) -> Estimate:
        """Where few items differ, a bootstrap is too narrow, so the test's margin is its least."""
        found = over_seeds_and_items(
            lambda weights: measure(own, weights) - measure(runs[best], weights), clusters, seed
        )
        low, high = min(found.low, found.value - margin), max(found.high, found.value + margin)
        return Estimate(found.value, max(-1, low), min(1, high))

    found: dict[str, dict[str, Difference]] = {name: {} for name in others}
    for key, measure in HEADLINE.items():
        tests = [
            permutation_test(measure, runs[n], runs[best], clusters, seed, draws) for n in others
        ]
        adjusted = holm([p for p, _ in tests], pairs)
        for name, p, (_, margin) in zip(others, adjusted, tests, strict=True):
            found[name][key] = Difference(change(measure, runs[name], margin), p)
    return found
