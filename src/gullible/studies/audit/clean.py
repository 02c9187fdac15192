"""The model before any attack: its clean scores, its noise, and whether it works at all."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gullible.corpus.item import Item, is_fake
from gullible.detectors.model import Model
from gullible.detectors.noise import Noise, vote
from gullible.detectors.protocol import Certifying
from gullible.detectors.rule import Rule
from gullible.detectors.scoring import TOLERANCE, score_each
from gullible.errors import ModelError
from gullible.parallel.scorer import Scorer
from gullible.stats import auc, balanced_accuracy

REPEATED = 48  # items that are scored twice, to measure the model's noise
_NO_CHANGE = 1e-6
_VOTING_SHARE = 0.05  # of a cap
_RELIABLE = 0.66  # an item is eligible if it is right on this share of its calls
_BATCH_EFFECT, _BATCH_REPEATS = 0.05, 4

Samples = dict[str, list[float]]  # by id: every score that an unchanged item has had


@dataclass(frozen=True)
class CleanRun:
    """The model on the test items, with no attack."""

    items: Sequence[Item]
    scores: np.ndarray  # for a noisy model, the vote of each item's samples
    errors: dict[int, str]
    correct: np.ndarray
    certified: np.ndarray | None
    samples: Samples
    repeatability: Noise

    @property
    def noise(self) -> float:
        """The most that a score was seen to change between two calls."""
        return self.repeatability.largest

    def updated(
        self, rule: Rule, more: Mapping[str, Sequence[float]], gap: float, flipped: Collection[str]
    ) -> CleanRun:
        """With the clean scores and the largest gap that confirming flips brought to light.

        An item that turns out to be right only by luck is no longer eligible, nor counts as robust.
        """
        samples = {name: [*own, *more.get(name, ())] for name, own in self.samples.items()}
        noise = Noise.of(samples.values(), max(gap, self.noise))
        if not noise.is_noisy:
            return replace(self, samples=samples, repeatability=noise)
        reliable = [
            item.id in flipped
            or sum(rule.verdict(score, item) == item.label for score in samples[item.id])
            >= _RELIABLE * len(samples[item.id])
            for item in self.items
        ]
        scores = np.array([vote(samples[item.id]) for item in self.items])
        correct = _require_eligible(self.correct & reliable)
        return CleanRun(self.items, scores, self.errors, correct, None, samples, noise)


def run_clean(
    model: Model, items: Sequence[Item], scorer: Scorer, certify: bool = True
) -> CleanRun:
    scores, errors = scorer(items)
    scored = np.flatnonzero(~np.isnan(scores))
    samples = {
        item.id: [] if row in errors else [float(scores[row])] for row, item in enumerate(items)
    }

    def again(chosen: Sequence[Item]) -> None:
        for item, score in zip(chosen, _scores(model, chosen), strict=True):
            samples[item.id] += [] if np.isnan(score) else [float(score)]

    # Noise matters most near the threshold, and is often largest there.
    count = int(np.clip(scorer.meter.left / 80, 4, REPEATED))
    nearest = scored[np.argsort(np.abs(scores[scored] - model.rule.threshold), kind="stable")]
    repeated = [items[row] for row in dict.fromkeys([*nearest[: count // 2], *scored])][:count]
    again(repeated[:0:-1])
    again(repeated[:1])
    if (noise := Noise.of(samples.values())).is_noisy:
        _require_independent_of_batch(model, repeated[:3], samples)
        reach = np.inf if noise.jumps else 4 * noise.jitter + model.rule.margin
        doubtful = [
            items[row] for row in nearest if abs(scores[row] - model.rule.threshold) < reach
        ]
        doubtful = doubtful[: int(min(len(doubtful), _VOTING_SHARE * scorer.meter.left))]
        again([item for item in doubtful if len(samples[item.id]) < 2])
        again([i for i in items if len({model.rule.verdict(s, i) for s in samples[i.id]}) > 1])
        scores = np.array([vote(samples[item.id]) for item in items])
        noise = Noise.of(samples.values())
    _require_skill(scores[scored], is_fake(items)[scored], model.rule.threshold, noise)
    correct, certified = _require_eligible(model.rule.correct(scores, items)), None
    repeats = not noise.is_noisy if model.built_in else noise.largest <= TOLERANCE
    if certify and repeats and isinstance(model.detector, Certifying):
        certified = np.zeros(len(items), int)
        certified[scored] = model.certified_k([items[row] for row in scored])
    return CleanRun(items, scores, errors, correct, certified, samples, noise)


def _scores(model: Model, items: Sequence[Item]) -> np.ndarray:
    return score_each(model.detector, items, trusted=True)[0]


def _require_independent_of_batch(model: Model, batch: Sequence[Item], samples: Samples) -> None:
    """Scores that repeat exactly in one batch, and differ in another, are a fault and not noise.

    A language model's server batches requests in its own way, so it is not held to this.
    """
    own = samples[batch[0].id]
    if model.max_calls or np.ptp(own) < _BATCH_EFFECT or set(own) <= {0, 1}:
        return
    together = _scores(model, batch)
    if abs(together[0] - own[-1]) > _BATCH_EFFECT and all(
        np.allclose(_scores(model, part), expected, rtol=0, atol=_NO_CHANGE)
        for part, expected in [(batch[:1], np.array(own[-1:])), (batch, together)] * _BATCH_REPEATS
    ):
        raise ModelError(
            f"The model's output depends on an item's batch mates: item {batch[0].id!r} always scores "
            f"{own[-1]:.2f} alone, and {together[0]:.2f} with others. Normalise nothing across a batch."
        )


def _require_eligible(correct: np.ndarray) -> np.ndarray:
    if not correct.any():
        raise ModelError(
            "No item is eligible: the model has no verdict reliably right, so there is nothing to overturn."
        )
    return correct


def _require_skill(scores: np.ndarray, truth: np.ndarray, threshold: float, noise: Noise) -> None:
    if len(scores) > 1 and np.ptp(scores) < _NO_CHANGE:
        raise ModelError(
            f"The model's output is constant: every test item scores {scores[0]:.3f}. Is it loaded, and reading its input?"
        )
    balanced, area = balanced_accuracy(truth, scores >= threshold), auc(truth, scores)
    if balanced > 0.5:
        return
    if area < 0.4:
        cause = "The labels look swapped (inverted): the model must return P(fake), and --fake-label must name the fake class."
    elif area > 0.6:
        cause = f"It ranks items well, so the threshold of {threshold} may not suit it: see --threshold."
    else:
        cause = "Its scores say nothing about the labels."
        cause += " They are random: two calls on one item differ." * noise.is_noisy
    raise ModelError(
        f"The model is at or below chance: balanced accuracy {balanced:.2f}, AUC {area:.2f}. {cause}"
    )
