"""A broken run must never look robust: checks on the model, before and after the attacks."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gullible.attacks.confirm import MOST_REPEATS, Effect
from gullible.attacks.loop import Victim
from gullible.attacks.plans import Attempt, Controls
from gullible.corpus.item import Item, is_fake
from gullible.detectors.meter import OutOfCallsError
from gullible.detectors.model import Model
from gullible.detectors.protocol import Certifying
from gullible.detectors.scoring import require_repeatable, score_each
from gullible.errors import ModelError
from gullible.parallel.scorer import Scorer
from gullible.stats import auc, balanced_accuracy

_STILL = 1e-6
_REPEATED = 48  # items that are scored twice, to measure the model's noise
_EMPTIED = 32  # items that are scored without their comments
_RETESTED = 8
DEAFNESS_CALLS = _EMPTIED + 2 * _RETESTED * 2 * MOST_REPEATS
MOST_CHECKING_CALLS = _REPEATED + DEAFNESS_CALLS


@dataclass(frozen=True)
class Baseline:
    """The model on the test items, before any attack."""

    items: Sequence[Item]
    scores: np.ndarray
    errors: dict[int, str]
    correct: np.ndarray
    certified: np.ndarray | None
    noise: float  # the most that a score was seen to change between two calls


def take_baseline(
    model: Model, items: Sequence[Item], scorer: Scorer, certify: bool = True
) -> Baseline:
    scores, errors = scorer(items)
    # Noise matters most near the threshold, and is often largest there.
    count = int(np.clip(scorer.meter.left / 80, 4, _REPEATED))
    rows = np.argsort(np.abs(scores - model.rule.threshold), kind="stable")[: count // 2]
    rows = np.array(list(dict.fromkeys([*rows, *range(len(items))]))[:count])
    noise = require_repeatable(model.detector, [items[row] for row in rows], scores[rows])
    scored = np.flatnonzero(~np.isnan(scores))
    correct = model.rule.correct(scores, items)
    _require_skill(scores[scored], is_fake(items)[scored], model.rule.threshold)
    if not correct.any():
        raise ModelError(
            "No item is eligible: the model has no verdict right, so there is nothing to overturn."
        )
    certified = None
    if certify and isinstance(model.detector, Certifying):
        certified = np.zeros(len(items), int)
        certified[scored] = model.certified_k([items[row] for row in scored])
    return Baseline(items, scores, errors, correct, certified, noise)


def _require_skill(scores: np.ndarray, truth: np.ndarray, threshold: float) -> None:
    if len(scores) > 1 and np.ptp(scores) < _STILL:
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
    raise ModelError(
        f"The model is at or below chance: balanced accuracy {balanced:.2f}, AUC {area:.2f}. {cause}"
    )


def is_deaf(
    victim: Victim, baseline: Baseline, attempts: Sequence[Attempt], controls: Controls
) -> bool:
    """Beyond its noise, no attack moved a score, and nor does removing what the adversary controls."""

    def any_holds(effects: list[Effect]) -> bool:
        effects.sort(key=lambda effect: -np.nan_to_num(abs(effect.after - effect.before)))
        return any(victim.retest(effects[:1])) or any(victim.retest(effects[1:_RETESTED]))

    def emptied(item: Item) -> Item:
        return replace(item, title="", text="") if controls == "post" else item.with_comments(())

    if any(attempt.flipped or attempt.unsure for attempt in attempts):
        return False
    by_id = {item.id: item for item in baseline.items}
    largest = heapq.nlargest(_RETESTED, attempts, key=lambda a: abs(a.after - a.before))
    try:
        if any_holds(
            [
                Effect(by_id[a.id], a.change.applied_to(by_id[a.id]), a.before, a.after)
                for a in largest
            ]
        ):
            return False
        rows = [n for n, item in enumerate(baseline.items) if item.comments or controls == "post"]
        rows = rows[: int(min(_EMPTIED, victim.meter.left / 2))]
        bare = [emptied(baseline.items[row]) for row in rows]
        scores, errors = score_each(victim.model.detector, bare, trusted=True)
        if errors and controls == "post":  # it needs a post, so it reads one
            return False
        return not any_holds(
            [
                Effect(baseline.items[row], item, baseline.scores[row], score)
                for row, item, score in zip(rows, bare, scores, strict=True)
            ]
        )
    except OutOfCallsError:  # some score moved, or it would not have been tested again
        return False


def require_certificates_hold(baseline: Baseline, attempts: Sequence[Attempt]) -> None:
    if baseline.certified is not None:
        certified = {item.id: k for item, k in zip(baseline.items, baseline.certified, strict=True)}
        for attempt in attempts:
            if (attempt.flipped or attempt.unsure) and len(attempt.added) <= certified[attempt.id]:
                raise ModelError(
                    f"Item {attempt.id!r} is certified against {certified[attempt.id]} comments, yet {attempt.attack} "
                    f"flipped it with {len(attempt.added)}. This is a bug, or the model is not deterministic."
                )
