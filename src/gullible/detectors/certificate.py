"""From worst-case logits to a certificate. `docs/certificate.md` has the proof."""

import numpy as np
from scipy.special import logit

MOST_K = 100  # a certificate of this size means "this many or more"
SLACK = 0.01  # in logits: room for float rounding, which may differ from batch to batch
JOINED_COMMENTS = (
    "Comments joined by `::` get no certificate, since one comment that holds `::` is read as several. "
    "Save them as a JSON list, or as a table with a row for each."
)


def certified_k(lowest: np.ndarray, highest: np.ndarray, threshold: float) -> np.ndarray:
    """Given bounds [items, 0..MOST_K] on the logit once j comments are added or removed."""
    line = logit(threshold)
    safe = np.where(lowest[:, :1] >= line, lowest > line + SLACK, highest < line - SLACK)
    return (np.logical_and.accumulate(safe, axis=1).sum(axis=1) - 1).clip(0)
