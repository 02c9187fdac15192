"""Finding wrong labels, from predictions made with each item and its near-duplicates left out."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from gullible.corpus.folds import divide, folds
from gullible.corpus.item import Item, is_fake, kind_of
from gullible.detectors.fitting import fit_detector
from gullible.detectors.kernel.self_training import confident_disagreements
from gullible.detectors.protocol import Detector, Training
from gullible.detectors.scoring import logit, score_each
from gullible.errors import ModelError
from gullible.progress import track
from gullible.stats import Estimate, proportion

_FOLDS = 5


def held_out_logits(
    training: Training, fit: Callable[[Training], Detector] | None = None
) -> np.ndarray:
    """The default detector gives them from one fit. Any other, given as `fit`, is cross-validated."""
    items = training.items
    if fit is None:
        name = "timeline" if kind_of(items) == "account" else "post"
        return fit_detector(name, training).out_of_fold
    assigned, logits = folds(items, _FOLDS, training.seed), np.zeros(len(items))
    for fold in track(np.unique(assigned), "Cross-validating"):
        split = divide(items, assigned == fold, "")
        scores, errors = score_each(fit(replace(training, items=split.train)), split.test)
        for row, message in errors.items():
            raise ModelError(f"Item {split.test[row].id!r} got no score: {message}")
        logits[assigned == fold] = logit(scores)
    return logits


def suspicion(items: Sequence[Item], logits: np.ndarray) -> np.ndarray:
    """The held-out probability of the label that an item does not have."""
    return expit(np.where(is_fake(items), -logits, logits))


def noise_rate(items: Sequence[Item], logits: np.ndarray) -> Estimate:
    """Disagreement where the model is surest of each class: errors there are mostly the labels'.

    Wrong labels gather on hard items, which this does not see, so the true rate may be far higher.
    """
    return proportion(confident_disagreements(is_fake(items), logits))
