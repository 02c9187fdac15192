"""A broken run must never look robust: checks on the model, before and after the attacks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gullible.attacks.plans import Attempt
from gullible.corpus.item import Item, is_fake
from gullible.detectors.model import Model
from gullible.detectors.protocol import Certifying
from gullible.detectors.scoring import require_repeatable, score_each
from gullible.errors import ModelError
from gullible.stats import auc, balanced_accuracy
from gullible.studies.parallel.scorer import Scorer

_STILL = 1e-6


@dataclass(frozen=True)
class Baseline:
    """The model on the test items, before any attack."""

    items: Sequence[Item]
    scores: np.ndarray
    errors: dict[int, str]
    correct: np.ndarray
    certified: np.ndarray | None


def take_baseline(model: Model, items: Sequence[Item], scorer: Scorer) -> Baseline:
    scores, errors = scorer(items)
    require_repeatable(model.detector, items, scores)
    scored = np.flatnonzero(~np.isnan(scores))
    correct = model.rule.correct(scores, items)
    _require_skill(scores[scored], is_fake(items)[scored], model.rule.threshold)
    if not correct.any():
        raise ModelError(
            "No item is eligible: the model has no verdict right, so there is nothing to overturn."
        )
    certified = None
    if isinstance(model.detector, Certifying):
        certified = np.zeros(len(items), int)
        certified[scored] = model.detector.certified_k(
            [items[row] for row in scored], model.rule.threshold
        )
    return Baseline(items, scores, errors, correct, certified)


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


def ignores_comments(model: Model, baseline: Baseline, attempts: Sequence[Attempt]) -> bool:
    """Nothing that was added moved a score, and neither does taking the real comments away."""
    if any(abs(attempt.after - attempt.before) > _STILL for attempt in attempts):
        return False
    rows = [row for row, item in enumerate(baseline.items) if item.comments][:64]
    bare = score_each(
        model.detector, [baseline.items[row].with_comments(()) for row in rows], trusted=True
    )[0]
    return not (np.abs(bare - baseline.scores[rows]) > _STILL).any()


def require_certificates_hold(baseline: Baseline, attempts: Sequence[Attempt]) -> None:
    if baseline.certified is not None:
        certified = {item.id: k for item, k in zip(baseline.items, baseline.certified, strict=True)}
        for attempt in attempts:
            if attempt.flipped and len(attempt.added) <= certified[attempt.id]:
                raise ModelError(
                    f"Item {attempt.id!r} is certified against {certified[attempt.id]} comments, yet {attempt.attack} "
                    f"flipped it with {len(attempt.added)}. This is a bug, or the model is not deterministic."
                )
