"""A detector's measures, as means over its seeds, with intervals that count items and seeds."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import partial
from typing import Self

import numpy as np

from gullible.corpus.item import LABELS, Label
from gullible.stats import Estimate, auc, bootstrap, proportion

Statistic = Callable[[np.ndarray], np.ndarray]  # from a weight for each item, a value for each seed


class Runs:
    """What a detector said with each seed: [seeds, items]. `unsure` and `error` are never right."""

    def __init__(self, truth: np.ndarray, scores: np.ndarray, verdicts: np.ndarray) -> None:
        self.truth, self.scores, self.verdicts = truth, scores, verdicts
        self.labelled = {"fake": truth, "real": ~truth}
        self.called = {label: verdicts == label for label in LABELS}
        self.right = np.where(truth, self.called["fake"], self.called["real"])

    def accuracy(self, weights: np.ndarray) -> np.ndarray:
        return self.right @ weights / weights.sum()

    def f1(self, label: Label, weights: np.ndarray) -> np.ndarray:
        own, called = weights * self.labelled[label], self.called[label]
        return 2 * (called @ own) / np.maximum(own.sum() + called @ weights, 1)

    def macro_f1(self, weights: np.ndarray) -> np.ndarray:
        return (self.f1("fake", weights) + self.f1("real", weights)) / 2

    def auc(self, weights: np.ndarray) -> np.ndarray:
        return np.array([auc(self.truth, scores, weights) for scores in self.scores])


def over_seeds_and_items(statistic: Statistic, clusters: np.ndarray, seed: int) -> Estimate:
    """The mean over seeds. The bootstrap resamples both the clusters of items and the seeds."""
    rng, by_seed = np.random.default_rng([seed % 2**32, 1]), statistic(np.ones(len(clusters)))
    count, mean = len(by_seed), float(by_seed.mean())
    found = bootstrap(
        lambda w: statistic(w)[rng.integers(count, size=count)].mean(), clusters, seed
    )
    return Estimate(mean, min(found.low, mean), max(found.high, mean))


def share_over_seeds(
    hits: np.ndarray, clusters: np.ndarray, seed: int, among: np.ndarray | None = None
) -> Estimate:
    """The share of `hits` [seeds, items] `among` some items; 0 where there are none.

    A bootstrap has no width at 0 and 1, so the interval is never narrower than Clopper and Pearson's.
    """
    among = np.broadcast_to(True if among is None else among, hits.shape)
    exact = proportion(hits[among], np.broadcast_to(clusters, hits.shape)[among])
    if len(hits) == 1:
        return exact
    found = over_seeds_and_items(
        lambda weights: (hits & among) @ weights / np.maximum(among @ weights, 1), clusters, seed
    )
    return Estimate(found.value, min(found.low, exact.low), max(found.high, exact.high))


def _f1(runs: Runs, label: Label, clusters: np.ndarray, seed: int) -> Estimate:
    """F1 is 2J / (1 + J), where J is the share right of the items with this label or this verdict."""
    share = share_over_seeds(runs.right, clusters, seed, runs.labelled[label] | runs.called[label])
    low, high = (2 * end / (1 + end) for end in (share.low, share.high))
    value = float(runs.f1(label, np.ones(len(clusters))).mean())
    return Estimate(value, min(low, value), max(high, value))


@dataclass(frozen=True)
class ClassMeasures:
    precision: Estimate
    recall: Estimate
    f1: Estimate
    items: int


@dataclass(frozen=True)
class Measures:
    accuracy: Estimate
    macro_f1: Estimate
    auc: Estimate
    classes: dict[str, ClassMeasures]
    by_seed: dict[str, list[float]]  # for accuracy, macro_f1 and auc

    @classmethod
    def of(cls, runs: Runs, clusters: np.ndarray, seed: int) -> Self:
        share = partial(share_over_seeds, runs.right, clusters, seed)
        interval = partial(over_seeds_and_items, clusters=clusters, seed=seed)
        f1 = {label: _f1(runs, label, clusters, seed) for label in LABELS}
        macro_f1 = interval(runs.macro_f1)
        if macro_f1.low == macro_f1.high:  # every item is right, or none is
            macro_f1 = Estimate(*np.mean([astuple(own) for own in f1.values()], axis=0).tolist())
        return cls(
            share(),
            macro_f1,
            interval(runs.auc),
            {
                label: ClassMeasures(
                    share(runs.called[label]),
                    share(runs.labelled[label]),
                    f1[label],
                    int(runs.labelled[label].sum()),
                )
                for label in LABELS
            },
            {name: of(runs, np.ones(len(clusters))).tolist() for name, of in HEADLINE.items()},
        )


HEADLINE = {"accuracy": Runs.accuracy, "macro_f1": Runs.macro_f1, "auc": Runs.auc}
