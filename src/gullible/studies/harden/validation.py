"""The train items on which a defence is chosen and measured, with the model's verdicts on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gullible.corpus.duplicates import duplicate_clusters
from gullible.corpus.folds import require_classes
from gullible.corpus.item import LABELS, Item, is_fake
from gullible.detectors.model import Model
from gullible.detectors.protocol import Training
from gullible.detectors.scoring import TOLERANCE, score_each
from gullible.progress import note
from gullible.seeds import stable_hash
from gullible.stats import proportion
from gullible.studies.harden.result import Accuracy
from gullible.studies.harden.settings import REPEATED

_MIN_UNSEEN = 8  # of each class
_MIN_PER_CLASS = 4


def candidates(model: Model, training: Training) -> tuple[list[Item], bool]:
    """The train items that the model was not fitted on, and False; if those are too few, all, and True."""
    seen = model.known.covers(training.items)
    unseen = [
        item
        for item, known in zip(training.items, seen, strict=True)
        if not known or item.fingerprint in model.held_out
    ]
    fakes = int(is_fake(unseen).sum())
    if seen.any() and min(fakes, len(unseen) - fakes) < _MIN_UNSEEN:
        return list(training.items), True
    return unseen, False


def _stratified(items: list[Item], count: int, seed: int) -> list[Item]:
    """A random sample that keeps the classes' shares, so that a rare one is not lost by chance."""
    chosen = []
    for label in LABELS:
        own = sorted((i for i in items if i.label == label), key=lambda i: stable_hash(seed, i.id))
        chosen += [((rank + 0.5) / len(own), item) for rank, item in enumerate(own)]
    return [item for _, item in sorted(chosen, key=lambda pair: pair[0])[:count]]


@dataclass(frozen=True)
class Validation:
    items: list[Item]
    scores: np.ndarray  # of the undefended model
    called: np.ndarray  # whether it calls each fake
    is_noisy: bool  # a score changed between two calls by more than a certificate has room for

    @classmethod
    def of(cls, model: Model, available: list[Item], count: int, seed: int) -> Validation:
        items = _stratified(available, count, seed)
        scores, errors = score_each(model.detector, items)
        if errors:
            note(
                f"The model failed on {len(errors)} validation items, which are left out. {min(errors.values())}"
            )
        items = [item for row, item in enumerate(items) if row not in errors]
        require_classes(items, _MIN_PER_CLASS, "Choosing a defence")
        scores = scores[~np.isnan(scores)]
        # In another order, and one alone, in case a score depends on its batch mates.
        rows = np.arange(min(REPEATED, len(items)))[::-1]
        again = [
            score_each(model.detector, [items[row] for row in part], trusted=True)[0]
            for part in (rows[:-1], rows[-1:])
        ]
        gaps: np.ndarray = np.concatenate(again) - scores[rows]
        is_noisy = bool((abs(gaps) > TOLERANCE).any())
        return cls(items, scores, scores >= model.rule.threshold, is_noisy)

    @cached_property
    def truth(self) -> np.ndarray:
        return is_fake(self.items)

    @cached_property
    def clusters(self) -> np.ndarray:
        return duplicate_clusters(self.items)

    def accuracy(self, right: np.ndarray) -> Accuracy:
        sides = zip(LABELS, (self.truth, ~self.truth), strict=True)
        recall = {label: proportion(right[side], self.clusters[side]) for label, side in sides}
        return Accuracy(proportion(right, self.clusters), recall)
