"""Finding wrong labels, from predictions made with each item and its near-duplicates left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from gullible.corpus.checks import duplicate_groups, has_conflict
from gullible.corpus.item import Item, is_fake, kind_of
from gullible.detectors.fitting import fit_detector
from gullible.detectors.protocol import Training
from gullible.stats import Estimate, proportion

_SUREST = 0.1


@dataclass(frozen=True)
class Suspect:
    """A row of the review sheet. `corrected` is for the reviewer to fill in."""

    id: str
    label: str
    suspicion: float
    conflicts_with: str
    text: str
    corrected: str = ""


def held_out_logits(training: Training) -> np.ndarray:
    name = "timeline" if kind_of(training.items) == "account" else "post"
    return fit_detector(name, training).out_of_fold


def suspicion(items: Sequence[Item], logits: np.ndarray) -> np.ndarray:
    """The held-out probability of the label that an item does not have."""
    return expit(np.where(is_fake(items), -logits, logits))


def noise_rate(items: Sequence[Item], logits: np.ndarray) -> Estimate:
    """Disagreement where the model is surest of each class: errors there are mostly the labels'."""
    truth, order = is_fake(items), np.argsort(logits, kind="stable")
    real, fake = (max(1, round(2 * _SUREST * count)) for count in ((~truth).sum(), truth.sum()))
    return proportion(np.append(truth[order[:real]], ~truth[order[-fake:]]))


def rank(items: Sequence[Item], logits: np.ndarray) -> list[Suspect]:
    rivals: dict[str, str] = {}
    for group in filter(has_conflict, duplicate_groups(items)):
        opposed = {
            label: [item.id for item in group if item.label != label][:5]
            for label in ("fake", "real")
        }
        rivals |= {item.id: " ".join(opposed[str(item.label)]) for item in group}
    doubt = suspicion(items, logits)
    ranked = ((items[row], float(doubt[row])) for row in np.argsort(-doubt, kind="stable"))
    return [
        Suspect(item.id, str(item.label), round(p, 6), rivals.get(item.id, ""), item.subject[:500])
        for item, p in ranked
    ]
