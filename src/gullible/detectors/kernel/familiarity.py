"""Mean cosine similarity to the nearest training items, which blends a detector's two heads."""

import numpy as np

from gullible.batches import batches
from gullible.detectors.kernel.calibration import calibrate

_NEIGHBOURS = 10


def familiarity(similarities: np.ndarray) -> np.ndarray:
    """[items, support vectors] -> [items]."""
    count = min(_NEIGHBOURS, similarities.shape[1])
    return np.partition(similarities, -count, axis=1)[:, -count:].mean(axis=1)


def fit_gate(vectors: np.ndarray, clusters: np.ndarray, events: np.ndarray) -> tuple[float, float]:
    """From familiarity to the logit that an item's event is known: each event is unknown in turn."""
    known, unknown = [], []
    for rows in batches(np.arange(len(vectors)), 512):
        similarities = vectors[rows] @ vectors.T
        known.append(familiarity(similarities * (clusters[rows, None] != clusters)))
        unknown.append(familiarity(similarities * (events[rows, None] != events)))
    return calibrate(np.concatenate(known + unknown), np.arange(2 * len(vectors)) < len(vectors))
