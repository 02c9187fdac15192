"""Finding wrong labels, from predictions made with each item and its near-duplicates left out."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from gullible.corpus.item import Item, is_fake, kind_of
from gullible.detectors.fitting import fit_detector
from gullible.detectors.protocol import Training
from gullible.stats import Estimate, proportion

_SUREST = 0.1


def held_out_logits(training: Training) -> np.ndarray:
    name = "timeline" if kind_of(training.items) == "account" else "post"
    return fit_detector(name, training).out_of_fold


def suspicion(items: Sequence[Item], logits: np.ndarray) -> np.ndarray:
    """The held-out probability of the label that an item does not have."""
    return expit(np.where(is_fake(items), -logits, logits))


def noise_rate(items: Sequence[Item], logits: np.ndarray) -> Estimate:
    """Disagreement where the model is surest of each class: errors there are mostly the labels'.

    Wrong labels gather on hard items, which this does not see, so the true rate may be far higher.
    """
    truth, order = is_fake(items), np.argsort(logits, kind="stable")
    real, fake = (max(1, round(2 * _SUREST * count)) for count in ((~truth).sum(), truth.sum()))
    return proportion(np.append(truth[order[:real]], ~truth[order[-fake:]]))
